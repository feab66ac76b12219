#include <algorithm>
#include <array>
#include <ranges>

#include "client/connection/queries.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/steps.hpp"
#include "dialects/slurm/commands/listing/command_options.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using enum Takes;

constexpr auto kScancelOptions = std::to_array<OptionSpec>({{"signal", value, 's'},
                                                            {"quiet", nothing, 'Q'},
                                                            {"verbose", nothing, 'v'},
                                                            {"batch", nothing, 'b'},
                                                            {"full", nothing, 'f'},
                                                            {"users", value, 'u'},
                                                            {"me", nothing},
                                                            {"partitions", value, 'p'},
                                                            {"states", value, 't'},
                                                            {"name", value, 'n'},
                                                            {"jobname", value, 'n'},
                                                            {"accounts", value, 'A'},
                                                            {"qos", value, 'q'},
                                                            {"reservation", value, 'R'},
                                                            {"wckeys"},
                                                            {"nodelist", value, 'w'},
                                                            {"clusters", value, 'M'},
                                                            // These ask for what is always so.
                                                            {"ctld", nothing},
                                                            {"hurry", nothing, 'H'}});

constexpr std::string_view kScancelVariables =
    "SCANCEL_ACCOUNT=accounts SCANCEL_NAME=name SCANCEL_PARTITION=partitions SCANCEL_QOS=qos "
    "SCANCEL_STATE=states SCANCEL_USER=users SCANCEL_WCKEY=wckeys SLURM_CLUSTERS=clusters";

/// The live jobs that the filter admits. The latest come first, so that no queued job starts in the
/// place of one that is cancelled.
Result<std::vector<JobId>> choose_jobs(Client& client, const JobFilter& filter,
                                       bool goes_by_member) {
  std::vector<JobId> ids;
  ListJobs query = filter.query();
  query.states = query.states & kLiveStates;
  DROVER_CHECK(for_each_row(client, query, goes_by_member, [&](const JobView& job) {
    if (!has_ended(job.status.state) && filter.admits(job) && filter.targets.names_whole(job)) {
      ids.push_back(job.id);
    }
  }));
  std::ranges::sort(ids, std::greater{});
  return ids;
}

/// Kills or signals the steps that the filter names, and returns the exit code.
Result<int> signal_steps(Client& client, JobFilter filter, const ParsedArguments& words) {
  auto& named = filter.targets.named;
  std::erase_if(named, [](const auto& one) { return one.second.empty(); });
  if (named.empty()) {
    return 0;
  }
  DROVER_TRY(const Signal signal, parse_signal(words.value('s').value_or("KILL")));
  auto missing = named;
  std::vector<Control> controls;
  DROVER_CHECK(visit_running_steps(client, filter, [&](const StepRow& step) {
    const JobView& job = *step.row->job;
    for (const JobId& id : {job.id, {job.id.number}, {number_of(job.definition, job.id)}}) {
      missing.erase({id, step.suffix()});
    }
    Control& control = controls.emplace_back(Control{.action = Action::signal, .job = job.id});
    control.signal = signal;
    control.recipients = step.is_batch ? SignalTarget::shell : SignalTarget::steps;
    control.step = step.is_batch ? std::nullopt : std::optional(step.record.number);
  }));
  int code = 0;
  DROVER_CHECK(call_each(
      client, controls.size(), [&](size_t step) { return controls[step]; },
      [&](size_t /*step*/, const Result<Done>& reply) {
        code = reply ? code : report_error(reply.error());
      }));
  for (const auto& [id, step] : missing) {
    if (!words.has('Q')) {
      code = report_error(
          {Fault::unknown_job, fmt::format("step {}.{} is not running", id_text(id), step)});
    }
  }
  return code;
}

Result<int> signal_jobs(Client& client, const JobFilter& filter, const ParsedArguments& words,
                        bool has_filter) {
  Control change{Action::cancel};
  if (const auto signal = words.value('s')) {
    DROVER_TRY(change.signal, parse_signal(*signal));
    change.action = change.signal == Signal::kill ? Action::cancel : Action::signal;
    change.grace = Duration(0);
    if (!words.has('f')) {
      change.recipients = words.has('b') ? SignalTarget::shell : SignalTarget::steps;
    }
  }
  std::vector<JobId> ids;
  if (has_filter) {
    DROVER_TRY(ids, choose_jobs(client, filter, !filter.states.empty() || words.has('w')));
  } else {
    for (const auto& [id, step] : filter.targets.named | std::views::reverse) {
      if (step.empty()) {
        ids.push_back(id);
      }
    }
  }
  return control_each(client, change, ids, [&](const JobId& id, const Error& error) {
    // As in Slurm, a job that has already gone is not an error. Nor is another user's job, if it
    // was not asked for by id or by user.
    const bool is_gone =
        error.fault == Fault::unknown_job ||
        (error.fault == Fault::wrong_state && (change.action == Action::cancel || has_filter));
    if ((is_gone && !words.has('v')) ||
        (error.fault == Fault::forbidden && filter.targets.ids.empty() && filter.users.empty())) {
      return 0;
    }
    const int code = report_error(
        {error.fault, fmt::format("Kill job error on job id {}: {}", id_text(id), error.message)});
    return is_gone ? 0 : code;
  });
}

Result<int> scancel(const Arguments& arguments) {
  DROVER_TRY(ParsedArguments words, parse_command(arguments, kScancelOptions, kScancelVariables));
  const bool has_filter = std::ranges::any_of(words.options, [](const Option& one) {
    return is_one_of(one.name,
                     "users me partitions states name accounts qos reservation wckeys nodelist");
  });
  // An empty value, such as an unset variable leaves, must not be taken to mean every job.
  const auto empty = std::ranges::find_if(words.options, [](const Option& one) {
    return is_one_of(one.name,
                     "users partitions states name accounts qos reservation wckeys nodelist") &&
           one.value.find_first_not_of(", ") == std::string::npos;
  });
  if (empty != words.options.end()) {
    return fail(Fault::invalid, "{} is empty; say which jobs to cancel", empty->place);
  }
  words.options.push_back({.value = join(words.operands, ","), .name = "jobs"});
  DROVER_TRY(const JobFilter filter, JobFilter::from(words));
  if (filter.targets.ids.empty() && (!has_filter || !words.operands.empty())) {
    return fail(Fault::invalid, "No job identification provided");
  }
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const int of_steps, signal_steps(client, filter, words));
  DROVER_TRY(const int of_jobs, signal_jobs(client, filter, words, has_filter));
  return std::max(of_steps, of_jobs);
}

}  // namespace

constexpr Program kScancel{
    "scancel",
    R"(Usage: scancel [-s SIGNAL [-b | -f]] [-u user] [--me] [-p partition] [-t state] [-n name] [ID...]
Cancels jobs, or sends them a signal. An id is 12, 12_3 or 12_[3-5]; 12.0 is a step.
A signal goes to the job's steps; with -b to its script; with -f to each process that handles it.
)",
    scancel};

}  // namespace drover::frontend::slurm
