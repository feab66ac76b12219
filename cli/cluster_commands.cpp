#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/queries.hpp"
#include "cli/terminal.hpp"
#include "cli/totals.hpp"
#include "core/outcome_text.hpp"
#include "core/text.hpp"

namespace drover::cli {
namespace {

constexpr auto kRight = Table::Align::right;

Result<ClusterView> describe_cluster() {
  return connect().and_then(
      [](Client client) { return client.call<ClusterView>(DescribeCluster{}); });
}

template <class Item>
Exit print_json_list(const std::vector<Item>& items, std::string (*to_json)(const Item&)) {
  json::List list;
  for (const Item& item : items) {
    list.add(to_json(item));
  }
  list.close();
  return Exit::success;
}

/// Lists what is set, as in "4 cores, 8G, 2h".
class Terms {
 public:
  template <class T, class Format>
  Terms& add(const std::optional<T>& value, Format format) {
    if (value) {
      parts_.push_back(format(*value));
    }
    return *this;
  }
  Terms& add_count(std::optional<uint32_t> value, std::string_view noun,
                   std::string_view suffix = "") {
    return add(value, [&](uint32_t count) { return counted(count, noun).append(suffix); });
  }
  [[nodiscard]] std::string text() const { return parts_.empty() ? "-" : join(parts_, ", "); }

 private:
  std::vector<std::string> parts_;
};

}  // namespace

Result<Exit> up(const NodeSize& size, Format format) {
  DROVER_TRY(const ClusterUp cluster, bring_up(ClusterFolder::default_path(), size));
  const std::string folder = cluster.folder.path();
  print(format == Format::json
            ? json::up(cluster.node, folder, cluster.was_started) + "\n"
            : fmt::format("The cluster in {} is {}up, with {}.\n", printable(folder),
                          cluster.was_started ? "" : "already ", to_string(cluster.node.capacity)));
  return Exit::success;
}

Result<Exit> down(Format format) {
  DROVER_TRY(const ClusterDown cluster, bring_down(ClusterFolder::default_path()));
  if (format == Format::json) {
    print(json::down(cluster.was_running, cluster.jobs_still_running) + "\n");
    return Exit::success;
  }
  print(cluster.was_running ? "The cluster is stopped.\n" : "The cluster was not running.\n");
  if (cluster.jobs_still_running > 0) {
    print(fmt::format("{} will run on; the next 'drover up' collects the results.\n",
                      counted(static_cast<uint64_t>(cluster.jobs_still_running), "job")));
  }
  return Exit::success;
}

Result<Exit> status(Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  const std::string folder = ClusterFolder::default_path();
  if (format == Format::json) {
    print(json::status(cluster, client.server_name(), folder) + "\n");
    return Exit::success;
  }
  const Totals totals = totals_of(cluster);
  const auto line = [](std::string_view title, const std::string& text) {
    print(fmt::format("{} {}\n", paint(fmt::format("{:8}", title), Colour::bold), printable(text)));
  };
  line("Server", fmt::format("{}, up for {}, in {}", client.server_name(),
                             format_duration(os::now() - cluster.server_started), folder));
  line("Nodes", fmt::format("{} of {} up", totals.nodes_up, cluster.nodes.size()));
  line("Cores", fmt::format("{} of {} in use", totals.used.cores, totals.capacity.cores));
  line("Memory", fmt::format("{} of {} set aside", format_size(totals.used.memory),
                             format_size(totals.capacity.memory)));
  line("Jobs", describe(totals.jobs));
  if (cluster.refusal) {
    line("Problem", cluster.refusal->message);
  }
  return Exit::success;
}

Result<Exit> nodes(Format format) {
  DROVER_TRY(const ClusterView cluster, describe_cluster());
  if (format == Format::json) {
    return print_json_list(cluster.nodes, json::node);
  }
  Table table(
      {{"NODE"}, {"STATE"}, {"CORES", kRight}, {"MEMORY", kRight}, {"JOBS", kRight}, {"NOTE"}});
  for (const auto& [node, used, jobs] : cluster.nodes) {
    table.add({{node.name},
               {std::string(to_string(node.state)),
                node.state == NodeState::up ? Colour::green : Colour::red},
               {fmt::format("{}/{}", used.cores, node.capacity.cores)},
               {fmt::format("{}/{}", format_size(used.memory), format_size(node.capacity.memory))},
               {std::to_string(jobs)},
               {node.note}});
  }
  table.print();
  return Exit::success;
}

Result<Exit> queues(Format format) {
  DROVER_TRY(const ClusterView cluster, describe_cluster());
  if (format == Format::json) {
    return print_json_list(cluster.queues, json::queue);
  }
  Table table({{"QUEUE"},
               {"DEFAULT"},
               {"PRIORITY", kRight},
               {"RUNNING", kRight},
               {"QUEUED", kRight},
               {"WAITING", kRight},
               {"HELD", kRight},
               {"A JOB GETS"},
               {"LIMITS"}});
  for (const auto& [config, is_default, jobs] : cluster.queues) {
    table.add({{config.name},
               {is_default ? "yes" : "no"},
               {std::to_string(config.priority)},
               {std::to_string(jobs.on_nodes())},
               {std::to_string(jobs[State::queued])},
               {std::to_string(jobs[State::waiting])},
               {std::to_string(jobs[State::held])},
               {Terms()
                    .add_count(config.default_cores, "core")
                    .add(config.default_memory, format_size)
                    .add(config.default_time, format_duration)
                    .text()},
               {Terms()
                    .add_count(config.max_cores, "core")
                    .add(config.max_memory, format_size)
                    .add(config.max_time, format_duration)
                    .add_count(config.max_running, "job", " running")
                    .add_count(config.max_jobs, "job", " in all")
                    .add_count(config.max_jobs_per_user, "job", " per user")
                    .text()}});
  }
  table.print();
  return Exit::success;
}

}  // namespace drover::cli
