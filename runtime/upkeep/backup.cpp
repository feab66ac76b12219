// A backup is a folder laid out like the server's own, so a plain copy of that folder is a backup
// too.

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <algorithm>
#include <regex>

#include "config/host_settings.hpp"
#include "config/toml_reader.hpp"
#include "core/base/text.hpp"
#include "os/append_once.hpp"
#include "os/calendar.hpp"
#include "os/host.hpp"
#include "runtime/replication/shared_files.hpp"
#include "runtime/upkeep/commands.hpp"
#include "runtime/upkeep/single_server.hpp"
#include "runtime/upkeep/store_files.hpp"
#include "storage/inspection.hpp"
#include "storage/restoration.hpp"
#include "transport/curve_keys.hpp"

namespace drover::upkeep {
namespace {

namespace fs = std::filesystem;

constexpr std::array kBesideTheStore = {"keys", "drover.toml", "host.toml", "hook.lua"};
constexpr std::string_view kLabel = "backup.toml";
constexpr std::string_view kSavedLogs = "accounting-logs";

std::string contents_of(const StoreSummary& found) {
  return counted(found.live_jobs, "live job") + " and " + counted(found.ended_jobs, "ended job");
}

/// When the backup was taken. A plain copy of the server's folder has no label, so the time of its
/// last commit is used.
Result<Time> time_of(const os::Path& backup) {
  using std::chrono::seconds;
  if (struct stat facts{}; !fs::exists(backup / kLabel)) {
    ::stat((backup / "store/SYNCED").c_str(), &facts);
    return Time(seconds(facts.st_mtime));
  }
  DROVER_TRY(const std::string text, os::read_file(backup / kLabel, kibibytes(4)));
  DROVER_TRY(TomlReader label, TomlReader::parse(text, backup / kLabel));
  const Time taken(seconds(label.integer("taken", 0, UINT32_MAX).value_or(0)));
  label.ignore_other_keys();
  return label.finish().map([&] { return taken; });
}

/// Takes the cluster's counters and its users' records from the store that is being replaced, as
/// far as that can still be read.
void read_replaced(const os::Path& store, const WorkFolder& work, RestoreOrder& order) try {
  if (!fs::exists(store) || !copy_durably(store, work / "replaced")) {
    return;
  }
  if (const Result<Store> old = Store::open_damaged(work / "replaced")) {
    const Reader reader(old->latest());
    order.replaced = reader.meta();
    order.users = reader.users();
  }
} catch (const StoreDamaged&) {
  order.users.clear();
}

/// Drops the backup's join tokens and marks its hosts for review, since any of them may have been
/// revoked after it was made. The server's own host stays trusted.
Result<> distrust_keys(const os::Path& copy) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(copy));
  DROVER_TRY(const ConnectionKeys own, load_connection_keys(folder, Port::door));
  DROVER_TRY(KeyList keys, load_key_list(folder));
  keys.invitations.clear();
  for (HostKeys& host : keys.hosts) {
    host.awaits_review = host.door_key != own.own.public_key;
  }
  return save_key_list(folder, keys);
}

/// Drops the join tokens in the server's folder too, since its keys may have been copied there from
/// the backup by hand.
Result<> end_join_tokens(const ClusterFolder& folder) {
  if (!fs::exists(key_list_file(folder))) {
    return {};
  }
  DROVER_TRY(KeyList keys, load_key_list(folder));
  return std::exchange(keys.invitations, {}).empty() ? Result<>{} : save_key_list(folder, keys);
}

/// Restores the keys and settings that the folder lacks. Any that it has are newer than the
/// backup's, and are kept.
Result<> bring_back_files(const os::Path& backup, const ClusterFolder& folder,
                          const WorkFolder& work) {
  DROVER_CHECK(end_join_tokens(folder));
  for (const std::string name : kBesideTheStore) {
    if (fs::exists(backup / name) && !fs::exists(folder.path() / name)) {
      DROVER_CHECK(copy_durably(backup / name, work / name));
      DROVER_CHECK(name == "keys" ? distrust_keys(work / "") : Result<>{});
      fs::rename(work / name, folder.path() / name);
      fmt::print("Brought back {}{}.\n", name,
                 name == "keys" ? ": join tokens have ended, and hosts that joined since must join "
                                  "again. The others count "
                                  "once 'drover review' is accepted on this host"
                                : "");
    }
  }
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  if (host.is_shared()) {  // Users must reach the door, and read the names in host.toml.
    using enum fs::perms;
    fs::permissions(folder.path(), group_read | group_exec | others_read | others_exec,
                    fs::perm_options::add);
    fs::permissions(folder.host_config(), group_read | others_read, fs::perm_options::add);
  }
  return {};
}

/// The `accounting` setting, given the overrides in that store.
Result<std::optional<std::string>> accounting_of(const ClusterFolder& folder,
                                                 const os::Path& store) {
  DROVER_TRY(const Store opened, Store::open(store, Store::Access::read_only));
  return replication::accounting_setting(folder, opened.latest());
}

/// They are copied after the store, so they have every record that the store no longer has.
Result<> save_accounting(const ClusterFolder& folder, const os::Path& draft) {
  DROVER_TRY(const auto setting, accounting_of(folder, draft / "store"));
  const os::Path progress = folder.path() / replication::kScribeFile;
  DROVER_CHECK(fs::exists(progress) ? copy_durably(progress, draft / replication::kScribeFile)
                                    : Result<>{});
  for (const os::Path& log : replication::accounting_logs(folder, setting)) {
    DROVER_CHECK(os::make_private_folder(draft / kSavedLogs));
    DROVER_CHECK(copy_durably(log, draft / kSavedLogs / log.filename()));
  }
  return fs::exists(draft / kSavedLogs) ? os::sync_folder(draft / kSavedLogs) : Result<>{};
}

/// Puts back the logs that are missing. Those that are there are newer, and are kept.
Result<> bring_back_accounting(const os::Path& backup, const ClusterFolder& folder,
                               const os::Path& store) {
  constexpr Bytes kLargestLog = mebibytes(16'384);
  if (const os::Path progress = folder.path() / replication::kScribeFile;
      fs::exists(backup / replication::kScribeFile) && !fs::exists(progress)) {
    DROVER_CHECK(copy_durably(backup / replication::kScribeFile, progress));
  }
  if (!fs::exists(backup / kSavedLogs)) {
    return {};
  }
  DROVER_TRY(const auto setting, accounting_of(folder, store));
  uint64_t restored = 0;
  for (const fs::directory_entry& log : fs::directory_iterator(backup / kSavedLogs)) {
    const os::Path target = folder.path() / setting.value_or("") / log.path().filename();
    if (setting && !fs::exists(target)) {
      DROVER_TRY(const std::string text, os::read_file(log, kLargestLog));
      DROVER_CHECK(os::append_once(target, 0, text));
      ++restored;
    }
  }
  if (restored > 0) {
    fmt::print("Brought back {}.\n", counted(restored, "accounting log"));
  }
  return {};
}

}  // namespace

Result<> backup(const os::Path& to) {
  DROVER_TRY(const ClusterFolder folder, own_server_folder());
  os::Path target = fs::absolute(to).lexically_normal();
  target = target.has_filename() ? target : target.parent_path();
  if (std::error_code ignored; fs::exists(fs::symlink_status(target, ignored))) {
    return fail(Fault::conflict, "{} exists already; name a new folder, as in {}",
                quote(to.native()), quote((to / "drover-$(date +%F)").native()));
  }
  if ((fs::weakly_canonical(target) / "")
          .native()
          .starts_with((fs::canonical(folder.store()) / "").native())) {
    return fail(Fault::invalid,
                "{} is inside the store; name a folder elsewhere, best on another disk",
                quote(to.native()));
  }
  DROVER_TRY(const WorkFolder work, WorkFolder::create(target.parent_path()));
  const os::Path draft = work / "backup";
  const Time taken = os::now();
  DROVER_CHECK(os::make_private_folder(draft));
  DROVER_CHECK(copy_store(folder, draft / "store"));
  for (const char* name : kBesideTheStore) {
    DROVER_CHECK(fs::exists(folder.path() / name) ? copy_durably(folder.path() / name, draft / name)
                                                  : Result<>{});
  }
  DROVER_TRY(const StoreSummary found, inspect(draft / "store").map_error([](const Error& damage) {
    return fail_at("no backup was made", damage).value();
  }));
  DROVER_CHECK(save_accounting(folder, draft));
  DROVER_CHECK(
      os::replace_file(draft / kLabel, fmt::format("taken = {}\nrelease = \"" DROVER_VERSION "\"\n",
                                                   whole_seconds(taken.time_since_epoch()))));
  fs::rename(draft, target);
  DROVER_CHECK(os::sync_folder(target.parent_path()));
  fmt::print("Saved {} in {}. It has the cluster's keys, so keep it private.\n", contents_of(found),
             printable(target.native()));
  return {};
}

Result<> backup_and_prune(const os::Path& parent, uint32_t kept) {
  if (!fs::is_directory(parent)) {
    return fail(Fault::invalid,
                "there is no folder {}; with --keep, backups go into one that exists",
                quote(parent.native()));
  }
  const auto second = std::chrono::floor<std::chrono::seconds>(os::now());
  const os::Path latest =
      parent / fmt::format("drover-{:%Y%m%dT%H%M%SZ}",
                           fmt::gmtime(whole_seconds(second.time_since_epoch())));
  if (fs::exists(latest)) {
    return fail(Fault::conflict, "{} was made in this same second; try again",
                quote(latest.native()));
  }
  DROVER_CHECK(backup(latest));
  // Only what an earlier run of this has made is ever removed, and never the new backup.
  const std::regex dated("drover-[0-9]{8}T[0-9]{6}Z");
  std::vector<os::Path> earlier;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    if (entry != latest && !entry.is_symlink() &&
        std::regex_match(entry.path().filename().native(), dated) &&
        fs::exists(entry.path() / kLabel)) {
      earlier.push_back(entry);
    }
  }
  std::ranges::sort(earlier, std::greater());
  for (; earlier.size() >= kept; earlier.pop_back()) {
    fs::remove_all(earlier.back());
    fmt::print("Removed {}.\n", printable(earlier.back().native()));
  }
  return {};
}

Result<> restore(const os::Path& from, uint64_t job_gap) {
  DROVER_TRY(const os::Path source, store_of_backup(from));
  DROVER_TRY(const Time taken, time_of(from));
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(ClusterFolder::default_path()));
  DROVER_TRY(const ServerLock lock, ServerLock::acquire(folder));
  DROVER_TRY(const WorkFolder work, WorkFolder::create(folder.path()));
  if (const Result<> rest = fs::exists(folder.keys()) ? Result<>{} : check_beside_store(from);
      !rest) {
    return fail_at("nothing was changed, since the backup is not whole", rest.error());
  }
  DROVER_CHECK(ClusterFolder::open(fs::exists(folder.keys()) ? folder.path() : from)
                   .and_then(check_other_servers_are_down));
  const os::Path fresh = work / "store";
  DROVER_CHECK(copy_durably(source, fresh));
  const Result<StoreSummary> found = inspect(fresh);
  if (!found) {
    return fail(found.error().fault, "nothing was changed, since {}",
                found.error().fault == Fault::system
                    ? fmt::format("the backup is damaged; 'drover check {}' says how",
                                  printable(shell_word(from.native())))
                    : found.error().message);
  }
  RestoreOrder order{taken, os::own_account().name, os::host_name(), job_gap};
  read_replaced(folder.store(), work, order);
  if (order.replaced && order.replaced->cluster != found->meta.cluster) {
    return fail(
        Fault::conflict,
        "{} holds another cluster than the backup; move that folder away, or set DROVER_DIR",
        printable(folder.path().native()));
  }

  DROVER_TRY(const StoreMeta meta,
             Store::open(fresh, Store::Access::read_write).and_then([&](Store store) {
               return prepare_restored(store, order, os::now());
             }));
  DROVER_CHECK(bring_back_files(from, folder, work));
  DROVER_CHECK(bring_back_accounting(from, folder, fresh));
  DROVER_CHECK(become_single_server(folder));
  DROVER_TRY(const auto old, replace_store(folder, fresh, "replaced"));
  fmt::print("Restored {}, as of {}. The next job will be {}.\n", contents_of(*found),
             os::format_local(taken), value_of(meta.last_job) + 1);
  if (old) {
    fmt::print("The old store is {}.\n", printable(old->native()));
  }
  fmt::print("Start the server. It starts no job until an operator has run 'drover review'.\n");
  return {};
}

}  // namespace drover::upkeep
