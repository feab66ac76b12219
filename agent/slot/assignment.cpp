#include "agent/slot/assignment.hpp"

#include "core/base/limits.hpp"
#include "core/model/job/job_variables.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(ToSupervisor);
DROVER_WIRE_TYPE(FromSupervisor);

Placeholders placeholders_of(const Assignment& assignment) {
  const auto& [record, order, context, lease, common_scratch] = assignment;
  const NodeRole& node_role = order.node_role;
  return {.attempt = order.attempt,
          .name = order.name,
          .queue = order.queue,
          .user = order.owner,
          .server = context.server,
          .node = context.node,
          .cores = node_role.own().resources.cores,
          .time_limit = node_role.time_limit,
          .scratch = record.scratch,
          .nodes = node_role.nodes,
          .node_index = node_role.position,
          .node_slots = node_role.own().slots,
          .slots = node_role.slots,
          .first_of_submission = order.first_of_submission,
          .shares = node_role.shares,
          .gpu_ids = record.devices.gpus,
          .gpus = record.devices.gpus.size(),
          .started = node_role.started,
          .failures = node_role.failures};
}

std::vector<std::pair<std::string_view, std::string>> own_variables(const Assignment& assignment,
                                                                    const Placeholders& values) {
  std::vector<std::pair<std::string_view, std::string>> variables = {
      {"DROVER_CHECKPOINTS", std::to_string(assignment.order.node_role.checkpoints)},
      {"DROVER_DIR", assignment.context.folder},
      {kMarkVariable, assignment.record.mark}};
  for (const auto& [name, pattern] : kJobVariables) {
    variables.emplace_back(name, fill_template(pattern, values));
  }
  return variables;
}

std::vector<Gpu> gpus_for_job(const Assignment& assignment) {
  const NodeContext& context = assignment.context;
  return context.enforcement.fences_gpus
             ? seen_from_fence(context.gpus, assignment.record.devices.gpus)
             : context.gpus;
}

std::vector<std::pair<std::string_view, std::string>> gpu_variables(const Assignment& assignment,
                                                                    bool is_in_job) {
  const NodeContext& context = assignment.context;
  const std::vector<uint32_t>& own = assignment.record.devices.gpus;
  if (context.has_gpus && context.gpus.empty()) {
    // An agent of release 0.1.0 sends no list of GPUs, and assumes that all are NVIDIA's.
    return gpu_variables(listed_gpus(std::vector<std::string>(limits::kGpusPerNode), {}), own);
  }
  return gpu_variables(is_in_job ? gpus_for_job(assignment) : context.gpus, own);
}

os::Path kept_folder(const NodeContext& context, const SlotRecord& record) {
  return os::Path(context.kept) / record.owner / file_name_of(record.attempt);
}

uint32_t process_limit(const Assignment& assignment) {
  constexpr uint32_t kForAnyJob = 4096;
  constexpr uint32_t kPerCore = 256;
  return assignment.context.rules.node.max_processes.value_or(
      kForAnyJob + (kPerCore * assignment.order.node_role.own().resources.cores));
}

}  // namespace drover
