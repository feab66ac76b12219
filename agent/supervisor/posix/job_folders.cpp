#include "agent/supervisor/posix/job_folders.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>

#include "agent/slot/posix/slot.hpp"
#include "core/base/text.hpp"
#include "os/file_lock.hpp"

namespace drover {
namespace {

/// An empty scratch folder waits in the slot under this name for its owner's next job, because
/// making and removing a folder on a disk takes half as long as all the rest of a short job.
constexpr std::string_view kSpare = "spare";

/// Renames a folder, and fails if `to` exists.
bool rename_to_new(const os::Path& from, const os::Path& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) {
    return true;
  }
  // NFS and old kernels lack that flag. There, making an empty folder claims the name, and a plain
  // rename then replaces that folder.
  if ((errno != EINVAL && errno != ENOSYS) || ::mkdir(to.c_str(), S_IRWXU) != 0) {
    return false;
  }
  const bool is_renamed = ::rename(from.c_str(), to.c_str()) == 0;
  if (!is_renamed) {
    ::rmdir(to.c_str());
  }
  return is_renamed;
}

bool is_empty(const os::Fd& folder) {
  constexpr ssize_t kDotEntryBytes = 24;
  std::array<dirent64, 3> entries{};
  const auto read = [&] {
    return ::syscall(SYS_getdents64, folder.get(), entries.data(), sizeof entries);
  };
  const bool begins_with_dots_alone = read() == 2 * kDotEntryBytes;
  return begins_with_dots_alone && read() == 0;
}

}  // namespace

Result<> JobFolders::make_kept_folder() const {
  const os::Path folder = kept().parent_path();
  struct stat facts{};
  const auto is_ready = [&] {
    facts = {};
    return ::stat(folder.c_str(), &facts) == 0 &&
           (owner_ == nullptr || facts.st_uid == owner_->uid);
  };
  if (is_ready()) {
    return {};
  }
  // Other supervisors may be making the same folder.
  DROVER_TRY(const os::Fd lock, os::open(folder.parent_path() / ".lock", O_RDWR | O_CREAT));
  os::lock_byte(lock, 0, os::LockKind::exclusive);
  if (is_ready()) {
    return {};
  }
  // The user name has another id now, and may belong to another person. That person must not get
  // the old files, so they are moved aside.
  if (const std::string aside =
          fmt::format("{}.uid-{}.{}", folder.native(), facts.st_uid, assignment_->record.mark);
      facts.st_nlink > 0 && ::rmdir(folder.c_str()) != 0 && !os::rename(folder, aside)) {
    return os::failure("rename", folder.native());
  }
  return make_owned_folder(folder);
}

/// Moves aside the files of a retired user who had the same name. That user may have had the same
/// id on this node too, so the folder's owner does not tell the two apart.
void JobFolders::hide_retired_files() const {
  const uint64_t last = value_of(assignment_->order.last_retired_job);
  if (last == 0 || owner_ == nullptr) {
    return;
  }
  const os::Path folder = kept().parent_path();
  const os::Path aside = fmt::format("{}.retired-{}", folder.native(), last);
  std::error_code error;
  for (std::filesystem::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error)) {
    const std::string name = next->path().filename();
    const auto job = parse_integer<uint64_t>(name.substr(0, name.find_first_of("-.")));
    if (job && *job <= last) {
      ::mkdir(aside.c_str(), S_IRWXU);
      ::rename(next->path().c_str(), (aside / name).c_str());
    }
  }
}

Result<> JobFolders::make_scratch() const {
  std::string& scratch = assignment_->record.scratch;
  if (const os::Path spare = slot_ / kSpare; !is_fresh(spare) || !rename_to_new(spare, scratch)) {
    ::rmdir(spare.c_str());
    DROVER_CHECK(make_owned_folder(scratch));
  }
  // mpirun starts its ranks with the same path on every node, so the folder gets the common name.
  // That name is already taken only if the nodes share this file system.
  if (const std::string& common = assignment_->common_scratch;
      assignment_->order.node_role.nodes > 1 && rename_to_new(scratch, common)) {
    scratch = common;
    return write_record(kRecordDescriptor, assignment_->record);
  }
  return {};
}

Result<> JobFolders::write_scratch_file(const std::string& name, std::string_view text) const {
  // The owner's other processes can change the folder, so no link is followed.
  const os::Path scratch = assignment_->record.scratch;
  DROVER_TRY(const os::Fd folder, os::open(scratch, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  const os::Fd file(::openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                             S_IRUSR | S_IWUSR));
  if (!file || (owner_ != nullptr && ::fchown(file.get(), owner_->uid, owner_->gid) != 0)) {
    return os::failure("create", (scratch / name).native());
  }
  return os::write_all(file.get(), name, text);
}

bool JobFolders::is_fresh(const os::Path& folder) const {
  const os::Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat facts{};
  return ::fstat(opened.get(), &facts) == 0 &&
         facts.st_uid == (owner_ != nullptr ? owner_->uid : ::geteuid()) &&
         (owner_ == nullptr || facts.st_gid == owner_->gid) &&
         facts.st_mode == (S_IFDIR | S_IRWXU) && is_empty(opened);
}

bool JobFolders::set_scratch_aside() const {
  return is_fresh(assignment_->record.scratch) &&
         rename_to_new(assignment_->record.scratch, slot_ / kSpare);
}

Result<> JobFolders::make_owned_folder(const os::Path& folder) const {
  // The folder gets its name only once it belongs to the owner, so no other job finds it half made.
  const os::Path draft =
      owner_ != nullptr ? os::Path(folder.native() + "." + assignment_->record.mark) : folder;
  if (::mkdir(draft.c_str(), S_IRWXU) != 0) {
    return os::failure("create", folder.native());
  }
  if (owner_ != nullptr && (::lchown(draft.c_str(), owner_->uid, owner_->gid) != 0 ||
                            ::rename(draft.c_str(), folder.c_str()) != 0)) {
    const int error = errno;
    ::rmdir(draft.c_str());
    return os::failure("create", folder.native(), error);
  }
  return {};
}

}  // namespace drover
