#include "agent/supervisor/job_disk_monitor.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "agent/slot/disk_space.hpp"

namespace drover {
namespace {

bool might_spool(const Assignment& assignment) {
  const LaunchOrder& order = assignment.order;
  return order.node_role.position == 0 &&
         (order.submit_host != assignment.context.node || order.command.shares_no_files ||
          order.command.output_rules.spools_shared || order.command.output_rules.keeps_only_failed);
}

}  // namespace

JobDiskMonitor::JobDiskMonitor(const Assignment& assignment, os::Path kept)
    : assignment_(&assignment), kept_(std::move(kept)), may_spool_(might_spool(assignment)) {}

Result<> JobDiskMonitor::check_room() const {
  const NodeContext& context = assignment_->context;
  DROVER_CHECK(check_free_space(context.rules.scratch, context.rules));
  return may_spool_ ? check_free_space(context.kept, context.rules) : Result<>{};
}

void JobDiskMonitor::check_spool() {
  has_spool_been_full_ = has_spool_been_full_ || (may_spool_ && is_disk_full(kept_));
}

Result<> JobDiskMonitor::check_scratch() {
  // Measuring a large tree takes long, so it gets at most a twentieth of the time.
  constexpr int kPausePerWork = 20;
  const SlotRecord& record = assignment_->record;
  const std::optional<Bytes> most =
      assignment_->context.rules.node.scratch_for(record.resources.cores);
  const os::SteadyTime began = os::steady_now();
  if (!most || began < next_scratch_check_) {
    return {};
  }
  const Bytes size = size_of_tree(record.scratch);
  next_scratch_check_ = began + (kPausePerWork * (os::steady_now() - began));
  if (size > *most) {
    return fail(Fault::over_limit, "its TMPDIR held {}, and node {} allows it {}; write less there",
                format_size(size), assignment_->context.node, format_size(*most));
  }
  return {};
}

Result<> JobDiskMonitor::sample() {
  if (!may_spool_) {
    return {};
  }
  check_spool();
  // Only a job whose spooled output is growing is stopped, because the owner's other jobs do no
  // harm.
  const Bytes size = size_of_tree(kept_);
  return std::exchange(spooled_, size) < size
             ? check_kept_bound(assignment_->context, assignment_->order.owner)
             : Result<>{};
}

std::optional<std::string> JobDiskMonitor::loss() {
  check_spool();
  const std::string& scratch = assignment_->record.scratch;
  std::error_code ignored;
  const bool is_scratch_full = !has_spool_been_full_ && is_disk_full(scratch) &&
                               !std::filesystem::is_empty(os::Path(scratch), ignored);
  if (!has_spool_been_full_ && !is_scratch_full) {
    return std::nullopt;
  }
  return fmt::format("the disk for its {} on {} was full; run it again",
                     is_scratch_full ? "TMPDIR" : "output", assignment_->context.node);
}

}  // namespace drover
