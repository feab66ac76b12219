#include "dialects/pbs/status/nodes.hpp"

#include <algorithm>

#include "client/connection/node_selection.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "os/calendar.hpp"
#include "os/host.hpp"

namespace drover::frontend::pbs {
namespace {

std::string in_kilobytes(Bytes size) {
  return fmt::format("{}kb", size.count / kibibytes(1).count);
}

/// The node's jobs with their slots. The slots are simply counted up from 0, and are not the
/// processors that the jobs are bound to.
std::string job_list(const NodeView& node, const std::string& server, Variant variant) {
  std::vector<std::string> items;
  uint32_t first = 0;
  for (const auto& [job, cores] : node.occupants) {
    const std::string id = full_id(job, false, server);
    const std::string slots =
        cores <= 1 ? std::to_string(first) : fmt::format("{}-{}", first, first + cores - 1);
    items.push_back(variant == Variant::pro ? id : fmt::format("{}/{}", slots, id));
    first += cores;
  }
  return join(items, ",");
}

std::string status_of(const NodeView& node, const std::string& server) {
  const NodeRecord& record = node.record;
  std::vector<std::string> ids;
  std::ranges::transform(node.occupants, std::back_inserter(ids),
                         [&](const Occupant& one) { return full_id(one.job, false, server); });
  return fmt::format(
      "rectime={},jobs={},state={},ncpus={},physmem={},availmem={},totmem={},opsys={},arch={}",
      whole_seconds(os::now().time_since_epoch()), join(ids, " "),
      node.used.cores < record.capacity.cores ? "free" : "busy", record.capacity.cores,
      in_kilobytes(record.capacity.memory), in_kilobytes(record.capacity.less(node.used).memory),
      in_kilobytes(record.capacity.memory), record.facts.system, record.facts.architecture);
}

}  // namespace

std::string node_state(const NodeView& node) {
  const NodeRecord& record = node.record;
  std::vector<std::string> states;
  switch (record.state) {
    case NodeState::down:
    case NodeState::suspect:
      states.emplace_back("down");
      break;
    case NodeState::occupied:
      states.emplace_back("busy");
      break;
    case NodeState::up:
    case NodeState::drained:
      break;
    case NodeState::kCount:
      DROVER_UNREACHABLE();
  }
  if (record.drained_for) {
    states.emplace_back("offline");
  }
  if (node.used.cores >= record.capacity.cores) {
    states.emplace_back("job-exclusive");
  }
  return states.empty() ? "free" : join(states, ",");
}

std::string node_note(const NodeRecord& node) {
  const bool is_bare_drain =
      node.note.starts_with("drained by ") && node.note.find(':') == std::string::npos;
  return node.remark.empty() && !is_bare_drain ? node.note : node.remark;
}

std::vector<Attribute> attributes_of(const NodeView& node, const std::string& server,
                                     Variant variant) {
  const NodeRecord& record = node.record;
  const Resources& size = record.capacity;
  const std::string gpus = size.others.of(kGpus) == 0 ? "" : std::to_string(size.others.of(kGpus));
  std::vector<Attribute> all = {
      {"state", node_state(node)},
      {"power_state", record.is_powered_down() ? "Shutdown" : "Running"},
      {"np", std::to_string(size.cores)},
      {"properties", join(record.facts.properties, ",")},
      {"ntype", "cluster"},
      {"jobs", job_list(node, server, variant)},
      {"status", record.state == NodeState::down ? "" : status_of(node, server)},
      {"note", node_note(record)},
      {"last_state_change_time",
       record.state == NodeState::up || !record.since ? "" : os::format_local(*record.since)},
      {"gpus", gpus}};
  if (variant == Variant::pro) {
    all = {{"Mom", record.name},
           {"ntype", "PBS"},
           {"state", replace_all(node_state(node), "job-exclusive", "job-busy")},
           {"pcpus", std::to_string(size.cores)},
           {"jobs", job_list(node, server, variant)},
           {"resources_available.arch", record.facts.system},
           {"resources_available.host", record.name},
           {"resources_available.mem", in_kilobytes(size.memory)},
           {"resources_available.ncpus", std::to_string(size.cores)},
           {"resources_available.ngpus", gpus},
           {"resources_assigned.mem", in_kilobytes(node.used.memory)},
           {"resources_assigned.ncpus", std::to_string(node.used.cores)},
           {"comment", node_note(record)}};
  }
  std::erase_if(all, [](const Attribute& one) { return std::get<std::string>(one.value).empty(); });
  return all;
}

Result<std::vector<NodeView>> nodes_called(const std::vector<NodeView>& all,
                                           std::string_view name) {
  std::vector<NodeView> found;
  const bool is_exact =
      std::ranges::any_of(all, [&](const NodeView& node) { return node.record.name == name; });
  std::ranges::copy_if(all, std::back_inserter(found), [&](const NodeView& node) {
    if (name.starts_with(':')) {
      return lowercase(name) == ":all" || node.record.is(name.substr(1));
    }
    return node.record.name == (is_exact ? name : cut(name, '.').first);
  });
  if (found.empty() && !name.starts_with(':')) {
    if (auto selected = select_nodes(all, name)) {
      return selected;
    }
  }
  if (found.empty()) {
    return fail(Fault::system, "Unknown node: there is no {}; 'pbsnodes -l all' lists them",
                quote(name));
  }
  return found;
}

}  // namespace drover::frontend::pbs
