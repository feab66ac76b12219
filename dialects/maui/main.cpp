#include <algorithm>
#include <array>

#include "client/connection/job_names.hpp"
#include "client/text/dates.hpp"
#include "core/base/text.hpp"
#include "dialects/maui/program.hpp"

namespace drover::cli::maui {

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
  constexpr std::array<std::string_view, kStates.size()> kNames = {
      "Idle",    "UserHold",  "Hold",      "Running", "Suspended",
      "Running", "Completed", "Completed", "Removed"};
  return status.state == State::held && (status.is_held_by_operator || status.system_hold)
             ? "SystemHold"
             : kNames.at(value_of(status.state));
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
  if (record.state == NodeState::occupied) {
    return "Busy";
  }
  if (record.state != NodeState::up) {
    const std::string_view drained = node.jobs > 0 ? "Draining" : "Drained";
    return record.state == NodeState::drained ? drained : "Down";
  }
  const std::string_view used = node.used.cores < record.capacity.cores ? "Running" : "Busy";
  return node.used.cores == 0 ? "Idle" : used;
}

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

Result<JobId> one_job(const ParsedArguments& words) {
  if (words.operands.size() != 1) {
    return fail(Fault::invalid, "name one job");
  }
  return parse_job_name(words.operands.front());
}

}  // namespace drover::cli::maui

int main(int argc, char** argv) {
  using namespace drover::cli::maui;
  const std::array programs = {&kShowq,    &kCheckjob,  &kChecknode, &kShowstart,
                               &kShowbf,   &kShowres,   &kSetres,    &kReleaseres,
                               &kDiagnose, &kShowstats, &kCanceljob, &kSetspri};
  const auto version = []() -> std::string {
    return "maui client version 3.3.2 (Drover " DROVER_VERSION ")\n";
  };
  return drover::cli::run_command_suite({programs, version, report_error}, argc, argv);
}
