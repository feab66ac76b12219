#include "dialects/slurm/commands/steps/step_plan.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "client/streams/posix/interactive.hpp"
#include "client/streams/posix/terminals.hpp"
#include "client/text/terminal.hpp"
#include "core/base/host_ranges.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/slurm/container.hpp"
#include "dialects/slurm/multi_prog.hpp"
#include "dialects/slurm/propagation.hpp"
#include "dialects/slurm/variables.hpp"
#include "os/host.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr const char* kNowhere = "/dev/null";

/// Whether the pattern names another file for each task or node.
bool differs_by_task(const std::string& pattern) {
  const std::string bare = replace_all(pattern, "%%", "");
  for (size_t at = bare.find('%'); at != std::string::npos; at = bare.find('%', at + 1)) {
    if (const size_t letter = bare.find_first_not_of("0123456789", at + 1);
        letter != std::string::npos &&
        std::string_view("tnN").find(bare[letter]) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

Result<PmiChoice> parse_mpi(const std::optional<std::string>& type) {
  if (!type) {
    return PmiChoice::all;
  }
  if (*type == "pmix" || type->starts_with("pmix_v")) {
    return PmiChoice::pmix;
  }
  DROVER_CHECK(check_choice(*type, "none pmi2 pmix"));
  return *type == "none" ? PmiChoice::none : PmiChoice::pmi2;
}

std::vector<std::string> entries_of(const Variables& variables) {
  std::vector<std::string> entries;
  for (const auto& [name, text] : variables) {
    entries.push_back(std::string(name).append("=").append(text));
  }
  return entries;
}

}  // namespace

Result<StepPlan> StepPlan::read(const ParsedArguments& words, const StepSpec& step_spec,
                                const steps::JobDescription& job, const Variables& variables) {
  StepPlan plan;
  plan.words_ = &words;
  plan.step_spec_ = &step_spec;
  plan.job_ = &job;
  plan.variables_ = &variables;
  DROVER_TRY(plan.binding_, TaskBinding::read(words, step_spec));
  DROVER_CHECK(plan.read_program());
  DROVER_CHECK(plan.read_environment());
  DROVER_CHECK(plan.read_streams());
  return plan;
}

Result<> StepPlan::read_program() {
  const ParsedArguments& words = *words_;
  const uint32_t mask = os::exchange_umask(0);
  os::exchange_umask(mask);
  std::error_code gone;
  program_ = {.arguments = words.operands,
              .directory = std::filesystem::current_path(gone),
              .umask = mask,
              .notice_prefix = "slurmstepd: error: ",
              .pid_variable = "SLURM_TASK_PID",
              .gpus_variable = "SLURM_STEP_GPUS"};
  if (const auto folder = words.value('D')) {
    program_.directory = os::Path(program_.directory) / *folder;
  }
  const auto script = [&](const char* option) {
    const std::string path = words.value(option).value_or("none");
    return lowercase(path) == "none" ? "" : path;
  };
  for (const std::string_view name : words_of(kContainerOptions)) {
    if (const auto value = words.value(name)) {
      read_container_option(name, *value, program_.directory, program_.container);
    }
  }
  DROVER_CHECK(program_.container ? validate(*program_.container) : Result<>{});
  program_.task_prologue = script("task-prolog");
  program_.task_epilogue = script("task-epilog");
  DROVER_TRY(program_.pmi, parse_mpi(words.value("mpi")));
  DROVER_TRY(program_.limits, limits_to_propagate(words.value("propagate").value_or("")));
  if (words.has("multi-prog")) {
    const std::string& file = words.operands.front();
    DROVER_TRY(const std::string text, os::read_file(file, limits::kRequest));
    DROVER_TRY(programs_, parse_multi_prog(text, file, step_spec_->request.shape.tasks));
    for (Arguments& program : programs_) {
      program.insert(program.end(), words.operands.begin() + 1, words.operands.end());
    }
  }
  return {};
}

Result<> StepPlan::read_environment() {
  exported_ = *variables_;
  const auto option = std::ranges::find(words_->options, "export", &Option::name);
  if (option == words_->options.end()) {
    return {};
  }
  DROVER_TRY(const Submitter submitter, Submitter::here());
  Draft draft;
  Warnings warnings;
  DROVER_CHECK(export_variables(*option, submitter, draft, warnings));
  if (!draft.inherits_environment) {
    std::erase_if(exported_, [](const auto& entry) { return !entry.first.starts_with("SLURM"); });
  }
  for (const Variable& variable : draft.added.variables) {
    exported_[variable.name] =
        variable.is_template ? fill_template(variable.value, {}) : variable.value;
  }
  return {};
}

Result<> StepPlan::read_streams() {
  const ParsedArguments& words = *words_;
  const uint32_t tasks = step_spec_->request.shape.tasks;
  const std::string mode = lowercase(words.value("open-mode").value_or("t"));
  DROVER_CHECK(check_choice(mode, "append truncate a t"));
  program_.appends = mode.starts_with('a');
  patterns_ = {words.value('i').value_or(""), words.value('o').value_or(""),
               words.value('e').value_or(words.value('o').value_or(""))};
  for (std::string& pattern : patterns_) {
    pattern = is_one_of(lowercase(pattern), "all -") ? "" : pattern;
    pattern = lowercase(pattern) == "none" ? kNowhere : pattern;
    DROVER_CHECK(fill_pattern(pattern, {}));
  }
  if (words.has("pty") && frontend::has_terminal()) {
    program_.terminal = own_window();
    patterns_.fill("0");
  } else if (words.has('l')) {
    program_.label_width = static_cast<uint32_t>(std::to_string(tasks - 1).size());
  }
  program_.keeps_lines_whole =
      program_.label_width > 0 || (tasks > 1 && !words.has('u') && !program_.terminal);
  return {};
}

std::string StepPlan::job_id() const {
  return value_in(*variables_, "SLURM_JOB_ID")
      .value_or(std::to_string(value_of(job_->attempt.job.number)));
}

Result<std::string> StepPlan::fill_pattern(const std::string& pattern,
                                           const TaskPlace& place) const {
  if (pattern.find('%') == std::string::npos) {
    return pattern;
  }
  const auto variable = [&](const char* name, const std::string& otherwise) {
    return value_in(*variables_, name).value_or(otherwise);
  };
  std::map<char, std::string> meanings = {
      {'A', std::to_string(value_of(job_->attempt.job.number))},
      {'a', variable("SLURM_ARRAY_TASK_ID", variable("DROVER_ARRAY_INDEX", "4294967294"))},
      {'j', job_id()},
      {'J', fmt::format("{}.{}", job_id(), place.step)},
      {'s', std::to_string(place.step)},
      {'t', std::to_string(place.task)},
      {'n', std::to_string(place.node_index)},
      {'N', place.node},
      {'u', variable("SLURM_JOB_USER", variable("USER", ""))},
      {'x', replace_all(words_->value('J').value_or(
                            variable("SLURM_JOB_NAME", variable("DROVER_JOB_NAME", ""))),
                        "/", "_")}};
  for (auto& [letter, meaning] : meanings) {
    meaning = literal_template(meaning);
  }
  return percent_template(pattern, meanings, UnknownLetter::stays).map([](const std::string& path) {
    return fill_template(path, {});
  });
}

std::optional<uint32_t> StepPlan::only_task(const std::string& pattern) const {
  const auto task = parse_integer<uint32_t>(pattern);
  return task && *task < step_spec_->request.shape.tasks ? task : std::nullopt;
}

std::string StepPlan::own_file(int stream, uint32_t step) const {
  const std::string& pattern = patterns_.at(static_cast<size_t>(stream));
  const bool is_for_tasks =
      pattern.empty() || pattern == kNowhere || differs_by_task(pattern) || only_task(pattern);
  return is_for_tasks
             ? ""
             : (os::Path(program_.directory) / fill_pattern(pattern, {step}).value()).native();
}

std::string StepPlan::task_file(int stream, const TaskPlace& place) const {
  const std::string& pattern = patterns_.at(static_cast<size_t>(stream));
  if (differs_by_task(pattern)) {
    return os::Path(program_.directory) / fill_pattern(pattern, place).value();
  }
  const bool is_for_another = only_task(pattern).value_or(place.task) != place.task;
  return pattern == kNowhere || is_for_another || (stream == STDIN_FILENO && !has_input_) ? kNowhere
                                                                                          : "";
}

std::vector<uint32_t> StepPlan::distribute(const steps::StepGrant& grant) const {
  const auto& [method, plane_size, listed] = step_spec_->distribution;
  std::vector<uint32_t> node_of_task;
  node_of_task.reserve(listed.size());
  for (const uint32_t node : listed) {
    node_of_task.push_back(static_cast<uint32_t>(
        std::ranges::lower_bound(grant.nodes, node, {}, &steps::NodeGrant::node) -
        grant.nodes.begin()));
  }
  const uint32_t turn = is_one_of(method, "cyclic plane") ? plane_size : UINT32_MAX;
  std::vector<uint32_t> placed(grant.nodes.size());
  while (node_of_task.size() < step_spec_->request.shape.tasks) {
    for (uint32_t node = 0; node < grant.nodes.size(); ++node) {
      const uint32_t more = std::min(turn, grant.nodes[node].tasks - placed[node]);
      node_of_task.insert(node_of_task.end(), more, node);
      placed[node] += more;
    }
  }
  return node_of_task;
}

Variables StepPlan::step_variables(const steps::StepGrant& grant) const {
  const steps::StepShape& shape = step_spec_->request.shape;
  std::vector<std::string> names;
  std::vector<uint32_t> counts;
  for (const steps::NodeGrant& node : grant.nodes) {
    names.push_back(job_->nodes.at(node.node).node);
    counts.push_back(node.tasks);
  }
  Variables variables = exported_;
  const auto set = [&](std::string_view ends, const std::string& text) {
    std::ranges::for_each(split(ends, ' '), [&](std::string_view end) {
      variables["SLURM_" + std::string(end)] = text;
    });
  };
  const bool keeps_counts = words_->has('E');
  set("STEP_ID STEPID", std::to_string(grant.number));
  set(keeps_counts ? "STEP_NUM_TASKS" : "STEP_NUM_TASKS NTASKS NPROCS",
      std::to_string(shape.tasks));
  set(keeps_counts ? "STEP_NUM_NODES" : "STEP_NUM_NODES NNODES", std::to_string(names.size()));
  set(keeps_counts ? "STEP_TASKS_PER_NODE" : "STEP_TASKS_PER_NODE TASKS_PER_NODE",
      compress_counts(counts));
  set("STEP_NODELIST", compress_hosts(names));
  set("UMASK", fmt::format("{:04o}", program_.umask));
  const std::string usual_method = shape.tasks > names.size() ? "block" : "cyclic";
  if (const std::string& method = step_spec_->distribution.method;
      !method.empty() || !step_spec_->has_own_job) {
    set("DISTRIBUTION", method.empty() ? usual_method : method);
  }
  if (step_spec_->distribution.method == "plane") {
    set("DIST_PLANESIZE", std::to_string(shape.plane_size));
  }
  for (const auto& [option, end] :
       {std::pair("cpus-per-task", "CPUS_PER_TASK"), {"job-name", "JOB_NAME"}}) {
    if (const auto text = words_->value(option)) {
      set(end, *text);
    }
  }
  for (const auto& [option, end] : {std::pair("label", "LABELIO"), {"overcommit", "OVERCOMMIT"}}) {
    if (words_->has(option)) {
      set(end, "1");
    }
  }
  // A job that was not submitted with sbatch has none of Slurm's variables, and Open MPI needs
  // these.
  std::vector<std::string> all_names;
  std::ranges::transform(job_->nodes, std::back_inserter(all_names), &NodeShare::node);
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"}) {
    variables.try_emplace(name, job_id());
  }
  variables.try_emplace("SLURM_JOB_NAME", step_spec_->request.name);
  variables.try_emplace("SLURM_NODELIST", compress_hosts(all_names));
  variables.erase("SLURM_GPUS_ON_NODE");
  return variables;
}

steps::NodePlan StepPlan::plan_node(const steps::StepGrant& grant, uint32_t index,
                                    const std::vector<uint32_t>& tasks) const {
  const steps::NodeGrant& granted = grant.nodes[index];
  const NodeShare& share = job_->nodes.at(granted.node);
  const uint64_t gpus =
      step_spec_->chooses_gpus ? granted.gpus.size() : share.resources.others.of(kGpus);
  steps::NodePlan plan{
      .variables = {"SLURMD_NODENAME=" + share.node, "SLURM_TOPOLOGY_ADDR=" + share.node,
                    fmt::format("SLURM_NODEID={}", index),
                    fmt::format("SLURM_GTIDS={}", fmt::join(tasks, ",")),
                    fmt::format("SLURM_CPUS_ON_NODE={}", step_spec_->request.shape.is_exact
                                                             ? granted.cores.size()
                                                             : share.resources.cores)}};
  if (gpus > 0) {
    plan.variables.push_back(fmt::format("SLURM_GPUS_ON_NODE={}", gpus));
  }
  for (const uint32_t number : tasks) {
    const auto local = static_cast<uint32_t>(plan.tasks.size());
    const TaskPlace place{grant.number, number, index, share.node};
    steps::TaskPlan& task = plan.tasks.emplace_back(steps::TaskPlan{
        number,
        programs_.empty() ? Arguments{} : programs_[number],
        {fmt::format("SLURM_PROCID={}", number), fmt::format("SLURM_LOCALID={}", local)},
        task_file(STDIN_FILENO, place),
        task_file(STDOUT_FILENO, place),
        task_file(STDERR_FILENO, place)});
    binding_.apply(granted, share, local, task);
  }
  return plan;
}

steps::StepLaunch StepPlan::launch(const steps::StepGrant& grant) const {
  steps::StepLaunch launch{program_};
  launch.program.environment = entries_of(step_variables(grant));
  std::vector<std::vector<uint32_t>> tasks_by_node(grant.nodes.size());
  for (uint32_t task = 0; const uint32_t node : distribute(grant)) {
    tasks_by_node[node].push_back(task++);
  }
  for (uint32_t index = 0; index < grant.nodes.size(); ++index) {
    launch.nodes.push_back(plan_node(grant, index, tasks_by_node[index]));
  }
  return launch;
}

}  // namespace drover::frontend::slurm
