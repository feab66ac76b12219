#include "cli/commands.hpp"
#include "client/connection/cluster_totals.hpp"
#include "client/connection/queries.hpp"
#include "client/connection/wait_counts.hpp"
#include "client/json/json_output.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {
namespace {

template <class Item>
Exit print_json_list(const std::vector<Item>& items, std::string (*to_json)(const Item&)) {
  json::List list;
  for (const Item& item : items) {
    list.add(to_json(item));
  }
  list.close();
  return Exit::success;
}

std::string access_of(const QueueConfig& queue) {
  if (!queue.is_enabled || queue.is_routed_only) {
    return queue.is_enabled ? "routed jobs" : "nobody (disabled)";
  }
  std::string text = queue.allow ? join(*queue.allow, ",") : "all";
  text = text.empty() ? "nobody" : text;
  return queue.deny.empty() ? text : text + " but " + join(queue.deny, ",");
}

/// Lists those of some optional values that are set, as in "4 cores, 8G, 2h".
class TermList {
 public:
  template <class T, class Format>
  TermList& add(const std::optional<T>& value, Format format) {
    if (value) {
      parts_.push_back(format(*value));
    }
    return *this;
  }
  TermList& add_count(std::optional<uint64_t> value, std::string_view noun,
                      std::string_view suffix = "") {
    return add(value, [&](uint64_t count) { return counted(count, noun).append(suffix); });
  }
  [[nodiscard]] std::string text() const { return parts_.empty() ? "-" : join(parts_, ", "); }

 private:
  std::vector<std::string> parts_;
};

}  // namespace

Result<Exit> status(Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  const std::string folder = ClusterFolder::default_path();
  DROVER_TRY(const std::vector<WaitCount> waiting, count_waiting(client, cluster));
  if (format == Format::json) {
    print(json::status(cluster, client.server_name(), folder, waiting) + "\n");
    return Exit::success;
  }
  const ClusterTotals totals = totals_of(cluster);
  const auto line = [](std::string_view title, const std::string& text) {
    print(fmt::format("{} {}\n", paint(fmt::format("{:8}", title), Colour::bold), printable(text)));
  };
  line("Server", fmt::format("{}, up for {}, in {}", client.server_name(),
                             format_duration(os::now() - cluster.server_started), folder));
  line("Nodes", fmt::format("{} of {} up", totals.nodes_up, cluster.nodes.size()));
  line("Cores", fmt::format("{} of {} in use", totals.used.cores, totals.capacity.cores));
  line("Memory", fmt::format("{} of {} set aside", format_size(totals.used.memory),
                             format_size(totals.capacity.memory)));
  if (const uint64_t gpus = totals.capacity.others.of(kGpus); gpus > 0) {
    line("GPUs", fmt::format("{} of {} in use", totals.used.others.of(kGpus), gpus));
  }
  for (const auto& [licence, count] : cluster.licences.amounts) {
    line("Licence",
         fmt::format("{}: {} of {} in use", licence, cluster.licences_used.of(licence), count));
  }
  line("Jobs", describe(totals.jobs));
  for (const auto& [queue, cause, jobs, is_estimate] : waiting) {
    line("Queued",
         fmt::format("{}: {}{} {}", queue, is_estimate ? "about " : "", jobs, describe(cause)));
  }
  if (cluster.refusal) {
    line("Problem", cluster.refusal->message);
  }
  if (cluster.restoration) {
    line("Problem",
         "restored from a backup; no job starts until an operator has run 'drover review'");
  }
  return Exit::success;
}

Result<Exit> queues(Format format) {
  DROVER_TRY(const ClusterView cluster, ask<ClusterView>(DescribeCluster{}));
  if (format == Format::json) {
    return print_json_list(cluster.queues, json::queue);
  }
  Table table({{"QUEUE"},
               {"DEFAULT"},
               {"PRIORITY", kRightAligned},
               {"RUNNING", kRightAligned},
               {"QUEUED", kRightAligned},
               {"WAITING", kRightAligned},
               {"HELD", kRightAligned},
               {"OPEN TO"},
               {"A JOB GETS"},
               {"LIMITS"}});
  for (const auto& [config, is_default, jobs] : cluster.queues) {
    table.add(
        {{config.name},
         {is_default ? "yes" : "no"},
         {std::to_string(config.job_policy.priority)},
         {std::to_string(jobs.on_nodes())},
         {std::to_string(jobs[State::queued])},
         {std::to_string(jobs[State::waiting])},
         {std::to_string(jobs[State::held])},
         {access_of(config)},
         {TermList()
              .add_count(config.default_cores, "core")
              .add(config.default_memory, format_size)
              .add(config.default_time, format_duration)
              .text()},
         {TermList()
              .add_count(config.max_cores, "core")
              .add(config.max_memory, format_size)
              .add(config.max_time, format_duration)
              .add_count(config.max_running(), "job", " running")
              .add_count(config.max_jobs, "job", " in all")
              .add_count(config.max_jobs_per_user, "job", " per user")
              .add(config.routes, [](const auto& names) { return "routes to " + join(names, ","); })
              .text()}});
  }
  table.print();
  return Exit::success;
}

}  // namespace drover::frontend
