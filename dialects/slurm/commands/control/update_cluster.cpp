#include <algorithm>
#include <map>

#include "client/text/terminal.hpp"
#include "config/toml_reader.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/control/update.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

tl::unexpected<Error> not_updatable(const Assignment& assignment) {
  return fail(Fault::unsupported,
              "Update of this parameter is not supported: {}; see 'drover config --help'",
              quote(assignment.key + "=" + assignment.value));
}

Result<ManageNode> change_of_state(const Assignment& state, const std::string& reason) {
  const std::string name = lowercase(state.value);
  if (is_one_of(name, "resume undrain idle")) {
    return ManageNode{NodeAction::resume};
  }
  if (name != "drain") {
    return fail(Fault::unsupported,
                "the state {} is not supported; use DRAIN, and requeue the node's jobs if they "
                "must leave",
                quote(state.value));
  }
  if (reason.empty()) {
    return fail(Fault::invalid, "You must specify a reason when DOWNING or DRAINING a node");
  }
  return ManageNode{.action = NodeAction::drain, .note = reason};
}

/// Returns the keys of drover.toml that an assignment sets in a queue, with their values in TOML.
Result<std::map<std::string, std::optional<std::string>>> queue_settings(const Assignment& one) {
  const std::string value = lowercase(one.value);
  if (one.is("state", 2) && is_one_of(value, "up down drain inactive")) {
    return {{{"enabled", is_one_of(value, "up down") ? "true" : "false"},
             {"started", is_one_of(value, "up drain") ? "true" : "false"}}};
  }
  if (one.is("maxtime", 4) || one.is("defaulttime", 8)) {
    DROVER_TRY(const auto limit, parse_time_limit(value));
    return {
        {{one.key.starts_with('m') ? "max_time" : "default_time",
          limit ? std::optional(fmt::format("\"{}s\"", whole_seconds(*limit))) : std::nullopt}}};
  }
  if (one.is("maxnodes", 4) || one.is("minnodes", 2)) {
    DROVER_TRY(const uint32_t count,
               is_one_of(value, "unlimited infinite") ? 0 : parse_count(value, 0));
    return {{{one.key.starts_with("ma") ? "max_nodes" : "min_nodes",
              count > 0 ? std::optional(std::to_string(count)) : std::nullopt}}};
  }
  return not_updatable(one);
}

}  // namespace

Result<int> update_nodes(Client& client, const Assignments& assignments) {
  std::vector<std::string> nodes;
  std::vector<ManageNode> changes;
  const Assignment* state = nullptr;
  std::string reason;
  for (const Assignment& one : assignments) {
    if (one.is("nodename", 3)) {
      DROVER_TRY(nodes, expand_hosts(one.value));
    } else if (one.is("state", 1)) {
      state = &one;
    } else if (one.is("reason", 1)) {
      reason = one.value;
    } else if (one.is("comment", 3)) {
      changes.push_back({.action = NodeAction::annotate, .note = one.value});
    } else {
      return not_updatable(one);
    }
  }
  if (state != nullptr) {
    DROVER_TRY(changes.emplace_back(), change_of_state(*state, reason));
  } else if (changes.empty() || !reason.empty()) {
    return fail(Fault::invalid, "No changes specified; give a State, or a Comment");
  }

  int code = 0;
  for (const std::string& node : nodes) {
    for (ManageNode& change : changes) {
      change.node = node;
      const Result<Done> done = client.call<Done>(change);
      code = done ? code : report_error(done.error());
    }
  }
  return code;
}

Result<int> update_partition(Client& client, const Assignments& assignments) {
  const auto is_name = [](const Assignment& one) { return one.is("partitionname", 3); };
  const std::string name = std::ranges::find_if(assignments, is_name)->value;
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  if (std::ranges::none_of(cluster.queues,
                           [&](const QueueView& queue) { return queue.config.name == name; })) {
    return fail(Fault::unknown_queue, "there is no queue {}; sinfo lists them", quote(name));
  }
  Configure request;
  for (const Assignment& one : assignments) {
    if (one.is("default", 7) && lowercase(one.value) == "yes") {
      request.changes.push_back({{"default_queue"}, toml_text(name)});
    } else if (!is_name(one)) {
      DROVER_TRY(const auto settings, queue_settings(one));
      for (const auto& [key, value] : settings) {
        request.changes.push_back({{"queues", name, key}, value});
      }
    }
  }
  if (request.changes.empty()) {
    return fail(Fault::invalid, "No changes specified");
  }
  DROVER_TRY(const Reloaded done, client.call<Reloaded>(request));
  std::ranges::for_each(done.warnings, warn);
  return 0;
}

}  // namespace drover::frontend::slurm
