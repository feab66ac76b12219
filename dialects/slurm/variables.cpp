#include "dialects/slurm/variables.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/slurm/files.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr auto kVariables = std::to_array<VariablePattern>({
    {"ENVIRONMENT", "BATCH"},
    {"HOSTNAME", "{node}"},
    {"SLURMD_NODENAME", "{node}"},
    {"SLURM_CLUSTER_NAME", "{server}"},
    {"SLURM_CPUS_ON_NODE", "{cores}"},
    {"SLURM_GPUS_ON_NODE", "{gpus}"},
    {"SLURM_GTIDS", "0"},
    {"SLURM_JOB_CPUS_PER_NODE", "{core_runs}"},
    {"SLURM_JOB_END_TIME", "{end_time}"},
    {"SLURM_JOB_GPUS", "{gpu_ids}"},
    {"SLURM_JOB_NAME", "{name}"},
    {"SLURM_JOB_NODELIST", "{host_ranges}"},
    {"SLURM_JOB_NUM_NODES", "{nodes}"},
    {"SLURM_JOB_PARTITION", "{queue}"},
    {"SLURM_JOB_START_TIME", "{start_time}"},
    {"SLURM_JOB_USER", "{user}"},
    {"SLURM_LOCALID", "0"},
    {"SLURM_NNODES", "{nodes}"},
    {"SLURM_NODEID", "{node_index}"},
    {"SLURM_NODELIST", "{host_ranges}"},
    {"SLURM_NODE_ALIASES", "(null)"},
    {"SLURM_PRIO_PROCESS", "0"},
    {"SLURM_PROCID", "0"},
    {"SLURM_RESTART_COUNT", "{restarts}"},
    {"SLURM_TASKS_PER_NODE", "{slot_runs}"},
    {"SLURM_TOPOLOGY_ADDR", "{node}"},
    {"SLURM_TOPOLOGY_ADDR_PATTERN", "node"},
    // Without these, MPI libraries would look for Slurm's own daemons.
    {"OMPI_MCA_ras", "^slurm"},
    {"OMPI_MCA_ess", "^slurm"},
    {"HYDRA_RMK", "user"},
});

/// The options whose values a job sees under SLURM_ and the option's name in capitals.
constexpr std::string_view kEchoedOptions =
    "acctg-freq cpus-per-gpu gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task "
    "ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket threads-per-core tres-bind "
    "tres-per-task";

/// Whether a variable that starts with SLURM_ describes a job or a step, and is not the user's own.
bool describes_job_or_step(std::string_view name) {
  constexpr std::string_view kFirstWords =
      "ARRAY CLUSTER CPU CPUS DIST DISTRIBUTION GPU GPUS GTIDS HINT JOB JOBID LAUNCH LOCALID MEM "
      "NNODES NODE NODEID NODELIST NPROCS NTASKS OPEN OVERCOMMIT PRIO PROCID PTY RESTART SRUN STEP "
      "STEPID SUBMIT TASK TASKS THREADS TOPOLOGY TRES";
  return is_one_of(split(name, '_').at(1), kFirstWords);
}

/// Splits the list of --export at the commas outside quotes. Quotes around a whole item are
/// removed, and any others stay in the value, as under Slurm.
std::vector<std::string_view> exported_items(std::string_view list) {
  std::vector<std::string_view> items;
  std::optional<char> open_quote;
  size_t start = 0;
  for (size_t i = 0; i <= list.size(); ++i) {
    if (i == list.size() || (list[i] == ',' && !open_quote)) {
      const std::string_view item = list.substr(start, i - start);
      const bool is_quoted = item.size() > 1 && item.front() == item.back() &&
                             (item.front() == '"' || item.front() == '\'');
      items.push_back(is_quoted ? item.substr(1, item.size() - 2) : item);
      start = i + 1;
    } else if (list[i] == open_quote) {
      open_quote.reset();
    } else if (!open_quote && (list[i] == '"' || list[i] == '\'')) {
      open_quote = list[i];
    }
  }
  std::erase(items, "");
  return items;
}

void set_text(Draft& draft, std::string name, std::string_view text) {
  set_variable(draft, std::move(name), literal_template(text));
}

/// The variables that the job gets from the submitter whatever --export says. They go first, so
/// that all others replace them.
void add_inherited(Draft& draft, const Submitter& submitter) {
  std::vector<Variable> inherited;
  const bool is_in_job = submitter.variable("SLURM_JOB_ID").has_value();
  std::ranges::copy_if(submitter.environment.variables, std::back_inserter(inherited),
                       [&](const Variable& variable) {
                         return variable.name.starts_with("SLURM_") &&
                                !(is_in_job && describes_job_or_step(variable.name));
                       });
  if (draft.inherits_environment) {
    // Drover's commands come first, so that the job finds this srun even where Slurm is installed.
    const std::string path = submitter.variable("PATH").value_or(std::string(kPlainPath));
    inherited.push_back({"PATH", "{programs}:" + literal_template(path), true});
    inherited.push_back({"PWD", draft.spec.command.directory, true});
  }
  std::vector<Variable>& variables = draft.added.variables;
  variables.insert(variables.begin(), inherited.begin(), inherited.end());
}

void add_distribution(Draft& draft, const std::string& text) {
  const auto [method, plane] = cut(text, '=');
  set_text(draft, "SLURM_DISTRIBUTION", method);
  if (plane) {
    set_text(draft, "SLURM_DIST_PLANESIZE", *plane);
  }
}

/// The variables that repeat an option as it was given.
void echo_options(Draft& draft, const ParsedArguments& given, bool is_as_asked,
                  const Submitter& submitter) {
  for (const auto& [letter, text, place, name] : given.options) {
    if (is_one_of(name, kEchoedOptions) && is_as_asked) {
      set_text(draft, "SLURM_" + uppercase(replace_all(name, "-", "_")), text);
    } else if (is_one_of(name, "dependency licenses reservation") && !text.empty()) {
      set_text(draft, "SLURM_JOB_" + uppercase(name), text);
    } else if (name == "export" && uppercase(text) != "ALL" &&
               !submitter.variable("SLURM_EXPORT_ENV")) {
      set_text(draft, "SLURM_EXPORT_ENV", text);
    } else if (name == "open-mode") {
      set_text(draft, "SLURM_OPEN_MODE", draft.spec.command.appends ? "a" : "t");
    } else if (name == "overcommit") {
      set_text(draft, "SLURM_OVERCOMMIT", "1");
    } else if (name == "distribution") {
      add_distribution(draft, lowercase(text));
    }
  }
  if (hints_at_one_thread(given)) {
    set_text(draft, "SLURM_THREADS_PER_CORE", "1");
  }
  if (given.value("hint") == "multithread" && !given.has("ntasks-per-core")) {
    set_text(draft, "SLURM_NTASKS_PER_CORE", "65535");  // Slurm's number for no limit.
  }
  if (const auto hint = given.value("hint");
      hint && (hints_at_one_thread(given) || hint == "multithread")) {
    set_text(draft, "SLURM_HINT", *hint);
  }
}

/// The variables that quote the job's request, and so follow its alterations.
void bind_request(Draft& draft, const ParsedArguments& given, const TaskShape& shape,
                  bool is_as_asked) {
  using enum RequestField;
  bind_variable(draft, "SLURM_JOB_ACCOUNT", account);
  bind_variable(draft, "SLURM_JOB_QOS", qos);
  if (shape.cores_per_task) {
    // The request does not show the number where a node has more or fewer cores than its tasks
    // need.
    const std::string asked = std::to_string(*shape.cores_per_task);
    is_as_asked&& draft.spec.text_of(cores_per_slot) != asked
        ? set_text(draft, "SLURM_CPUS_PER_TASK", asked)
        : bind_variable(draft, "SLURM_CPUS_PER_TASK", cores_per_slot);
  }
  if (is_as_asked && given.value("ntasks-per-node") == draft.spec.text_of(slots_per_node)) {
    bind_variable(draft, "SLURM_NTASKS_PER_NODE", slots_per_node);
  }
  if (given.has("gpus-per-task") &&
      (!is_as_asked || given.value("gpus-per-task") == draft.spec.text_of(gpus_per_slot))) {
    bind_variable(draft, "SLURM_GPUS_PER_TASK", gpus_per_slot);
  }
  // Tasks that may go on any node have no amount for each node to show.
  const std::vector<Chunk>& chunks = draft.spec.resources.chunks;
  if (shape.memory_per_core) {
    bind_variable(draft, "SLURM_MEM_PER_CPU", megabytes_per_core);
  } else if (shape.memory_per_gpu) {
    set_text(draft, "SLURM_MEM_PER_GPU",
             std::to_string(shape.memory_per_gpu->count / mebibytes(1).count));
  } else if (chunks.empty() || !chunks.front().may_share_node) {
    bind_variable(draft, "SLURM_MEM_PER_NODE", megabytes_per_node);
  }
}

void describe_array(Draft& draft) {
  const std::vector<IndexRange>& ranges = draft.spec.array.value().indexes.ranges;
  set_variable(draft, "SLURM_ARRAY_JOB_ID", "{job}");
  set_variable(draft, "SLURM_ARRAY_TASK_ID", "{index}");
  set_text(draft, "SLURM_ARRAY_TASK_COUNT", std::to_string(draft.spec.size()));
  set_text(draft, "SLURM_ARRAY_TASK_MIN", std::to_string(ranges.front().first));
  set_text(draft, "SLURM_ARRAY_TASK_MAX", std::to_string(ranges.back().last));
  set_text(draft, "SLURM_ARRAY_TASK_STEP",
           std::to_string(ranges.size() == 1 ? ranges.front().step : 1));
}

}  // namespace

Result<> export_variables(const Option& option, const Submitter& submitter, Draft& draft,
                          Warnings& warnings) {
  const std::vector<std::string_view> items = exported_items(option.value);
  const auto is_all = [](std::string_view item) { return uppercase(item) == "ALL"; };
  const auto all = std::ranges::find_if(items.rbegin(), items.rend(), is_all).base();
  draft.inherits_environment = all != items.begin();
  // Slurm starts such a job from the variables of a login shell.
  if (!draft.inherits_environment && uppercase(option.value) != "NIL") {
    draft.spec.command.login_shell = "";
  }
  for (auto item = items.begin(); item != items.end(); ++item) {
    const auto [name, text] = cut(*item, '=');
    // An ALL replaces what stands before it.
    if (!is_one_of(uppercase(*item), "ALL NONE NIL") &&
        (item >= all || !submitter.variable(name))) {
      DROVER_CHECK(pass_variable(std::string(name), std::optional<std::string>(text), option.place,
                                 submitter, draft, warnings));
    }
  }
  return {};
}

Result<> export_file(const Option& option, const Submitter& submitter, Draft& draft,
                     Warnings& warnings) {
  const bool is_descriptor = parse_integer<uint16_t>(option.value) >= 3;
  DROVER_TRY(const std::string text,
             read_named_file((is_descriptor ? "/dev/fd/" : "") + option.value, submitter));
  draft.inherits_environment = false;
  for (const std::string_view setting : split(text, '\0')) {
    if (const auto [name, given] = cut(setting, '='); given) {
      DROVER_CHECK(pass_variable(std::string(name), std::string(*given), option.place, submitter,
                                 draft, warnings));
    }
  }
  return {};
}

void add_job_variables(Draft& draft, const ParsedArguments& given, const TaskShape& shape,
                       bool is_as_asked, const Submitter& submitter) {
  if (!draft.inherits_environment) {
    // The variables that the user named win over those of a login.
    std::vector<Variable> named = std::exchange(draft.added.variables, {});
    add_login_variables(draft);
    std::ranges::move(named, std::back_inserter(draft.added.variables));
  }
  add_inherited(draft, submitter);
  add_variables(draft, kVariables);
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"}) {
    set_variable(draft, name, draft.spec.array ? "{number}" : "{job}");
  }
  if (shape.counts_tasks()) {
    // With --ntasks-per-node too, the job may have room for more tasks than it has.
    const auto asked = parse_integer<uint32_t>(given.value("ntasks").value_or(""));
    const std::string tasks =
        is_as_asked && asked && asked != shape.tasks ? std::to_string(*asked) : "{slots}";
    set_variable(draft, "SLURM_NTASKS", tasks);
    set_variable(draft, "SLURM_NPROCS", tasks);
  }
  set_text(draft, "SLURM_TASK_PID", "");  // The node fills it in once the process exists.
  set_text(draft, "SLURM_SUBMIT_DIR", submitter.directory.native());
  set_text(draft, "SLURM_SUBMIT_HOST", submitter.host);
  set_text(draft, "SLURM_JOB_UID", std::to_string(os::own_ids().first));
  set_text(draft, "SLURM_JOB_GID", std::to_string(os::own_ids().second));
  echo_options(draft, given, is_as_asked, submitter);
  bind_request(draft, given, shape, is_as_asked);
  if (draft.spec.array) {
    describe_array(draft);
  }
}

}  // namespace drover::frontend::slurm
