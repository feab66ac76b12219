// The commands checkjob, showstart, canceljob and setspri.

#include <fmt/printf.h>

#include <algorithm>
#include <cmath>

#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/maui/program.hpp"

namespace drover::frontend::maui {
namespace {

Result<Explanation> explain(const Arguments& arguments, std::string_view letters) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, letters));
  DROVER_TRY(const JobId id, one_job(words));
  return ask<Explanation>(Explain{id}).map_error([&](const Error& error) {
    return with_maui_wording(id, error);
  });
}

void print_request(const JobView& job) {
  const Footprint footprint = footprint_of(job.definition.spec.resources);
  print(fmt::format("Total Tasks: {}\n\n", footprint.cores()));
  for (const Part& part : footprint.parts) {
    std::string features;
    std::ranges::for_each(part.properties,
                          [&](const std::string& one) { features += "[" + one + "]"; });
    print(
        fmt::format("Req[{}]  TaskCount: {}  Partition: ALL\nFeatures: {}\nDedicated Resources Per "
                    "Task: PROCS: 1  MEM: {}M\nNodeCount: {}  TasksPerNode: {}\n",
                    &part - footprint.parts.data(), uint64_t{part.count} * part.each.cores,
                    features.empty() ? "[NONE]" : printable(features),
                    part.each.memory.count / std::max(part.each.cores, 1U) / mebibytes(1).count,
                    part.count, part.each.cores));
  }
  if (job.status.started && job.status.allocation) {
    print("Allocated Nodes:\n");
    std::ranges::for_each(job.status.allocation->shares, [](const NodeShare& share) {
      print(fmt::format("[{}:{}]", share.node, share.resources.cores));
    });
    print("\n");
  }
}

Result<int> checkjob(const Arguments& arguments) {
  DROVER_TRY(const Explanation answer, explain(arguments, "v"));
  const JobView& job = answer.job;
  const JobSpec& spec = job.definition.spec;
  const JobStatus& status = job.status;
  print(
      fmt::format("\n\nchecking job {}\n\nState: {}\nCreds:  user:{}  group:{}{}  class:{}  "
                  "qos:{}\nWallTime: {} of {}\nSubmitTime: {}\n\n",
                  to_string(job.id), state_text(status), job.definition.owner, spec.group,
                  spec.account.empty() ? "" : "  account:" + spec.account, spec.queue,
                  spec.qos.empty() ? "DEFAULT" : spec.qos,
                  span_text(status.run_time(os::now()).value_or(Duration(0))),
                  span_text(status.time_limit(spec)), date_text(job.definition.submitted)));
  print(status.started ? fmt::format("StartTime: {}\n", date_text(*status.started)) : "");
  print_request(job);
  print(fmt::format("\nStartCount: {}\n", status.attempts));
  if (status.state == State::held) {
    // Maui has no operator's hold, and shows Torque's as a system hold.
    const HoldKinds holds = status.holds();
    const bool by_site = holds.by_operator || holds.by_system;
    print(fmt::format("Holds:    {}\n",
                      trim(fmt::format("{}  {}", holds.by_user || !by_site ? "User" : "",
                                       by_site ? "System" : ""))));
  }
  double priority = 0;
  std::ranges::for_each(answer.priority,
                        [&](const PriorityPart& part) { priority += part.points; });
  print(fmt::format("PE:  {}.00  StartPriority:  {}\n", cores_of(job), std::llround(priority)));
  std::string cause = escape_bytes(answer.cause);
  if (status.state == State::queued) {
    cause = answer.expected_start && answer.expected_start <= os::now()
                ? "job can run in partition DEFAULT"
                : fmt::format("job cannot run in partition DEFAULT ({})", cause);
  }
  print(cause + "\n");
  print(answer.remedies.empty()
            ? ""
            : fmt::format("It would start now with {}.\n", join(answer.remedies, ", or with ")));
  return 0;
}

Result<int> showstart(const Arguments& arguments) {
  DROVER_TRY(const Explanation answer, explain(arguments, ""));
  const JobView& job = answer.job;
  const std::optional<Time> start = is_on_node(job.status.state) && !answer.expected_start
                                        ? job.status.started
                                        : answer.expected_start;
  if (!start) {
    return fail(Fault::wrong_state, "cannot determine start time for job {}: {}", to_string(job.id),
                answer.forecast.empty() ? answer.cause : answer.forecast);
  }
  const Time now = os::now();
  const std::optional<Duration> limit = job.status.time_limit(job.definition.spec);
  print(fmt::format("job {} requires {} for {}\n", to_string(job.id),
                    counted(cores_of(job), "proc"), span_text(limit)));
  print(fmt::sprintf("Earliest start in      %11s on %s\n", span_text(*start - now),
                     date_text(*start)));
  print(limit ? fmt::sprintf("Earliest completion in %11s on %s\n",
                             span_text(*start + *limit - now), date_text(*start + *limit))
              : "Earliest completion in    INFINITY\n");
  print(answer.is_estimate ? "These times are estimates, since the queue is long.\n" : "");
  print("Best Partition: DEFAULT\n");
  return 0;
}

Result<int> control(const Control& change, const Arguments& operands, std::string_view done) {
  DROVER_TRY(const std::vector<JobId> ids, parse_job_names(operands));
  if (ids.empty()) {
    return fail(Fault::invalid, "name the jobs");
  }
  DROVER_TRY(Client client, connect());
  std::vector<JobId> failed;
  DROVER_TRY(const int status,
             control_each(client, change, ids, [&](const JobId& id, const Error& error) {
               return report_error(with_maui_wording(failed.emplace_back(id), error));
             }));
  for (const JobId& id : ids) {
    print(std::ranges::count(failed, id) == 0 ? fmt::format("job '{}' {}\n", to_string(id), done)
                                              : "");
  }
  return status;
}

Result<int> setspri(const Arguments& arguments) {
  constexpr int64_t kHighest = 1000;
  // The steps are so far apart that no other part of a priority can change their order.
  constexpr int64_t kStep = limits::kBoost / 2 / kHighest;
  const bool is_relative = !arguments.empty() && arguments.front() == "-r";
  const auto operands = arguments.begin() + (is_relative ? 1 : 0);
  const auto points =
      operands == arguments.end()
          ? std::nullopt
          : parse_integer<int32_t>(operands->substr(operands->starts_with('+') ? 1 : 0));
  if (!points || (!is_relative && (*points < 0 || *points > kHighest))) {
    return fail(Fault::invalid,
                "give a priority from 0 to {}, or -r and any number, and then the jobs", kHighest);
  }
  const int64_t boost =
      is_relative || *points == 0 ? *points : (limits::kBoost / 2) + (*points * kStep);
  return control({.action = Action::boost, .boost = boost}, {operands + 1, arguments.end()},
                 "system priority adjusted");
}

}  // namespace

constexpr Program kCheckjob{
    "checkjob", "Usage: checkjob [-v] ID\nShows a job, and why it does not run.\n", checkjob};
constexpr Program kShowstart{
    "showstart",
    "Usage: showstart ID\nSays when a job should start, if those ahead run to their limits.\n",
    showstart};
constexpr Program kCanceljob{
    "canceljob", "Usage: canceljob ID...\nCancels jobs.\n",
    [](const Arguments& words) { return control({Action::cancel}, words, "cancelled"); }};
constexpr Program kSetspri{"setspri", R"(Usage: setspri [-r] PRIORITY ID...
Puts jobs ahead of all others, in the order of PRIORITY, from 1 to 1000; 0 undoes that.
With -r it adds PRIORITY, which may be negative, to their own.
)",
                           setspri};

}  // namespace drover::frontend::maui
