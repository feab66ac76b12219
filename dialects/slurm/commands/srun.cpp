#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <numeric>

#include "client/connection/queries.hpp"
#include "client/streams/posix/interactive.hpp"
#include "client/streams/posix/launcher.hpp"
#include "client/submission/program_checks.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/commands/submission.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/commands/step.hpp"
#include "dialects/slurm/commands/step_gpus.hpp"
#include "dialects/slurm/commands/task.hpp"
#include "dialects/slurm/resources.hpp"
#include "dialects/slurm/translation.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSrunHelp = R"(Usage: srun [OPTIONS] PROGRAM [ARG...]
Inside a job, runs PROGRAM as tasks on the job's nodes. Elsewhere it first makes a job, with sbatch's
options, and waits for it. Start MPI programs with mpirun: srun gives them no ranks.
  -n tasks   -N nodes   -c cpus   --ntasks-per-node   -w nodes   -x nodes   --overlap
  --gpus-per-task   --gres=gpu:N   --gpus-per-node   -G gpus
  -l (label lines)   -o path   -e path   --open-mode   -D dir   -K (stop all if one fails)   --pty
)";

using enum Takes;
constexpr auto kSrunOptions = std::to_array<OptionSpec>({{"label", nothing, 'l'},
                                                         {"kill-on-bad-exit", glued_value, 'K'},
                                                         {"overlap", nothing},
                                                         {"pty", nothing},
                                                         {"mpi"},
                                                         // These ask for what is always so.
                                                         {"unbuffered", nothing, 'u'},
                                                         {"exact", nothing}});

/// Outside a job, srun makes both a job and a step. The first list of options is for the step
/// alone, and the second for both.
constexpr std::string_view kStepOptions =
    "label kill-on-bad-exit overlap mpi unbuffered exact output error open-mode";
constexpr std::string_view kStepAndJobOptions =
    "ntasks nodes cpus-per-task ntasks-per-node tasks-per-node nodelist exclude";

Result<std::vector<JobNode>> own_nodes() {
  DROVER_TRY(const std::vector<std::string> slots, own_slots());
  std::vector<JobNode> nodes;
  for (const std::string& name : slots) {
    ++(nodes.empty() || nodes.back().name != name ? nodes.emplace_back(JobNode{name})
                                                  : nodes.back())
          .slots;
  }
  const std::string list = os::variable("SLURM_JOB_CPUS_PER_NODE").value_or("");
  const std::vector<std::string_view> cores = split(list, ',');
  for (size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].cores =
        parse_integer<uint32_t>(i < cores.size() ? cores[i] : "").value_or(nodes[i].slots);
  }
  count_gpus(nodes);
  return nodes;
}

Result<TaskShape> shape_of(const ParsedArguments& words, const std::vector<JobNode>& nodes) {
  TaskShape step;
  for (const Option& option : words.options) {
    if (is_one_of(option.name, kStepAndJobOptions)) {
      DROVER_CHECK(apply_resource_option(option, step).map_error([&](const Error& error) {
        return fail_at(option.place, error).value();
      }));
    } else if (is_one_of(option.name, "time dependency begin signal input") ||
               (option.name == "export" && uppercase(option.value) != "ALL")) {
      return unsupported(option.place + " on a step");
    } else if (!is_one_of(option.name, kStepOptions) && !is_gpu_option(option) &&
               !is_one_of(option.name, "chdir exclusive export quiet")) {
      warn(option.place + " has no effect on a step");
    }
  }
  const uint32_t node_count = step.nodes.value_or(
      static_cast<uint32_t>(step.hosts.empty() ? nodes.size() : step.hosts.size()));
  if (!step.tasks) {
    step.tasks = step.tasks_per_node ? node_count * *step.tasks_per_node
                                     : number_in("SLURM_NTASKS").value_or(node_count);
  }
  return step;
}

void describe_step(const std::vector<JobNode>& nodes, const std::vector<uint32_t>& tasks,
                   const TaskShape& step) {
  std::vector<std::string> names;
  std::vector<std::string> counts;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (tasks[i] > 0) {
      names.push_back(nodes[i].name);
      counts.push_back(std::to_string(tasks[i]));
    }
  }
  const auto set = [](std::initializer_list<const char*> variables, const std::string& text) {
    std::ranges::for_each(variables, [&](const char* name) { ::setenv(name, text.c_str(), 1); });
  };
  set({"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"}, std::to_string(step.tasks.value()));
  set({"SLURM_NNODES", "SLURM_STEP_NUM_NODES"}, std::to_string(names.size()));
  set({"SLURM_STEP_NODELIST"}, compress_hosts(names));
  set({"SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"}, join(counts, ","));
  if (step.cores_per_task) {
    set({"SLURM_CPUS_PER_TASK"}, std::to_string(*step.cores_per_task));
  }
}

/// Numbers the job's steps without a lock: each step appends a byte to the file, and its offset is
/// the step's number.
Result<std::string> next_step_number(const os::Path& counter) {
  DROVER_TRY(const os::Fd file, os::open(counter, O_WRONLY | O_CREAT | O_APPEND));
  DROVER_CHECK(os::write_all(file.get(), counter.native(), "."));
  return std::to_string(::lseek(file.get(), 0, SEEK_CUR) - 1);
}

/// Whether standard input is closed or /dev/null, as in a batch script. There is then nothing to
/// copy to the tasks.
bool is_input_empty() {
  struct stat input{};
  struct stat null{};
  return ::fstat(STDIN_FILENO, &input) != 0 ||
         (::stat("/dev/null", &null) == 0 && S_ISCHR(input.st_mode) &&
          input.st_rdev == null.st_rdev);
}

Result<int> run_step(const ParsedArguments& words) {
  DROVER_TRY(const std::vector<JobNode> nodes, own_nodes());
  DROVER_TRY(TaskShape step, shape_of(words, nodes));
  const uint32_t node_count =
      std::min(step.nodes.value_or(static_cast<uint32_t>(nodes.size())), step.tasks.value());
  DROVER_TRY(const bool has_own_gpus, read_gpu_options(words, node_count, step));
  std::vector<uint32_t> cores;
  std::ranges::transform(nodes, std::back_inserter(cores), &JobNode::cores);
  std::vector<uint32_t> usable;
  std::ranges::transform(nodes, std::back_inserter(usable), [&](const JobNode& node) {
    return usable_cores(step, node.cores, node.gpus);
  });
  const auto alone = lay_out(step, nodes, usable);
  if (!alone && lay_out(step, nodes, cores)) {
    return fail(Fault::unknown_resource,
                "Unable to create step: it needs more GPUs than the job has");
  }
  if (!alone) {
    return fail(
        Fault::invalid,
        "Unable to create step: More processors requested than permitted; the job has {} on {}",
        counted(std::reduce(cores.begin(), cores.end()), "core"), counted(nodes.size(), "node"));
  }
  const os::Path lock_file = os::Path(os::variable("DROVER_SCRATCH").value_or("")) / ".srun";
  DROVER_TRY(const StepAllocation allocation, words.has("overlap") || os::variable("SLURM_STEP_ID")
                                                  ? StepAllocation()
                                                  : StepAllocation::await(lock_file, step, nodes));
  const std::vector<uint32_t>& tasks = allocation.tasks.empty() ? *alone : allocation.tasks;
  DROVER_TRY(const std::string number, next_step_number(lock_file));
  ::setenv("SLURM_STEP_ID", number.c_str(), 1);
  ::setenv("SLURM_STEPID", number.c_str(), 1);
  describe_step(nodes, tasks, step);
  if (has_own_gpus) {
    assign_gpus(step, tasks, allocation);
  }

  DROVER_CHECK(check_choice(words.value("open-mode").value_or("append"), "append truncate"));
  const TaskSetup setup{words.value('o').value_or(""), words.value('e').value_or(""),
                        words.value("open-mode")
                            .value_or(os::variable("SLURM_OPEN_MODE").value_or(""))
                            .starts_with('a'),
                        words.has('l')};
  if (const auto folder = words.value('D'); folder && ::chdir(folder->c_str()) != 0) {
    return os::failure("enter", *folder);
  }
  DROVER_CHECK(prepare_files(setup));
  TaskLaunch launching{.arguments = task_command(setup, words.operands),
                       .directory = std::filesystem::current_path(),
                       .has_input = step.tasks == 1 || !is_input_empty()};
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (uint32_t local = 0; local < tasks[i]; ++local) {
      launching.tasks.push_back({static_cast<uint32_t>(launching.tasks.size()), nodes[i].name});
    }
  }
  int highest = 0;
  launching.on_end = [&](uint32_t task, int32_t code) {
    if (code != 0) {
      report(fmt::format("error: {}: task {}: Exited with exit code {}",
                         launching.tasks.at(task).node, task, code));
    }
    if (code != 0 && highest == 0 && words.value('K').value_or("0") != "0") {
      ::raise(SIGTERM);  // The launcher passes the signal on to the tasks.
    }
    highest = std::max(highest, code);
  };
  return launch(launching).map([&] { return highest; });
}

/// Submits an interactive job that runs srun again with the step's options, and attaches to it.
Result<int> run_as_job(const ParsedArguments& words) {
  std::vector<Option> options = {
      {.value = name_of_command(words.operands.front()), .name = "job-name"}};
  Arguments inner = {"{programs}/srun"};
  for (const Option& option : words.options) {
    if (is_one_of(option.name, kStepOptions) || is_one_of(option.name, kStepAndJobOptions)) {
      inner.push_back(literal_template(
          fmt::format("--{}{}{}", option.name, option.value.empty() ? "" : "=", option.value)));
    }
    if (!is_one_of(option.name, kStepOptions)) {
      options.push_back(option);
    }
  }
  inner.emplace_back("--");
  inner.resize(words.has("pty") ? 0 : inner.size());
  std::ranges::transform(words.operands, std::back_inserter(inner), literal_template);
  DROVER_TRY(const Submitter submitter, Submitter::here());
  Warnings warnings;
  DROVER_TRY(Draft draft, translate(script_of(""), options, submitter, warnings, {}));
  std::ranges::for_each(warnings, warn);
  // With --pty the program runs outside any step, where a signal for steps would miss it.
  if (draft.spec.warning && words.has("pty")) {
    draft.spec.warning->recipients = SignalTarget::handlers;
  }
  draft.script.reset();
  draft.spec.rerunnable = false;
  Command& command = draft.spec.command;
  command.login_shell.reset();
  command.arguments = std::move(inner);
  command.output = "/dev/null";
  command.is_interactive = command.fills_arguments = true;
  DROVER_TRY(Client client, connect_to_wait());
  DROVER_TRY(const JobId job, submit_draft(client, std::move(draft), submitter));
  return attach(client, job, [] {});
}

Result<int> srun(const Arguments& arguments) {
  if (!arguments.empty() && arguments.front() == kTaskFlag) {
    return run_task({arguments.begin() + 1, arguments.end()});
  }
  const std::vector<OptionSpec> option_specs = common_options_with(kSrunOptions);
  DROVER_TRY(const ParsedArguments words,
             parse_long_options(arguments, option_specs, Operands::last));
  if (words.operands.empty()) {
    return fail(Fault::invalid, "No command given to execute.");
  }
  if (words.value("mpi").value_or("none") != "none") {
    return fail(Fault::unsupported, "--mpi is not supported; start the program with mpirun");
  }
  return os::variable("DROVER_JOB_ID") ? run_step(words) : run_as_job(words);
}

}  // namespace

constexpr Program kSrun{"srun", kSrunHelp, srun};

}  // namespace drover::frontend::slurm
