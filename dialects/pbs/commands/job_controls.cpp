// The commands qdel, qhold, qrls, qsig, qrerun and qrun.

#include <algorithm>
#include <utility>
#include <vector>

#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/pbs/commands/hold_kinds.hpp"
#include "dialects/pbs/commands/program.hpp"
#include "dialects/pbs/status/attributes.hpp"
#include "dialects/sge/commands/task_names.hpp"

namespace drover::frontend::pbs {
namespace {

Result<> apply(const Option& option, Control& control) {
  const std::string& value = option.value;
  switch (option.letter) {
    case 'W':
      return (value == "force" ? Duration(0) : parse_duration(value)).map([&](Duration grace) {
        control.grace = grace;
      });
    case 't':
      return parse_array(value).map(
          [&](ArraySpec members) { control.members = std::move(members.indexes); });
    case 'm':
    case 'H':
      control.text = option.letter == 'H' ? value.substr(0, value.find('/')) : value;
      return option.letter == 'H' && value.find('+') != std::string::npos
                 ? unsupported("a list of hosts")
                 : Result<>{};
    case 'f':
      control.is_forced = true;
      return {};
    case 'h':
      control.holds = hold_kinds(value);
      return value.empty() || value.find_first_not_of("uos") != std::string::npos
                 ? check_choice(value, "u o s")
                 : Result<>{};
    case 's':
      if (is_one_of(lowercase(value), "suspend resume")) {
        control.action = lowercase(value) == "suspend" ? Action::suspend : Action::resume;
        return {};
      }
      return parse_signal(value).map([&](Signal signal) { control.signal = signal; });
    case 'p':
      return fail(
          Fault::unsupported,
          "purging is not supported; delete the job, and run 'drover abandon' on its dead node");
    case 'c':
      return unsupported("dropping ended jobs");
    default:  // connect_with() reads -b. -a asks not to wait, and none of these commands does.
      return {};
  }
}

/// Says why a job was not changed, in the words that programs look for, and returns the exit code.
int report_refusal(Client& client, Action action, const JobId& id, const Error& error) {
  const std::string name = full_id(id, false, client.server_name());
  if (emulates_pro() && error.fault == Fault::wrong_state) {
    if (const auto job = find_job(client, id); job && has_ended(job->status.state)) {
      report("Job has finished " + name);
      return kHasFinished;
    }
  }
  report(error.fault == Fault::unknown_job && action == Action::cancel && !emulates_pro()
             ? "nonexistent job id: " + to_string(id)
             : fmt::format("{} {}", torque_message(error), name));
  return exit_code_of(error);
}

Result<int> control(Action action, std::string_view letters, const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, letters));
  if (words.operands.empty()) {
    return fail(Fault::invalid, "name the jobs{}",
                action == Action::cancel ? " to delete, or say all" : "");
  }
  Control change{.action = action, .holds = HoldKinds{}};
  DROVER_CHECK(
      apply_each(words.options, [&](const Option& option) { return apply(option, change); }));
  DROVER_TRY(Client client, connect_with(words.options));
  int status = 0;
  bool is_all = false;
  std::vector<JobId> ids;
  std::vector<Control> of_tasks;
  for (const std::string& operand : words.operands) {
    if (const auto id = parse_job_name(operand)) {
      ids.push_back(*id);
    } else if (auto tasks = sge::control_of_tasks(operand, change); tasks && !change.members) {
      of_tasks.push_back(std::move(*tasks));
    } else if (lowercase(operand) == "all" && action != Action::start) {
      is_all = true;
    } else {
      status = report_error(id.error());
    }
  }
  if (is_all) {
    DROVER_TRY(ids, own_live_jobs(client));
  }
  if (is_all && action != Action::release) {
    // The latest job goes first, so that no queued job starts in the place of one that is stopped.
    std::ranges::reverse(ids);
  }
  // A refusal may need another query, which must wait until all of the replies are in.
  std::vector<std::pair<JobId, Error>> refusals;
  const auto note_refusal = [&](const JobId& id, const Error& error) {
    if (!is_all || error.fault != Fault::wrong_state) {
      refusals.emplace_back(id, error);
    }
    return 0;
  };
  DROVER_CHECK(control_each(client, change, ids, note_refusal));
  for (const Control& tasks : of_tasks) {
    DROVER_CHECK(control_each(client, tasks, {tasks.job}, note_refusal));
  }
  for (const auto& [id, error] : refusals) {
    status = report_refusal(client, action, id, error);
  }
  return status;
}

}  // namespace

constexpr Program kQdel{
    "qdel", R"(Usage: qdel [-W seconds] [-t range] [-m text] [-b seconds] ID... | all
Cancels jobs: TERM, a grace period (-W), then KILL. -t picks members of an array.
Examples:
  qdel 12 13.head
  qdel -t 5-10 '14[]'
)",
    [](const Arguments& words) { return control(Action::cancel, "ab:cm:pt:W:", words); }};

constexpr Program kQhold{
    "qhold", R"(Usage: qhold [-h u|o|s] [-t range] ID... | all
Keeps jobs from starting. Only an operator can set or release the holds o and s.
)",
    [](const Arguments& words) { return control(Action::hold, "h:t:", words); }};

constexpr Program kQrls{
    "qrls", R"(Usage: qrls [-h u|o|s] [-t range] ID... | all
Releases the holds on jobs. A job still waits for its dependencies.
)",
    [](const Arguments& words) { return control(Action::release, "h:t:", words); }};

constexpr Program kQsig{
    "qsig", R"(Usage: qsig [-s SIGNAL | -s suspend | -s resume] ID...
Sends a signal (default: TERM) to running jobs. Suspending and resuming need an operator.
)",
    [](const Arguments& words) { return control(Action::signal, "as:", words); }};

constexpr Program kQrerun{
    "qrerun", R"(Usage: qrerun [-f] ID...
Stops running jobs, and queues them again. With -f, an operator may do so to one that has -r n.
)",
    [](const Arguments& words) { return control(Action::requeue, "f", words); }};

constexpr Program kQrun{
    "qrun", R"(Usage: qrun [-H node] ID...
Starts queued jobs now, whatever their priority and limits, if there is room. It needs an operator.
)",
    [](const Arguments& words) { return control(Action::start, "aH:", words); }};

}  // namespace drover::frontend::pbs
