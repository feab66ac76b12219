#include "dialects/condor/job/job_environment.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "client/submission/target_system.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/job/job_variables.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/condor/classad/functions.hpp"
#include "dialects/condor/language/arguments.hpp"

namespace drover::frontend::condor {
namespace {

/// HTCondor sets these to the job's cores. Without them, libraries would start a thread for every
/// core of the node.
constexpr std::string_view kThreadVariables =
    "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS "
    "OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS "
    "TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS";

/// Passes on the variables that fit a list such as "PY*, !PYTHONHOME".
void pass_matching(const std::string& list, const Submitter& submitter, Draft& draft) {
  const std::vector<std::string> patterns = items_of(replace_all(list, ";", " "));
  const bool only_excludes =
      std::ranges::all_of(patterns, [](const auto& one) { return one.starts_with('!'); });
  for (const Variable& variable : submitter.environment.variables) {
    const auto fits = [&](bool excludes) {
      return std::ranges::any_of(patterns, [&](std::string_view one) {
        return one.starts_with('!') == excludes &&
               fits_pattern(variable.name, one.substr(excludes ? 1 : 0));
      });
    };
    if ((only_excludes || fits(false)) && !fits(true) && !is_own_variable(variable.name)) {
      draft.added.variables.push_back(variable);
    }
  }
}

Result<> read_inherited(JobCommands& commands, Draft& draft) {
  const Submitter& submitter = commands.submitter();
  DROVER_TRY(const std::string list, commands.text("getenv"));
  const Result<bool> is_all = commands.flag("getenv", false);
  draft.inherits_environment = is_all.value_or(false);
  if (!draft.inherits_environment) {
    add_login_variables(draft);
  }
  if (!is_all) {
    pass_matching(list, submitter, draft);
  }
  return {};
}

Result<> read_settings(JobCommands& commands, Draft& draft) {
  DROVER_TRY(const std::string list, commands.pattern("environment").map(template_of));
  const std::vector<std::string_view> old_style = split(list, list.starts_with('|') ? '|' : ';');
  DROVER_TRY(const Arguments settings, list.starts_with('"')
                                           ? split_arguments(list)
                                           : Arguments(old_style.begin(), old_style.end()));
  for (const std::string& setting : settings) {
    const auto [name, value] = cut(setting, '=');
    if (!value && !trim(name).empty()) {
      return fail(Fault::invalid, "{} is not NAME=value", quote(setting));
    }
    if (value) {
      DROVER_CHECK(check_may_set(trim(name)));
      draft.added.variables.push_back({std::string(trim(name)), std::string(*value), true});
    }
  }
  return {};
}

/// Like HTCondor, it sets the variables for threads only up to the first that the job has itself.
/// So a job's own OMP_NUM_THREADS is not capped by OMP_THREAD_LIMIT.
void add_defaults(const Submitter& submitter, Draft& draft) {
  const auto is_set = [&](std::string_view name) {
    return std::ranges::count(draft.added.variables, name, &Variable::name) > 0 ||
           (draft.inherits_environment && submitter.variable(name));
  };
  for (const std::string_view name : words_of(kThreadVariables)) {
    if (is_set(name)) {
      break;
    }
    set_variable(draft, std::string(name), "{cores}");
  }
  for (const char* name : {"APPTAINER_CACHEDIR", "SINGULARITY_CACHEDIR"}) {
    if (!is_set(name)) {
      set_variable(draft, name, std::string(kScratchFolder));
    }
  }
}

/// Writes the job's attributes that are known at submission, for scripts that read $_CONDOR_JOB_AD.
Result<> describe_job(JobCommands& commands, Draft& draft) {
  const ResourceRequest& request = draft.spec.resources;
  const uint64_t megabytes = request.total(kMemory).value_or(0) / kMebibyte.count;
  DROVER_TRY(const std::string cluster, commands.pattern("clusterid"));
  DROVER_TRY(const std::string process, commands.pattern("procid"));
  std::string job =
      fmt::format("ClusterId = {}\nProcId = {}\nOwner = \"{{user}}\"\nRequestCpus = {{cores}}",
                  template_of(cluster), template_of(process));
  std::string machine = "Machine = \"{node}\"\nCpus = {cores}";
  if (megabytes > 0) {
    job += fmt::format("\nRequestMemory = {}", megabytes);
    machine += fmt::format("\nMemory = {}", megabytes);
  }
  const Macros& macros = commands.macros();
  for (auto one = macros.lower_bound("my."); one != macros.end() && one->first.starts_with("my.");
       ++one) {
    DROVER_TRY(const std::string value, commands.pattern(one->first));
    job += value.empty() ? "" : fmt::format("\n{} = {}", one->second.attribute, template_of(value));
  }
  draft.spec.command.host_files = {{".job.ad", job}, {".machine.ad", machine}};
  set_variable(draft, "_CONDOR_JOB_AD", "{scratch}/.job.ad");
  set_variable(draft, "_CONDOR_MACHINE_AD", "{scratch}/.machine.ad");
  return {};
}

Result<> read_process_limits(JobCommands& commands, Command& command) {
  constexpr uint32_t kUsualMask = 022;
  DROVER_TRY(const auto core, commands.integer("core_size"));
  DROVER_TRY(const auto stack, commands.integer("stack_size"));
  command.limits = {
      {"core", core.value_or(0) < 0 ? std::nullopt : std::optional<uint64_t>(core.value_or(0))},
      {"stack", stack > 0 ? std::optional<uint64_t>(*stack) : std::nullopt}};
  command.umask = kUsualMask;
  return {};
}

}  // namespace

Result<> read_environment(JobCommands& commands, Draft& draft) {
  // What was set for the job's program, such as the path of its proxy, overrides the rest.
  const std::vector<Variable> of_program = std::exchange(draft.added.variables, {});
  DROVER_CHECK(read_inherited(commands, draft));
  DROVER_CHECK(read_settings(commands, draft));
  add_defaults(commands.submitter(), draft);
  draft.added.variables.insert(draft.added.variables.end(), of_program.begin(), of_program.end());
  for (const char* name : {"_CONDOR_SCRATCH_DIR", "TEMP", "TMP"}) {
    set_variable(draft, name, std::string(kScratchFolder));
  }
  set_variable(draft, "_CONDOR_JOB_IWD", draft.spec.command.directory);
  set_variable(draft, "_CONDOR_SLOT", "slot1");
  set_variable(draft, "BATCH_SYSTEM", "HTCondor");
  if (is_for_windows(draft.spec)) {
    return {};
  }
  DROVER_CHECK(read_process_limits(commands, draft.spec.command));
  return describe_job(commands, draft);
}

}  // namespace drover::frontend::condor
