#include "client/submission/output_checks.hpp"

#include <cerrno>
#include <cstdint>
#include <system_error>
#include <unordered_map>

#include "client/connection/local_host.hpp"
#include "client/submission/draft.hpp"
#include "client/submission/local_files.hpp"
#include "core/base/text.hpp"
#include "core/model/job/output_plan.hpp"
#include "core/model/job/placeholders.hpp"
#include "os/file_systems.hpp"
#include "os/host.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

/// The path itself, or else the nearest folder above it that exists. It also stops at a folder that
/// this user cannot enter.
os::Path nearest_existing(os::Path path) {
  while (path != path.parent_path() && !os::facts_of(path, true) &&
         (errno == ENOENT || errno == ENOTDIR)) {
    path = path.parent_path();
  }
  return path;
}

/// `drover import` drafts jobs for other users, whose permissions this process cannot test. This
/// looks up an account, so call it only when a job is about to be refused.
bool is_for_other_user(const Submitter& submitter) {
  return submitter.account.name != cluster_user_name();
}

/// Whether the template names a different file for each job.
bool differs_by_job(const std::string& path) {
  return uses_placeholder(path, "job") || uses_placeholder(path, "id") ||
         uses_placeholder(path, "number");
}

/// Calls `visit` with the path and the rules of each of the job's output files, except devices.
template <class Visit>
void for_each_file(Command& command, Visit visit) {
  if (!command.output.starts_with("/dev/") || command.output.starts_with("/dev/shm/")) {
    visit(command.output, command.output_rules.output);
  }
  if (has_error_file(command) &&
      (!command.error->starts_with("/dev/") || command.error->starts_with("/dev/shm/"))) {
    visit(*command.error, command.output_rules.error);
  }
}

/// An id that grows from one submission to the next. It is the time, with random bits below it to
/// tell apart submissions of the same millisecond.
uint64_t new_submission_id() {
  constexpr unsigned kRandomBits = 20;
  return (static_cast<uint64_t>(os::now().time_since_epoch().count()) << kRandomBits) |
         (random_bits() >> (64U - kRandomBits));
}

/// Whether an attempt that fails half-way is likely to be followed by one that starts afresh.
bool expects_to_repeat(const JobSpec& spec) {
  return spec.retries > 0 || spec.retry_rules || spec.overrun == Overrun::requeue;
}

/// Whether the daemons on the submit host can write the submitter's files. They run as the owner of
/// their folder, and only root can act as other users.
bool takes_delivery(const Submitter& submitter) {
  const HostSettings& host = local_host_settings();
  if (!host.serves_others()) {
    return true;
  }
  if (submitter.token) {
    // This is the web daemon, which runs as the same user as the other daemons of its host. A token
    // from any other host comes from a login host, whose daemons run as root.
    return submitter.host != host.name || cluster_user_name() == "root" ||
           !is_for_other_user(submitter);
  }
  return !os::belongs_to_other_user(ClusterFolder::default_path()) || is_for_other_user(submitter);
}

}  // namespace

OutputChecker::OutputChecker(const Submitter& submitter)
    : submitter_(&submitter),
      may_inspect_(may_inspect_files()),
      takes_delivery_(takes_delivery(submitter)) {}

std::string OutputChecker::with_names(const std::string& pattern) const {
  const os::Account& account = submitter_->account;
  return pattern.find('{') == std::string::npos
             ? pattern
             : with_placeholder(with_placeholder(pattern, "home", account.home), "user",
                                account.name);
}

std::string OutputChecker::known_part(const std::string& pattern) const {
  const std::string path = with_names(pattern);
  const size_t open = path.find('{');
  return open == std::string::npos ? path : path.substr(0, path.rfind('/', open) + 1);
}

Result<> OutputChecker::check_writable(const std::string& pattern) {
  if (!may_inspect_ || accepted_.contains(pattern)) {
    return {};
  }
  const std::string path = known_part(pattern);
  // If a folder's name has a placeholder, its permissions cannot be known yet.
  const std::string named = with_names(pattern);
  if (named.find('/', named.find('{')) != std::string::npos || path.empty() ||
      os::is_writable(path)) {
    accepted_.insert(pattern);
    return {};
  }
  const bool is_missing = errno == ENOENT;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  if (is_missing && writable_folders_.contains(folder)) {
    return {};
  }
  const os::Path place = is_missing ? nearest_existing(path) : os::Path(path);
  if (os::is_writable(place)) {
    writable_folders_.insert(folder);
    return {};
  }
  const int error = errno;
  // A login host may mount a file system read-only, although the nodes can write to it.
  if ((error == EROFS && os::is_on_network(place)) || is_for_other_user(*submitter_)) {
    return {};
  }
  return fail(Fault::forbidden, "the job could not write to {}: {}{}; choose another path",
              quote(path), place == os::Path(path) ? "" : quote(place.native()) + ": ",
              std::generic_category().message(error));
}

Result<> OutputChecker::check(Command& command) {
  Result<> checked;
  bool needs_delivery = !command.stage_in.empty() || !command.stage_out.empty() ||
                        command.output_rules.keeps_only_failed ||
                        command.output_rules.spools_shared;
  for_each_file(command, [&](const std::string& pattern, StreamRules& rules) {
    checked = checked.and_then([&] { return check_writable(pattern); });
    needs_delivery = needs_delivery || command.shares_no_files;
    if (!takes_delivery_) {
      const std::string known = known_part(pattern);
      // With ".." taken out, the answer cannot show whether a folder on the way exists.
      const os::Path place =
          may_inspect_ ? os::Path(known) : os::Path(os::Path(known).lexically_normal());
      rules.needs_shared_path = !known.empty() && !os::is_on_network(nearest_existing(place));
    }
  });
  DROVER_CHECK(checked);
  if (needs_delivery && !takes_delivery_) {
    return fail(Fault::forbidden,
                "this job's files would have to be copied to or from this host, where Drover does "
                "not run as root and so cannot act as you; submit from a login host");
  }
  for (const Transfer& transfer : command.stage_out) {
    // Staging out replaces a file that exists, so only its folder has to be writable.
    const std::string& target = transfer.on_submit_host;
    const bool is_folder = is_folder_here(known_part(target)).value_or(false);
    DROVER_CHECK(check_writable(is_folder ? target : target.substr(0, target.rfind('/') + 1)));
  }
  return {};
}

bool OutputChecker::should_spool(const JobSpec& spec, const std::string& pattern) {
  if (!takes_delivery_) {
    return false;
  }
  // Lines cannot be taken out of a shared file again if their attempt is interrupted and repeated.
  if ((spec.rerunnable || expects_to_repeat(spec)) && !spec.command.appends) {
    return true;
  }
  const auto [known, is_new] = loses_appends_.try_emplace(pattern);
  if (is_new && local_host_settings().is_shared()) {
    // A file system that cannot be looked at may be NFS, and spooling is safe on every kind.
    known->second =
        !may_inspect_ || os::loses_concurrent_appends(nearest_existing(known_part(pattern)));
  }
  return known->second;
}

std::string OutputChecker::key_of(const JobSpec& spec, const std::string& pattern) {
  return paths_.real_file(
      pattern.find('{') == std::string::npos
          ? pattern
          : with_placeholder(with_names(pattern), "name", replace_all(spec.name, "/", "_")));
}

bool OutputChecker::has_only_own_files(Command& command) {
  bool are_own = true;
  for_each_file(command, [&](const std::string& pattern, StreamRules& /*rules*/) {
    are_own = are_own && differs_by_job(pattern);
  });
  return are_own;
}

void OutputChecker::mark_shared_files(std::vector<JobSpec>& jobs) {
  std::unordered_map<std::string, uint32_t> writers;
  std::vector<const uint32_t*> counts;  // The number of writers of each file, in visiting order.
  for (JobSpec& spec : jobs) {
    for_each_file(spec.command, [&](const std::string& pattern, const StreamRules& rules) {
      if (!differs_by_job(pattern) && !rules.differs_by_row) {
        counts.push_back(&++writers[key_of(spec, pattern)]);
      }
    });
  }
  auto next_count = counts.begin();
  std::optional<uint64_t> submission;
  for (JobSpec& spec : jobs) {
    OutputRules& all = spec.command.output_rules;
    for_each_file(spec.command, [&](const std::string& pattern, StreamRules& rules) {
      const uint32_t count = differs_by_job(pattern) || rules.differs_by_row ? 1 : **next_count++;
      rules.is_shared =
          count > 1 || (spec.array && !differs_by_member(pattern) && !rules.differs_by_row);
      if (!rules.is_shared) {
        // A file that is named after its job can hold only that job's earlier attempts, so each
        // attempt gets a new one even if the dialect appends.
        if (expects_to_repeat(spec) && differs_by_job(pattern)) {
          rules.appends = false;
        }
        return;
      }
      submission = submission ? submission : new_submission_id();
      all.submission = submission;
      all.spools_shared = all.spools_shared || should_spool(spec, pattern);
    });
  }
}

}  // namespace drover::frontend
