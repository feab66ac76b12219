#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"
#include "dialects/common/commands/submission.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/commands/steps/held_job.hpp"
#include "dialects/slurm/commands/steps/step_options.hpp"
#include "dialects/slurm/options.hpp"
#include "os/process.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSallocHelp = R"(Usage: salloc [OPTIONS] [COMMAND [ARG...]]
Makes a job with sbatch's options, waits for it to start, and runs COMMAND or your shell on this
host. From there, srun starts steps in the job. The job ends when COMMAND does.
  -I[seconds] (give up if it waits)   -K[signal] (for COMMAND, if the job ends first)
  --no-shell (run nothing; the job stays for srun --jobid, until its time limit or scancel)
)";

constexpr auto kSallocOptions =
    std::to_array<OptionSpec>({{"bell", Takes::nothing},
                               {"no-bell", Takes::nothing},
                               {"immediate", Takes::glued_value, 'I'},
                               {"kill-command", Takes::glued_value, 'K'},
                               {"no-shell", Takes::nothing}});

/// The options whose variable is SALLOC_ and the option's name in capitals.
constexpr std::string_view kWithSallocVariable =
    "account constraint cpus-per-gpu exclusive gpus gpus-per-node gpus-per-task gres mem-per-cpu "
    "mem-per-gpu overcommit partition qos reservation signal timelimit wckey";

/// These describe the process on the job's first node, and so not salloc's command.
constexpr std::string_view kFirstProcessVariables =
    "SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE SLURM_GTIDS SLURM_JOB_GID SLURM_JOB_GPUS SLURM_JOB_UID "
    "SLURM_JOB_USER SLURM_LOCALID SLURM_NODEID SLURM_PRIO_PROCESS SLURM_PROCID SLURM_TASK_PID "
    "SLURM_TOPOLOGY_ADDR SLURM_TOPOLOGY_ADDR_PATTERN";

std::vector<Option> job_options(const ParsedArguments& words) {
  std::vector<Option> options = {
      make_option("job-name", words.has("no-shell") ? "no-shell" : "interactive", "")};
  for (const std::string_view option : split(kWithSallocVariable, ' ')) {
    const std::string variable = "SALLOC_" + uppercase(replace_all(option, "-", "_"));
    if (const auto text = os::variable(variable.c_str())) {
      const bool is_flag = is_one_of(option, "exclusive overcommit");
      options.push_back(
          make_option(option == "timelimit" ? "time" : option, is_flag ? "" : *text, variable));
    }
  }
  std::ranges::copy_if(words.options, std::back_inserter(options), [](const Option& option) {
    return std::ranges::count(kSallocOptions, option.name, &OptionSpec::name) == 0;
  });
  return options;
}

void inform(const ParsedArguments& words, const std::string& text) {
  words.has('Q') ? void() : report(text);
}

/// Leaves a job that nothing holds, so it ends only at its time limit or when it is cancelled.
Result<int> allocate_without_shell(Draft draft, const Submitter& submitter,
                                   const ParsedArguments& words) {
  draft.spec.command.is_interactive = false;
  draft.spec.command.arguments = {"/bin/sleep", "infinity"};
  const std::string limit = words.value('I').value_or("");
  DROVER_TRY(const uint32_t seconds, parse_count(limit.empty() ? "1" : limit, 0));
  DROVER_TRY(Client client, connect_to_wait());
  const os::Fd signals = os::signal_descriptor({SIGHUP, SIGINT, SIGTERM});
  DROVER_TRY(const JobId id, submit_draft(client, std::move(draft), submitter));
  const os::SteadyTime submitted = os::steady_now();
  while (true) {
    DROVER_TRY(const JobView job, find_job(client, id));
    if (has_ended(job.status.state)) {
      return fail(Fault::wrong_state, "job {} {}", to_string(id), describe_end(job.status));
    }
    if (job.status.started) {
      inform(words, "Granted job allocation " + to_string(id));
      return 0;
    }
    const Duration waited = os::steady_now() - submitted;
    pollfd item{signals.get(), POLLIN, 0};
    if (::poll(&item, 1, static_cast<int>(std::clamp<int64_t>(waited.count() / 4, 10, 2000))) > 0 ||
        (words.has('I') && waited > std::chrono::seconds(seconds))) {
      DROVER_CHECK(client.call<Done>(Control{.action = Action::cancel, .job = id}));
      return fail(Fault::busy, "Job allocation {} has been revoked.", to_string(id));
    }
  }
}

/// The command stays in this process's session and group, so that it can use the terminal.
Result<pid_t> start_command(const Arguments& command, const HeldJob& job,
                            const ParsedArguments& words) {
  const pid_t child = ::fork();
  if (child != 0) {
    return child < 0 ? os::failure("start", command.front()) : Result<pid_t>(child);
  }
  for (const char* name : {"SLURM_STEP_ID", "SLURM_STEPID", "SLURM_NTASKS", "SLURM_NPROCS"}) {
    ::unsetenv(name);
  }
  for (const auto& [name, text] : variables_in(job.description.environment)) {
    if ((name.starts_with("SLURM_") && !is_one_of(name, kFirstProcessVariables)) ||
        is_one_of(name, "DROVER_JOB_ID PATH")) {
      ::setenv(name.c_str(), text.c_str(), 1);
    }
  }
  ::setenv(steps::kSocketVariable, job.access.socket_name().c_str(), 1);
  const sigset_t none{};
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (const auto folder = words.value('D'); !folder || ::chdir(folder->c_str()) == 0) {
    ::execvp(command.front().c_str(), os::c_strings(command).data());
  }
  report("error: " + os::failure("run", quote(command.front())).value().message);
  ::_exit(1);
}

/// Returns the command's exit code.
Result<int> run_command(const ParsedArguments& words, HeldJob& job, Signal on_job_end) {
  const os::Fd signals = os::signal_descriptor({SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM});
  DROVER_TRY(
      const pid_t child,
      start_command(words.operands.empty() ? Arguments{os::own_account().shell} : words.operands,
                    job, words));
  std::array items = {pollfd{signals.get(), POLLIN, 0}, pollfd{job.access.descriptor(), POLLIN, 0}};
  while (true) {
    if (const std::optional<int> exit_code = os::reap(child, false)) {
      return *exit_code;
    }
    ::poll(items.data(), items.size(), -1);
    // The terminal sends its own signals to the command too.
    if (const int signal = os::next_signal(signals).value_or(0);
        signal == SIGHUP || signal == SIGTERM) {
      ::kill(child, signal);
    }
    if (items[1].revents != 0) {
      items[1].fd = -1;
      inform(words, fmt::format("Job allocation {} has been revoked.", to_string(job.id)));
      ::kill(child, number_of(on_job_end));
    }
  }
}

Result<int> salloc(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words,
             parse_long_options(arguments, common_options_with(kSallocOptions), Operands::last));
  for (const char* name : {"error", "export", "input", "open-mode", "output", "test-only"}) {
    if (words.has(name)) {
      return fail(Fault::invalid, "--{} is not one of salloc's options; give it to srun", name);
    }
  }
  const std::string usual_signal = words.operands.empty() && !words.has('K') ? "HUP" : "TERM";
  const std::string signal = words.value('K').value_or("");
  DROVER_TRY(const Signal on_job_end, parse_signal(signal.empty() ? usual_signal : signal));
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(Draft draft, draft_held_job("salloc", job_options(words), submitter));
  if (words.has("no-shell")) {
    return allocate_without_shell(std::move(draft), submitter, words);
  }
  DROVER_TRY(HeldJob job, hold_job(std::move(draft), submitter, words));
  inform(words, fmt::format("Granted job allocation {}{}", to_string(job.id),
                            words.has("bell") ? "\a" : ""));
  const Result<int> status = run_command(words, job, on_job_end);
  inform(words, "Relinquishing job allocation " + to_string(job.id));
  return release_job(job, status ? *status : report_error(status.error()));
}

}  // namespace

constexpr Program kSalloc{"salloc", kSallocHelp, salloc};

}  // namespace drover::frontend::slurm
