#include "core/model/job/job_spec.hpp"

#include <algorithm>
#include <utility>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

/// What a job asks for on each node of its first chunk.
struct FirstChunk {
  uint64_t cores = 1;
  uint64_t slots = 1;
  uint64_t megabytes = 0;
  uint64_t gpus = 0;
};

FirstChunk first_chunk_of(ResourceRequest request) {
  // Memory is divided in proportion to the cores, so assume one on each node until the job's queue
  // has filled in its default.
  if (!request.total(kCores)) {
    request.set_total(kCores, request.nodes().value_or(1));
  }
  const Part first = footprint_of(request).parts.front();
  return {std::max(first.each.cores, 1U), std::max(first.slots, 1U),
          first.each.memory.count / mebibytes(1).count, first.each.others.of(kGpus)};
}

}  // namespace

bool JobSpec::has_dependencies(bool memberwise) const {
  return std::ranges::find(dependencies, memberwise, &Dependency::memberwise) != dependencies.end();
}

std::vector<std::string> JobSpec::queue_names() const {
  std::vector<std::pair<uint32_t, std::string>> all = {{queue_position, queue}};
  for (const QueueChoice& other : other_queues) {
    all.emplace_back(other.position, other.queue);
  }
  std::ranges::sort(all);
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), [](const auto& one) { return one.second; });
  return names;
}

QueueChoice JobSpec::queue_choice() const {
  return {queue_position, queue,      account,      qos,
          resources,      time_limit, grace,        warning,
          checkpoint,     overrun,    longest_time, array ? array->max_running : std::nullopt};
}

void JobSpec::move_to(std::string_view other_queue) {
  const auto other = std::ranges::find(other_queues, other_queue, &QueueChoice::queue);
  DROVER_ASSERT(other != other_queues.end());
  QueueChoice chosen = std::exchange(*other, queue_choice());
  queue_position = chosen.position;
  queue = std::move(chosen.queue);
  account = std::move(chosen.account);
  qos = std::move(chosen.qos);
  resources = std::move(chosen.resources);
  time_limit = chosen.time_limit;
  grace = chosen.grace;
  warning = chosen.warning;
  checkpoint = chosen.checkpoint;
  overrun = chosen.overrun;
  longest_time = chosen.longest_time;
  if (array) {
    array->max_running = chosen.max_running;
  }
}

bool JobSpec::needs_current_agent() const {
  const auto is_special = [](const Transfer& one) {
    return one.is_optional || one.needs_success || one.takes_changes || one.is_program;
  };
  return !command.input.empty() || command.end_signal.value_or(Signal::term) != Signal::term ||
         !command.prologue.empty() || !command.epilogue.empty() || command.shell_reads_script ||
         command.keeps_variables || !command.host_files.empty() || command.before ||
         command.after || command.container || resources.total(kGpuShare) ||
         command.output_rules.keeps_only_failed || command.output_rules.output.differs_by_row ||
         command.output_rules.error.differs_by_row || (warning && warning->reaches_all) ||
         std::ranges::any_of(command.stage_in, is_special) ||
         std::ranges::any_of(command.stage_out, is_special);
}

std::optional<std::string> JobSpec::label(std::string_view called) const {
  const auto found = std::ranges::find(labels, called, &Label::name);
  return found == labels.end() ? std::nullopt : std::optional(found->value);
}

std::string JobSpec::text_of(RequestField field) const {
  const auto first = [this] { return first_chunk_of(resources); };
  const auto text = [](uint64_t amount) { return amount == 0 ? "" : std::to_string(amount); };
  switch (field) {
    case RequestField::account:
      return account;
    case RequestField::qos:
      return qos;
    case RequestField::cores_per_node:
      return text(first().cores);
    case RequestField::cores_per_slot:
      return text(std::max<uint64_t>(first().cores / first().slots, 1));
    case RequestField::slots_per_node:
      return text(first().slots);
    case RequestField::megabytes_per_node:
      return text(first().megabytes);
    case RequestField::megabytes_per_core:
      return text(first().megabytes / first().cores);
    case RequestField::gpus_per_node:
      return text(first().gpus);
    case RequestField::gpus_per_slot:
      return text(first().gpus / first().slots);
    case RequestField::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

void JobDefinition::redact() {
  spec.command = {.is_interactive = spec.command.is_interactive};
  std::erase_if(spec.labels, [](const Label& label) { return label.is_private; });
  if (spec.sweep) {
    spec.sweep->columns.clear();
  }
}

std::string campaign_name(std::string_view campaign, JobNumber first_of_submission) {
  return replace_all(campaign, "{job}", to_string(JobId{first_of_submission}));
}

JobNumber number_of(const JobDefinition& job, const JobId& id) {
  if (!id.index || !job.first_member_number) {
    return id.number;
  }
  return JobNumber{value_of(*job.first_member_number) +
                   job.spec.array.value().indexes.count_below(*id.index)};
}

}  // namespace drover
