#include "core/model/status/job_status.hpp"

#include <algorithm>
#include <system_error>

#include "core/base/assert.hpp"
#include "core/model/job/command_paths.hpp"
#include "core/model/job/job_spec.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {
namespace {

/// Whether the detail that goes with this reason can quote the job's paths or command.
constexpr bool may_quote_paths(Reason reason) {
  switch (reason) {
    case Reason::bad_directory:
    case Reason::bad_output:
    case Reason::bad_command:
    case Reason::stage_in:
    case Reason::members:
    case Reason::node_fault:
      return true;
    case Reason::none:
    case Reason::exited:
    case Reason::signalled:
    case Reason::time_limit:
    case Reason::memory_limit:
    case Reason::cpu_limit:
    case Reason::scratch_limit:
    case Reason::cancelled:
    case Reason::dependency:
    case Reason::lost:
    case Reason::prologue:
    case Reason::no_account:
    case Reason::stage_out:
    case Reason::preempted:
    case Reason::checkpointed:
    case Reason::requeued:
      return false;
    case Reason::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

}  // namespace

StateCounts JobStatus::state_counts() const {
  StateCounts state_counts = array ? array->touched : StateCounts{};
  state_counts[array ? array->untouched_state : state] += array ? array->untouched : 1;
  return state_counts;
}

int64_t JobStatus::busy_cores() const {
  int64_t cores = 0;
  if (allocation && is_on_node(state) && !has_lent_cores()) {
    for (const NodeShare& share : allocation->shares) {
      cores += share.is_vacated ? 0 : share.resources.cores;
    }
  }
  return cores;
}

std::optional<Duration> JobStatus::run_time(Time now) const {
  if (!started) {
    return std::nullopt;
  }
  return std::max(suspended_since.value_or(ended.value_or(now)) - *started - suspended_for,
                  Duration(0));
}

std::optional<Duration> JobStatus::time_limit(const JobSpec& spec) const {
  if (started && allocation) {
    return allocation->time_limit;
  }
  if (request.time_limit) {
    return std::max(raised_limit, request.time_limit);
  }
  return raised_limit ? raised_limit : spec.time_limit;
}

ResourceRequest JobStatus::resources(const JobSpec& spec) const {
  return request.applied_to(spec.resources);
}

namespace {

/// Keeps what Drover was doing and what the system said, and drops the names between the two.
std::string cause_without_names(const Outcome& outcome) {
  constexpr int kLastError = 133;
  const std::string& detail = outcome.detail;
  // The courier names files without quotes too.
  const size_t names = outcome.reason == Reason::stage_in ? 0 : detail.find_first_of("'\"/");
  if (names == std::string::npos) {
    return detail;
  }
  std::string said;
  for (int error = 1; error <= kLastError; ++error) {
    const std::string text = ": " + std::generic_category().message(error);
    said = text.size() > said.size() && detail.find(text) != std::string::npos ? text : said;
  }
  return detail.substr(0, names) + "(only its owner is told the name)" + said;
}

}  // namespace

void JobStatus::redact(bool is_for_operator) {
  constexpr std::string_view kWithheld = "only its owner is told more";
  // An exit has a detail only if it is that of a program which ran before or after the job.
  const bool quotes_program = outcome.reason == Reason::exited && !outcome.detail.empty();
  if (is_for_operator && may_quote_paths(outcome.reason) && !array) {
    outcome.detail = cause_without_names(outcome);
  } else if (may_quote_paths(outcome.reason) || quotes_program ||
             (array && outcome.reason == Reason::none)) {
    outcome.detail = kWithheld;
  }
  if (outcome.undelivered) {
    outcome.undelivered = kWithheld;
  }
  outcome.written = {};
  row.clear();
}

State pending_state(const JobStatus& job, const JobStatus& array) {
  if (job.is_held()) {
    return State::held;
  }
  const bool waits =
      job.awaits_dependencies || array.awaits_dependencies || array.awaits_time || job.retry_at;
  return waits ? State::waiting : State::queued;
}

JobStatus initial_status(const JobDefinition& definition) {
  const JobSpec& spec = definition.spec;
  JobStatus status{.is_held_by_user = spec.hold,
                   .awaits_dependencies = spec.depends_on_others(),
                   .awaits_time = spec.start_after > definition.submitted};
  const JobStatus each{.is_held_by_user = spec.hold,
                       .awaits_dependencies = spec.has_dependencies(true)};
  status.state = pending_state(each, status);
  if (spec.array) {
    status.array = ArrayTally{.untouched = spec.size(), .untouched_state = status.state};
  }
  return status;
}

void apply_own_values(const JobStatus& status, JobSpec& spec) {
  if (!status.request.empty()) {
    spec.resources = status.resources(spec);
    spec.time_limit = status.request.time_limit ? status.request.time_limit : spec.time_limit;
  }
  if (spec.sweep && !status.row.empty()) {
    for_each_path(spec.command, [&](std::string& path) {
      path = with_row(path, spec.sweep->columns, status.row);
    });
  }
}

JobStatus untouched_status(const JobSpec& spec, const JobStatus& array) {
  JobStatus member{.state = array.array.value().untouched_state,
                   .is_held_by_user = array.is_held_by_user,
                   .awaits_dependencies = spec.has_dependencies(true),
                   .is_held_by_operator = array.is_held_by_operator,
                   .system_hold = array.system_hold};
  if (member.state == State::cancelled) {
    member.ended = array.ended;
    member.outcome = {
        .reason = array.outcome.reason, .detail = array.outcome.detail, .skip = array.outcome.skip};
    if (const std::string& detail = array.array->skip_detail; !detail.empty()) {
      member.outcome.reason = Reason::dependency;
      member.outcome.detail = detail;
    }
    member.revision = array.revision;
  }
  return member;
}

}  // namespace drover
