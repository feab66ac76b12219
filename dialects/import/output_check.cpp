#include "dialects/import/output_check.hpp"

#include <unistd.h>

#include <optional>
#include <string>
#include <tuple>

#include "client/connection/job_names.hpp"
#include "client/connection/local_host.hpp"
#include "client/submission/output_checks.hpp"
#include "core/model/job/placeholders.hpp"
#include "os/accounts.hpp"
#include "os/file_systems.hpp"
#include "os/process.hpp"

namespace drover::frontend::import {
namespace {

/// Whether this host sees the file's folder as the job will. The import runs on an admin host,
/// which may lack the users' folders, and must not take that for a missing right.
bool is_visible_here(const std::string& pattern, const Submitter& owner) {
  const os::Path folder =
      os::Path(fill_template(pattern, {.user = owner.account.name, .home = owner.account.home}))
          .parent_path();
  os::Path existing = folder;
  while (existing.has_relative_path() && !os::facts_of(existing, true)) {
    existing = existing.parent_path();
  }
  return is_this_host(owner.host) || existing == folder || os::is_on_network(existing);
}

Result<> check_visible_files(const Command& command, const Submitter& owner) {
  OutputChecker checker(owner);
  for (const std::string& pattern : {command.output, command.error.value_or(command.output)}) {
    Command one_file{.output = pattern};
    DROVER_CHECK(is_visible_here(pattern, owner) ? checker.check(one_file) : Result<>{});
  }
  return {};
}

}  // namespace

Result<> check_output_as_owner(const Command& command, const Submitter& owner) {
  const std::optional<os::Identity> identity =
      os::identity_to_assume(owner.account.name, false).value_or(std::nullopt);
  if (!identity) {
    // The caller's own job gets the usual check, and an owner with no account here cannot be
    // checked.
    return {};
  }
  local_host_settings();  // The owner may be unable to read the host's settings, so they are loaded
                          // first.
  DROVER_TRY(const os::Fd message, os::memory_file());
  const pid_t child = ::fork();
  DROVER_CHECK(child < 0 ? os::failure("start", "the check of its output") : Result<>{});
  if (child == 0) {
    ::setpgid(0, 0);  // If the check hangs, reap_within() kills it by its process group.
    const Result<> checked = os::become(*identity) ? check_visible_files(command, owner)
                                                   : os::failure("become", owner.account.name);
    std::ignore = os::write_all(message.get(), "", checked ? "" : checked.error().message);
    ::_exit(0);
  }
  if (os::reap_within(child, std::chrono::seconds(30)) != 0) {
    return fail(Fault::system, "the check of its output failed, or took more than 30s");
  }
  ::lseek(message.get(), 0, SEEK_SET);
  DROVER_TRY(const std::string refusal,
             os::read_all(message.get(), "the check of its output", mebibytes(1)));
  return refusal.empty() ? Result<>{} : fail(Fault::forbidden, "{}", refusal);
}

}  // namespace drover::frontend::import
