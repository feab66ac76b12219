#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "client/connection/queries.hpp"
#include "client/submission/program_checks.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/commands/sbatch.hpp"
#include "dialects/slurm/commands/steps/held_job.hpp"
#include "dialects/slurm/commands/steps/step_console.hpp"
#include "dialects/slurm/commands/steps/step_plan.hpp"
#include "dialects/slurm/options.hpp"
#include "dialects/slurm/values.hpp"
#include "os/accounts.hpp"
#include "os/process.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSrunHelp = R"(Usage: srun [OPTIONS] PROGRAM [ARG...]
Inside a job, or with --jobid, runs PROGRAM as a step: tasks on the job's nodes, with MPI ranks.
Elsewhere it first makes a job, with sbatch's options, and waits for it.
  -n tasks   -N nodes   -c cpus   --ntasks-per-node   -w nodes   -x nodes   -r first   -m order
  --mem   --mem-per-cpu   --gres=gpu:N   -G gpus   --gpus-per-node   --gpus-per-task   -t minutes
  --exact   --overlap   -O (overcommit)   -I (do not wait)   --cpu-bind   --gpu-bind
  -i path   -o path   -e path   --open-mode   -l (label lines)   -u (unbuffered)   --pty
  --export   -D dir   -J name   --multi-prog   --mpi   -K (stop all if one fails)   -W seconds
)";

/// Whether standard input is closed or /dev/null, as in a batch script.
bool is_input_empty() {
  struct stat input{};
  struct stat null{};
  return ::fstat(STDIN_FILENO, &input) != 0 ||
         (::stat("/dev/null", &null) == 0 && S_ISCHR(input.st_mode) &&
          input.st_rdev == null.st_rdev);
}

/// Puts Slurm's words for why a step cannot be created before Drover's own.
Error cannot_create(const std::string& job, const Error& error) {
  static const std::map<Fault, std::string_view> kPhrases = {
      {Fault::over_limit, "More processors requested than permitted; "},
      {Fault::bad_resource, "Memory required by task is not available; "},
      {Fault::unknown_resource, "Invalid generic resource (gres) specification; "},
      {Fault::unknown_name, "Requested node configuration is not available; "},
      {Fault::queue_full, "Step limit reached for this job; "},
      {Fault::busy, "Requested nodes are busy; "}};
  const auto phrase = kPhrases.find(error.fault);
  return {Fault::invalid,
          fmt::format("Unable to create step for job {}: {}{}", job,
                      phrase == kPhrases.end() ? "" : phrase->second, error.message)};
}

Result<> open_own_files(const StepPlan& plan, uint32_t number, RunningStep& step) {
  for (int stream = 0; os::Fd & file : step.files) {
    const std::string path = plan.own_file(stream, number);
    if (stream == STDIN_FILENO && !path.empty()) {
      DROVER_TRY(file, os::open(path, O_RDONLY));
    } else if (!path.empty()) {
      // If the folders cannot be made, opening the file fails and names the cause.
      std::error_code ignored;
      std::filesystem::create_directories(os::Path(path).parent_path(), ignored);
      DROVER_TRY(file,
                 os::open(path, O_WRONLY | O_CREAT | O_APPEND | (plan.appends() ? 0 : O_TRUNC),
                          DEFFILEMODE));
    }
    ++stream;
  }
  return {};
}

/// Runs the program of --prolog or --epilog on this host, with the step's command as arguments.
Result<> run_beside_step(const ParsedArguments& words, const char* option) {
  const std::string program = words.value(option).value_or("none");
  if (lowercase(program) == "none") {
    return {};
  }
  os::Spawn plan{.arguments = words.operands,
                 .descriptors = {-1, STDOUT_FILENO, STDERR_FILENO},
                 .directory = "."};
  plan.arguments.insert(plan.arguments.begin(), program);
  DROVER_TRY(const pid_t child, os::spawn(plan));
  const int code = os::reap(child, true).value();
  return code == 0 ? Result<>{}
                   : fail(Fault::system, "srun {} failed with exit code {}", option, code);
}

Result<steps::StepGrant> await_grant(const StepSpec& step_spec, const std::string& job,
                                     bool is_quiet, os::MessageSocket& coordinator,
                                     steps::JobAccess& access) {
  coordinator.send(steps::Message(step_spec.request));
  auto answer = coordinator.await<steps::Message>();
  const bool waits = answer && std::holds_alternative<steps::StepWaits>(*answer);
  const bool tells = waits && !is_quiet && !step_spec.request.longest_wait;
  if (tells) {
    report(fmt::format(
        "Job {} step creation temporarily disabled, retrying (Requested nodes are busy)", job));
  }
  auto grant = steps::expect<steps::StepGrant>(
      waits ? coordinator.await<steps::Message>() : std::move(answer), access);
  if (grant && tells) {
    report("Step created for job " + job);
  }
  return std::move(grant).map_error([&](const Error& error) { return cannot_create(job, error); });
}

Result<int> run_step(ParsedArguments words, const steps::JobDescription& job,
                     const Variables& variables, os::MessageSocket& coordinator,
                     steps::JobAccess& access, bool has_own_job) {
  add_options_from(variables, words);
  DROVER_TRY(
      StepSpec step_spec, read_step_spec(words, job, variables).map_error([&](const Error& error) {
        return error.fault == Fault::unknown_name ? cannot_create(id_text(job.attempt.job), error)
                                                  : error;
      }));
  step_spec.has_own_job = has_own_job;
  DROVER_TRY(StepPlan plan, StepPlan::read(words, step_spec, job, variables));
  DROVER_TRY(const steps::StepGrant grant,
             await_grant(step_spec, plan.job_id(), words.has('Q'), coordinator, access));
  RunningStep step{.id = fmt::format("{}.{}", plan.job_id(), grant.number),
                   .node_of_task = plan.distribute(grant),
                   .grace = job.grace,
                   .has_terminal = plan.has_terminal()};
  for (const steps::NodeGrant& node : grant.nodes) {
    step.nodes.push_back(job.nodes.at(node.node).node);
  }
  DROVER_CHECK(open_own_files(plan, grant.number, step));
  if (!step.files[0] && is_input_empty()) {
    plan.drop_input();
  }
  DROVER_CHECK(run_beside_step(words, "prolog"));
  const os::Fd signals = catch_step_signals();
  coordinator.send(steps::Message(plan.launch(grant)));
  DROVER_TRY(const int exit_code, follow_step(step, words, coordinator, access, signals));
  if (const Result<> ended = run_beside_step(words, "epilog"); !ended) {
    warn(ended.error().message);
  }
  return exit_code;
}

/// The job is this process's own, unless `named` has its id.
Result<int> run_in_job(const ParsedArguments& words, const std::optional<std::string>& named) {
  DROVER_CHECK(check_step_options(words));
  std::optional<JobId> id;
  if (named) {
    DROVER_TRY(const std::vector<JobId> ids, parse_ids(*named));
    if (ids.size() != 1) {
      return fail(Fault::invalid, "--jobid takes one job's id");
    }
    id = ids.front();
  }
  DROVER_TRY(steps::JobAccess access,
             id ? steps::JobAccess::join(*id) : steps::JobAccess::inherit());
  DROVER_TRY(os::MessageSocket coordinator, access.connect());
  coordinator.send(steps::Message(steps::DescribeJob{.with_environment = id.has_value()}));
  DROVER_TRY(const auto job,
             steps::expect<steps::JobDescription>(coordinator.await<steps::Message>(), access));
  Variables variables = variables_in(os::own_environment());
  // A node's socket serves one job after another.
  if (const auto own = value_in(variables, "DROVER_JOB_ID");
      !id && own && own != to_string(job.attempt.job)) {
    return fail(Fault::wrong_state, "job {} has ended; start again from a shell outside it", *own);
  }
  if (id) {
    std::erase_if(variables,
                  [](const auto& entry) { return entry.first.starts_with("SLURM_STEP"); });
    for (auto& [name, text] : variables_in(job.environment)) {
      if (name.starts_with("SLURM_") && name != "SLURM_JOB_NAME") {
        variables[name] = std::move(text);
      }
    }
  }
  return run_step(words, job, variables, coordinator, access, false);
}

/// With the arbitrary distribution, the job needs room on each listed node for as many tasks as any
/// of them is listed for.
Result<> ask_for_listed_hosts(const ParsedArguments& words, std::vector<Option>& options) {
  const std::optional<std::string> file =
      words.has('F') ? words.value('F') : os::variable("SLURM_HOSTFILE");
  DROVER_TRY(const std::vector<std::string> hosts,
             read_hosts(words.value('w').value_or(file.value_or("")), !words.has('w') && file));
  std::map<std::string_view, uint32_t> tasks;
  uint32_t most = 0;
  for (const std::string& host : hosts) {
    most = std::max(most, ++tasks[host]);
  }
  if (most > 0) {
    std::erase_if(
        options, [](const Option& one) { return is_one_of(one.name, "nodefile nodelist ntasks"); });
    options.push_back(make_option("nodelist", join(hosts, ","), ""));
    options.push_back(make_option("ntasks-per-node", std::to_string(most), ""));
  }
  return {};
}

Result<int> run_as_job(ParsedArguments words) {
  std::vector<Option> options = {
      make_option("job-name", name_of_command(words.operands.front()), "")};
  std::ranges::remove_copy_if(words.options, std::back_inserter(options), is_for_step_alone);
  const bool is_arbitrary = words.value('m').value_or("").starts_with("arbitrary");
  DROVER_CHECK(is_arbitrary ? ask_for_listed_hosts(words, options) : Result<>{});
  DROVER_TRY(const Submitter submitter, Submitter::here());
  DROVER_TRY(Draft draft, draft_held_job("srun", options, submitter));
  if (words.has("test-only")) {
    DROVER_TRY(Client client, connect());
    return report_expected_start(client, std::move(draft), submitter).map([] { return 0; });
  }
  // The step takes the whole job, so the options that chose its resources have done their work.
  const ParsedArguments given = words;
  std::erase_if(words.options, [&](const Option& option) {
    return !is_for_step_alone(option) &&
           !(is_arbitrary && is_one_of(option.name, "nodefile nodelist")) &&
           !is_one_of(option.name, "chdir distribution job-name ntasks overcommit propagate quiet");
  });
  DROVER_CHECK(check_step_options(words));
  DROVER_TRY(HeldJob job, hold_job(std::move(draft), submitter, given));
  const Result<int> status =
      run_step(std::move(words), job.description, variables_in(job.description.environment),
               job.coordinator, job.access, true);
  return release_job(job, status ? *status : report_error(status.error()));
}

/// Keeps a socket from taking the number of a closed standard stream, where tasks' output would go.
void fill_closed_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) {
      ::open("/dev/null", O_RDWR);
    }
  }
}

Result<int> srun(const Arguments& arguments) {
  fill_closed_streams();
  DROVER_TRY(const ParsedArguments words, parse_srun_options(arguments));
  if (words.value("mpi") == "list") {
    print("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix\n");
    return 0;
  }
  if (words.operands.empty()) {
    return fail(Fault::invalid, "No command given to execute.");
  }
  const auto starts_component = [](const std::string& one, const std::string& next) {
    return one == ":" && next.starts_with('-');
  };
  if (words.operands.front() == ":" ||
      std::ranges::adjacent_find(words.operands, starts_component) != words.operands.end()) {
    return fail(Fault::unsupported, "a heterogeneous step is not supported; use --multi-prog");
  }
  const std::optional<std::string> own = os::variable("SLURM_JOB_ID");
  const bool is_in_job = os::variable("DROVER_JOB_ID").has_value();
  if (const auto named = words.value("jobid"); named && !(is_in_job && named == own)) {
    return run_in_job(words, named);
  }
  if (is_in_job || own) {
    return run_in_job(words, is_in_job ? std::nullopt : own);
  }
  return run_as_job(words);
}

/// What `drover shell --job` runs. The arguments are the job, its folder, and any command.
Result<int> enter_job(const Arguments& arguments) {
  fill_closed_streams();
  if (arguments.size() < 2) {
    return fail(Fault::invalid, "it is started by 'drover shell --job'");
  }
  DROVER_TRY(const JobId id, parse_job_id(arguments[0]));
  DROVER_TRY(steps::JobAccess access, steps::JobAccess::join(id));
  DROVER_TRY(os::MessageSocket coordinator, access.connect());
  coordinator.send(steps::Message(steps::DescribeJob{.with_environment = true}));
  DROVER_TRY(const auto job,
             steps::expect<steps::JobDescription>(coordinator.await<steps::Message>(), access));
  Variables variables = variables_in(job.environment);
  if (const auto kind = os::variable("TERM")) {
    variables["TERM"] = *kind;
  }
  const std::string folder =
      arguments[1].empty() ? value_in(variables, "DROVER_SCRATCH").value_or("/") : arguments[1];
  variables["PWD"] = folder;
  Arguments options = {"--overlap",
                       "--whole",
                       "--quiet",
                       "--pty",
                       "--mpi=none",
                       "--nodes=1",
                       "--ntasks=1",
                       "--job-name=shell",
                       "--nodelist=" + job.nodes.front().node,
                       "--chdir=" + folder};
  options.insert(options.end(), arguments.begin() + 2, arguments.end());
  if (arguments.size() == 2) {
    options.push_back(value_in(variables, "SHELL").value_or(os::own_account().shell));
  }
  DROVER_TRY(const ParsedArguments words, parse_srun_options(options));
  return run_step(words, job, variables, coordinator, access, false);
}

}  // namespace

constexpr Program kJobShell{"drover-shell", "", enter_job};
constexpr Program kSrun{"srun", kSrunHelp, srun};

}  // namespace drover::frontend::slurm
