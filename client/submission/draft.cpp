#include "client/submission/draft.hpp"

#include <algorithm>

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
  return {source, is_folder ? target / source.filename() : target};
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
