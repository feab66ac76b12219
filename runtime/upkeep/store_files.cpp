#include "runtime/upkeep/store_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "client/connection/client.hpp"
#include "config/server/config.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "runtime/replication/store_transfer.hpp"
#include "transport/curve_keys.hpp"

namespace drover::upkeep {

namespace fs = std::filesystem;

namespace {

/// Has the store and `other` change places.
Result<> exchange_store(const ClusterFolder& folder, const os::Path& other) {
  const os::Path store = folder.store();
  if (::renameat2(AT_FDCWD, other.c_str(), AT_FDCWD, store.c_str(), RENAME_EXCHANGE) == 0) {
    return {};
  }
  if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP) {
    return os::failure("replace", store.native());
  }
  // NFS cannot exchange them in one step. If this stops half-way, the marker file keeps a server
  // from starting with an empty store.
  DROVER_CHECK(os::open(folder.store_marker(), O_WRONLY | O_CREAT));
  DROVER_CHECK(os::sync_folder(folder.path()));
  const os::Path aside = other.native() + ".old";
  if (!os::rename(store, aside)) {
    return os::failure("replace", store.native());
  }
  if (!os::rename(other, store)) {
    const int error = errno;
    os::rename(aside, store);
    return os::failure("replace", store.native(), error);
  }
  return os::rename(aside, other) ? Result<>{}
                                  : os::failure("rename the old store", aside.native());
}

}  // namespace

Result<WorkFolder> WorkFolder::create(const os::Path& parent) {
  std::string path = parent / "drover-workshop.XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    return os::failure("make a folder in", parent.native());
  }
  return WorkFolder(path);
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Result<ServerLock> ServerLock::acquire(const ClusterFolder& folder) {
  const os::Path path = folder.pid_file(Daemon::server);
  Result<os::PidFile> lock = os::PidFile::acquire(path);
  if (!lock && lock.error().fault == Fault::busy) {
    return fail(Fault::busy, "the server is running; stop it with 'drover down' first");
  }
  return std::move(lock).map([&](os::PidFile held) { return ServerLock(path, std::move(held)); });
}

ServerLock::~ServerLock() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

Result<ClusterFolder> own_server_folder() {
  DROVER_TRY(ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  struct stat facts{};
  if (::stat(folder.store().c_str(), &facts) != 0) {
    return fail(Fault::invalid, "there is no store in {}; run this on the server's host",
                printable(folder.path().native()));
  }
  if (facts.st_uid != ::geteuid()) {
    return fail(Fault::forbidden, "the store belongs to {0}; run this with sudo -u {0}",
                os::user_name(facts.st_uid));
  }
  return folder;
}

Result<> copy_durably(const os::Path& from, const os::Path& to) {
  std::error_code error;
  if (fs::is_directory(from, error)) {
    DROVER_CHECK(os::make_private_folder(to));
    for (const fs::directory_entry& entry : fs::directory_iterator(from, error)) {
      DROVER_CHECK(copy_durably(entry.path(), to / entry.path().filename()));
    }
  } else {
    fs::copy_file(from, to, error);
  }
  if (error) {
    return os::failure("copy", fmt::format("{} to {}", from.native(), to.native()), error.value());
  }
  DROVER_TRY(const os::Fd copy, os::open(to, O_RDONLY));
  return ::fsync(copy.get()) == 0 ? Result<>{} : os::failure("sync", to.native());
}

Result<> copy_store(const ClusterFolder& folder, const os::Path& to) {
  // The server has one place for a snapshot, so copies take turns.
  DROVER_TRY(const os::Fd turn, os::open(folder.path() / "snapshot.lock", O_RDWR | O_CREAT));
  if (::flock(turn.get(), LOCK_EX) != 0) {
    return os::failure("lock", folder.path().native());
  }
  if (!os::PidFile::holder(folder.pid_file(Daemon::server))) {
    DROVER_TRY(const ServerLock lock, ServerLock::acquire(folder));
    return copy_durably(folder.store(), to);
  }
  if (folder.is_replicated()) {
    // A request would go to the leader, and this host may be a standby.
    DROVER_TRY(const HostSettings host, load_host_settings(folder));
    DROVER_TRY(const ServerConfig config, load_config(folder.server_config()));
    DROVER_TRY(const KeyPair key, load_server_key(folder));
    return replication::fetch_store({host.own_address(config.listen).value(), key, to});
  }
  Client client(folder, {.patience = std::chrono::minutes(10)});
  DROVER_CHECK(client.call<Done>(TakeSnapshot{}));
  const Result<> copied = copy_durably(folder.snapshot(), to);
  std::error_code ignored;  // If this fails, the next snapshot replaces it anyway.
  fs::remove_all(folder.snapshot(), ignored);
  return copied;
}

Result<std::optional<os::Path>> replace_store(const ClusterFolder& folder, const os::Path& fresh,
                                              std::string_view why) {
  std::optional<os::Path> old;
  if (fs::exists(folder.store())) {
    old = folder.path() / fmt::format("store.{}-{}", why, os::now().time_since_epoch().count());
    fs::rename(fresh, *old);
    DROVER_CHECK(exchange_store(folder, *old));
  } else if (!os::rename(fresh, folder.store())) {
    return os::failure("replace", folder.store().native());
  }
  return os::sync_folder(folder.path()).map([&] { return old; });
}

Result<os::Path> store_of_backup(const os::Path& backup) {
  if (::access((backup / "store").c_str(), R_OK) == 0) {
    return backup / "store";
  }
  return errno == EACCES
             ? os::failure("read", backup.native())
             : fail(Fault::invalid, "{} is not a backup; name a folder that 'drover backup' made",
                    quote(backup.native()));
}

Result<> check_beside_store(const os::Path& backup) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(backup));
  if (fs::exists(folder.keys()) || fs::exists(folder.host_config())) {
    DROVER_CHECK(load_server_key(folder));
    DROVER_CHECK(load_key_list(folder));
    DROVER_CHECK(load_connection_keys(folder, Port::door));
  }
  DROVER_CHECK(load_host_settings(folder));
  DROVER_CHECK(load_config(folder.server_config()));
  return {};
}

}  // namespace drover::upkeep
