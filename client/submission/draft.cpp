#include "client/submission/draft.hpp"

#include <algorithm>
#include <cmath>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/submission/local_files.hpp"
#include "client/submission/target_system.hpp"
#include "core/base/text.hpp"
#include "core/model/job/job_variables.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/job/staging.hpp"
#include "os/process.hpp"

namespace drover::frontend {

namespace fs = std::filesystem;

Result<Submitter> Submitter::here() {
  Submitter submitter{.account = os::own_account(),
                      .host = os::host_name(),
                      .now = os::now(),
                      .may_ask_server = true,
                      .is_guest = os::kIsWindows || local_host_settings().user};
  submitter.account.name = cluster_user_name();
  std::error_code error;
  submitter.directory = fs::current_path(error);
  if (error) {
    return os::failure("find", "the current directory", error.value());
  }
  // Prefer the shell's name for the folder. It keeps symbolic links, and the nodes may know the
  // folder only by such a link.
  if (const os::Path shells = os::variable("PWD").value_or("");
      shells.is_absolute() && fs::equivalent(shells, submitter.directory, error)) {
    submitter.directory = shells;
  }
  submitter.umask = os::exchange_umask(0);
  os::exchange_umask(submitter.umask);
  for (const std::string& entry : os::own_environment()) {
    if (const auto [name, value] = cut(entry, '='); value && !name.empty()) {
      // DROVER_DIR is made absolute, so that the job's own commands reach this cluster even if the
      // job starts in another folder.
      const bool is_folder = name == "DROVER_DIR" && !value->empty();
      submitter.environment.variables.push_back(
          {std::string(name),
           is_folder ? (submitter.directory / *value).native() : std::string(*value)});
    }
  }
  return submitter;
}

Result<Client> Submitter::connect() const {
  return token ? frontend::connect(std::chrono::minutes(1), token) : frontend::connect();
}

std::optional<std::string> Submitter::variable(std::string_view name) const {
  const auto found = std::ranges::find(environment.variables, name, &Variable::name);
  return found == environment.variables.end() ? std::nullopt : std::optional(found->value);
}

Result<std::string> Submitter::existing_folder(const os::Path& path) const {
  if (is_windows_path(path.native()) || (is_guest && path.native().starts_with('/'))) {
    return literal_template(path.native());
  }
  const os::Path absolute = directory / path;
  if (!is_folder_here(absolute).value_or(true)) {
    return fail(Fault::system, "the directory {} does not exist; create it first",
                quote(absolute.native()));
  }
  return literal_template(absolute.native());
}

Transfer staged_out(const os::Path& source, const os::Path& target, const Submitter& submitter) {
  if (has_wildcard(source.native())) {
    return {source, target.has_filename() ? target : target.parent_path()};
  }
  // Only {home} is known yet. A path with any other placeholder is not found to be a folder.
  const std::string as_of_now =
      target.native().starts_with("{home}")
          ? submitter.account.home + target.native().substr(std::size("{home}") - 1)
          : target.native();
  const bool is_folder = !target.has_filename() || is_folder_here(as_of_now).value_or(false);
  return {source, is_folder ? target / last_part_of(source) : target};
}

os::Path last_part_of(const os::Path& path) {
  const std::string name = os::Path(path.filename()).native();
  return columns_in(name).empty() ? name : replace_all(replace_all(name, "{=", "{^"), "{@", "{^");
}

namespace {

Result<> apply_limits_of_array(const LateOptions& late, std::optional<ArraySpec>& array) {
  if (!array) {
    return late.max_running || late.max_failures || late.max_failed_part
               ? fail(Fault::conflict,
                      "--max-running and --max-failures count an array's members; give --each or "
                      "--array too")
               : Result<>{};
  }
  array->max_running = late.max_running ? late.max_running : array->max_running;
  array->max_failures = late.max_failures ? late.max_failures : array->max_failures;
  if (late.max_failed_part) {
    array->max_failures =
        static_cast<uint32_t>(std::ceil(*late.max_failed_part * array->indexes.size()));
  }
  return {};
}

Result<> apply_retry_defaults(const LateOptions& late, JobSpec& spec) {
  constexpr uint32_t kUsualRetries = 3;
  constexpr Duration kUsualDelay = std::chrono::seconds(10);
  if (late.has_retry_on) {
    spec.retries = late.has_retries || spec.retries > 0 ? spec.retries : kUsualRetries;
    Duration& delay = spec.retry_rules.value().delay;
    delay = late.has_retry_delay ? delay : kUsualDelay;
  }
  if (spec.retries == 0 && (late.has_retry_delay || late.has_retry_on)) {
    return fail(Fault::conflict,
                "--retry-on and --retry-delay are about retries; give --retries a number above 0");
  }
  return {};
}

}  // namespace

Result<> apply_late_options(Draft& draft) {
  const LateOptions& late = draft.late;
  Command& command = draft.spec.command;
  DROVER_CHECK(apply_limits_of_array(late, draft.spec.array));
  DROVER_CHECK(apply_retry_defaults(late, draft.spec));
  if (late.stages_out_on_success && command.stage_out.empty()) {
    return fail(Fault::conflict,
                "--stage-out-on is about files that are staged out; give --stage-out too");
  }
  for (Transfer& transfer : command.stage_out) {
    transfer.needs_success = transfer.needs_success || late.stages_out_on_success;
  }
  command.output_rules.spools_shared = command.output_rules.spools_shared || late.has_output_log;
  return {};
}

Result<> check_may_set(std::string_view variable) {
  if (is_own_variable(variable)) {
    return fail(Fault::conflict,
                "Drover sets {} for each job; use another name, or change it inside the job",
                variable);
  }
  return {};
}

void give_plain_environment(Draft& draft) {
  std::vector<Variable>& variables = draft.added.variables;
  variables.insert(
      variables.begin(),
      {{"HOME", "{home}", true}, {"USER", "{user}", true}, {"PATH", std::string(kPlainPath)}});
}

}  // namespace drover::frontend
