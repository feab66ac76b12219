#include "dialects/maui/program.hpp"

#include <algorithm>
#include <cstdio>

#include "client/connection/job_names.hpp"
#include "client/text/dates.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::maui {

int report_error(const Error& error) {
  std::fflush(stdout);
  std::fputs(fmt::format("ERROR:  {}\n", printable(error.message)).c_str(), stderr);
  return 1;
}

Error with_maui_wording(const JobId& job, const Error& error) {
  return error.fault == Fault::unknown_job
             ? Error{error.fault, fmt::format("cannot locate job '{}'", to_string(job))}
             : error;
}

std::string span_text(std::optional<Duration> span) {
  using namespace std::chrono;
  if (!span || abs(*span) >= days(100)) {
    return span < Duration(0) && span ? "-INFINITY" : "INFINITY";
  }
  const auto length = round<seconds>(abs(*span));
  const auto whole_days = floor<days>(length);
  return fmt::format("{}{}{}", *span <= -seconds(1) ? "-" : "",
                     whole_days.count() > 0 ? fmt::format("{}:", whole_days.count()) : "",
                     format_clock(length - whole_days));
}

std::string date_text(Time time) { return format_local(time, "%a %b %e %H:%M:%S"); }

std::string_view state_text(const JobStatus& status) {
  switch (status.state) {
    case State::queued:
      return "Idle";
    case State::held:
      return status.is_held_by_operator || status.system_hold ? "SystemHold" : "UserHold";
    case State::waiting:
      return "Hold";
    case State::running:
    case State::exiting:
      return "Running";
    case State::suspended:
      return "Suspended";
    case State::succeeded:
    case State::failed:
      return "Completed";
    case State::cancelled:
      return "Removed";
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

uint64_t cores_of(const JobView& job) {
  if (!job.status.started || !job.status.allocation) {
    return job.definition.spec.resources.totals().cores;
  }
  uint64_t cores = 0;
  std::ranges::for_each(job.status.allocation->shares,
                        [&](const NodeShare& share) { cores += share.resources.cores; });
  return cores;
}

std::string_view state_text(const NodeView& node) {
  const NodeRecord& record = node.record;
  const std::string_view in_use = node.used.cores < record.capacity.cores ? "Running" : "Busy";
  switch (record.state) {
    case NodeState::up:
      return node.used.cores == 0 ? "Idle" : in_use;
    case NodeState::occupied:
      return "Busy";
    case NodeState::drained:
      return node.jobs > 0 ? "Draining" : "Drained";
    case NodeState::down:
    case NodeState::suspect:
      return "Down";
    case NodeState::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

Result<JobId> one_job(const ParsedArguments& words) {
  if (words.operands.size() != 1) {
    return fail(Fault::invalid, "name one job");
  }
  return parse_job_name(words.operands.front());
}

}  // namespace drover::frontend::maui
