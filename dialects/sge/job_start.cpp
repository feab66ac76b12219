#include "dialects/sge/job_start.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "client/submission/target_system.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"
#include "dialects/common/site_options.hpp"
#include "dialects/sge/options.hpp"

namespace drover::frontend::sge {
namespace {

constexpr auto kVariables = std::to_array<VariablePattern>({
    {"JOB_ID", "{job}"},
    {"JOB_NAME", "{name}"},
    {"REQUEST", "{name}"},
    {"REQNAME", "{name}"},
    {"QUEUE", "{queue}"},
    {"NSLOTS", "{slots}"},
    {"NHOSTS", "{nodes}"},
    {"NQUEUES", "{nodes}"},
    {"ENVIRONMENT", "BATCH"},
    {"TMP", "{scratch}"},
    // A job must not inherit these from the job that submits it.
    {"PE", ""},
    {"PE_HOSTFILE", ""},
    // Open MPI would look for qrsh if this were set too.
    {"ARC", ""},
});

std::string_view base_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string absolute_shell(std::string_view shell) {
  return shell.starts_with('/') ? std::string(shell) : fmt::format("/bin/{}", base_name_of(shell));
}

/// Grid Engine puts the job's scratch folder at the front of its path.
void add_path(const Submitter& submitter, Draft& draft) {
  std::string path(kPlainPath);
  path = draft.inherits_environment ? submitter.variable("PATH").value_or(path) : path;
  for (const Variable& variable : draft.added.variables) {
    path = variable.name == "PATH" ? variable.value : path;
  }
  set_variable(draft, "PATH", "{scratch}:" + literal_template(path));
}

void add_task_variables(const std::optional<TaskRange>& written, Draft& draft) {
  const std::optional<ArraySpec>& array = draft.spec.array;
  const std::vector<IndexRange> ranges = array ? array->indexes.ranges : std::vector<IndexRange>(1);
  // The caller may have replaced the array of -t with another.
  const bool is_as_written = written && written->array.indexes.ranges == ranges;
  const MemberIndex last = is_as_written ? written->last : ranges.back().last;
  const uint32_t step = is_as_written ? written->step : ranges.front().step;
  for (const auto& [name, pattern] : {std::pair<const char*, std::string>("ID", "{index}"),
                                      {"FIRST", std::to_string(ranges.front().first)},
                                      {"LAST", std::to_string(last)},
                                      {"STEPSIZE", std::to_string(step)}}) {
    set_variable(draft, fmt::format("SGE_TASK_{}", name), array ? pattern : "undefined");
  }
}

void add_parallel_environment(std::string_view name, Draft& draft) {
  set_variable(draft, "PE", literal_template(name));
  set_variable(draft, "PE_HOSTFILE", "{scratch}/pe_hostfile");
  // Without this, MPICH would look for qrsh.
  set_variable(draft, "HYDRA_RMK", "user");
  // Grid Engine's usual script for starting an MPI environment writes the second file.
  draft.spec.command.host_files = {{"pe_hostfile", "{node} {node_slots} {queue}@{node} UNDEFINED"},
                                   {"machines", "{node}", true}};
}

}  // namespace

Result<> choose_interpreter(const std::optional<std::string>& named, Draft& draft,
                            Warnings& warnings) {
  Command& command = draft.spec.command;
  const Shebang first = shebang_of(*draft.script);
  const bool has_flags = !first.flags.empty() && !is_one_of(first.flags, "-l --login");
  const std::string chosen(named.value_or("").starts_with(':') ? named->substr(1)
                                                               : named.value_or(""));
  if (chosen.find(':') != std::string::npos) {
    return unsupported("-S with a shell for one host");
  }
  if (!chosen.empty() && !is_shell(chosen)) {
    const std::string_view text = *draft.script;
    draft.script = std::make_shared<std::string>(
        fmt::format("#!{}{}\n{}", chosen.starts_with('/') ? "" : "/usr/bin/env ", chosen,
                    text.starts_with("#!") ? cut(text, '\n').second.value_or("") : text));
    return {};
  }
  // A site may have Grid Engine obey the #! line instead. A script that is not for a shell can
  // only come from such a site.
  if (!first.program.empty() && (!is_shell(first.program) || (chosen.empty() && has_flags))) {
    command.login_shell = chosen.empty() ? "" : absolute_shell(chosen);
    return {};
  }
  if (has_flags) {
    warnings.push_back(
        fmt::format("-S replaces the #! line, so {} there has no effect", quote(first.flags)));
  }
  // At most sites /bin/sh is bash, so a script for bash may well name it.
  const bool needs_bash = base_name_of(chosen) == "sh" && base_name_of(first.program) == "bash";
  const std::string& shell = chosen.empty() || needs_bash ? first.program : chosen;
  command.login_shell = shell.empty() ? "" : absolute_shell(shell);
  command.shell_reads_script = true;
  return {};
}

void add_job_variables(const ParsedArguments& given, const std::optional<TaskRange>& written,
                       const Submitter& submitter, Draft& draft) {
  const Command& command = draft.spec.command;
  add_login_variables(draft);
  add_variables(draft, kVariables);
  // Grid Engine sets TERM to nothing unless it is passed on.
  if (!draft.inherits_environment || !submitter.variable("TERM")) {
    draft.added.variables.insert(draft.added.variables.begin(), {"TERM", ""});
  }
  if (const std::string shell = given.value("S").value_or(""); shell.starts_with('/')) {
    set_variable(draft, "SHELL", literal_template(shell));
  }
  for (const char* name : {"HOME", "LOGNAME", "MAIL", "PATH", "SHELL", "TZ"}) {
    if (const auto value = submitter.variable(name)) {
      set_variable(draft, fmt::format("SGE_O_{}", name), literal_template(*value));
    }
  }
  if (const auto choice = submitter.variable(kQsubVariable)) {
    set_variable(draft, kQsubVariable, literal_template(*choice));
  }
  set_variable(draft, "SGE_O_HOST", literal_template(submitter.host));
  set_variable(draft, "SGE_O_WORKDIR", literal_template(submitter.directory.native()));
  set_variable(draft, "SGE_CWD_PATH", command.directory);
  set_variable(draft, "SGE_ACCOUNT", literal_template(given.value("A").value_or("sge")));
  set_variable(draft, "SGE_STDIN_PATH", command.input.empty() ? "/dev/null" : command.input);
  set_variable(draft, "SGE_STDOUT_PATH", command.output);
  set_variable(draft, "SGE_STDERR_PATH", command.error.value_or(command.output));
  add_task_variables(written, draft);
  if (is_for_windows(draft.spec)) {
    set_variable(draft, "RESTARTED", "{restarts:1}");
    return;
  }
  set_variable(draft, "RESTARTED", "{restarted}");
  set_variable(draft, "JOB_SCRIPT", "{script}");
  if (!submitter.is_guest) {
    add_path(submitter, draft);
  }
  if (const auto environment = given.value("pe")) {
    add_parallel_environment(cut(*environment, ' ').first, draft);
  }
}

}  // namespace drover::frontend::sge
