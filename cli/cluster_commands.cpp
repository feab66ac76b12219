#include "cli/commands.hpp"
#include "client/connection/cluster_totals.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/assert.hpp"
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

Colour colour_of_node(NodeState state) {
  switch (state) {
    case NodeState::up:
      return Colour::green;
    case NodeState::occupied:
      return Colour::dim;
    case NodeState::down:
    case NodeState::suspect:
    case NodeState::drained:
      return Colour::red;
    case NodeState::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

/// Completes the sentence "Node n1 ...".
std::string_view result_of(NodeAction action) {
  switch (action) {
    case NodeAction::drain:
      return "takes no new jobs";
    case NodeAction::resume:
      return "may take jobs again";
    case NodeAction::abandon:
      return "is given up, and so are its jobs";
    case NodeAction::remove:
      return "is removed";
    case NodeAction::annotate:  // Only the dialects have a command for this.
    case NodeAction::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string describe_enforcement(const Enforcement& enforcement) {
  std::string text(enforcement.containment());
  text += enforcement.has_memory_limit ? "+memory" : "+sampling";
  return enforcement.binds_cores ? fmt::format("{}+{}", text, enforcement.core_binding()) : text;
}

std::string describe_features(const NodeRecord& node, const NamedAmounts& used) {
  std::vector<std::string> features = {node.facts.system, node.facts.architecture};
  if (node.facts.is_desktop) {
    features.emplace_back("desktop");
  }
  features.insert(features.end(), node.facts.properties.begin(), node.facts.properties.end());
  for (const auto& [resource, value] : node.capacity.others.amounts) {
    const auto shown = [is_size = value % mebibytes(1).count == 0](uint64_t amount) {
      return is_size ? format_size({amount}) : std::to_string(amount);
    };
    if (resource != kGpus) {  // GPUs are listed under their types instead.
      features.push_back(fmt::format("{}={}/{}", resource, shown(used.of(resource)), shown(value)));
    }
  }
  return join(features, ",");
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
  if (format == Format::json) {
    print(json::status(cluster, client.server_name(), folder) + "\n");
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
  if (cluster.refusal) {
    line("Problem", cluster.refusal->message);
  }
  if (cluster.restoration) {
    line("Problem",
         "restored from a backup; no job starts until an operator has run 'drover review'");
  }
  return Exit::success;
}

Result<Exit> nodes(Format format) {
  DROVER_TRY(const ClusterView cluster, ask<ClusterView>(DescribeCluster{}));
  if (format == Format::json) {
    return print_json_list(cluster.nodes, json::node);
  }
  Table table({{"NODE"},
               {"STATE"},
               {"CORES", kRightAligned},
               {"MEMORY", kRightAligned},
               {"JOBS", kRightAligned},
               {"ENFORCED BY"},
               {"HAS"},
               {"NOTE"}});
  for (const auto& [node, used, jobs, occupants] : cluster.nodes) {
    const bool is_draining = node.state == NodeState::drained && jobs > 0;
    table.add({{node.name},
               {std::string(is_draining ? "draining" : to_string(node.state)),
                colour_of_node(node.state)},
               {fmt::format("{}/{}", used.cores, node.capacity.cores)},
               {fmt::format("{}/{}", format_size(used.memory), format_size(node.capacity.memory))},
               {std::to_string(jobs)},
               {describe_enforcement(node.facts.enforcement)},
               {describe_features(node, used.others)},
               {node.note}});
  }
  table.print();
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

Result<Exit> manage_nodes(NodeAction action, const std::vector<std::string>& nodes,
                          const std::string& note, Format format) {
  DROVER_TRY(Client client, connect());
  json::List list;
  Exit exit = Exit::success;
  for (const std::string& node : nodes) {
    const Result<Done> done = client.call<Done>(ManageNode{action, node, note});
    if (!done) {
      report(done.error().message);
      exit = Exit::failure;
    } else if (format == Format::json) {
      list.add(json::texts({{"name", node}}));
    } else {
      print(fmt::format("Node {} {}.\n", node, result_of(action)));
    }
  }
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace drover::frontend
