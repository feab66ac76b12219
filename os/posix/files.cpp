#include "os/files.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

namespace drover::os {
namespace {

FileFacts facts_in(const struct stat& status) {
  using enum FileFacts::Kind;
  const FileFacts::Kind link_or_other = S_ISLNK(status.st_mode) ? link : other;
  const FileFacts::Kind no_file = S_ISDIR(status.st_mode) ? folder : link_or_other;
  return {S_ISREG(status.st_mode) ? file : no_file, status.st_mode & ACCESSPERMS,
          static_cast<uint64_t>(status.st_size)};
}

}  // namespace

Result<> sync_folder(const Path& folder) {
  DROVER_TRY(const Fd opened, open(folder.empty() ? "." : folder, O_RDONLY | O_DIRECTORY));
  return ::fsync(opened.get()) == 0 ? Result<>{} : failure("sync", folder.native());
}

Result<> make_private_folder(const Path& folder) {
  std::error_code ignored;  // mkdir() then fails, and says why.
  std::filesystem::create_directories(folder.parent_path(), ignored);
  if (::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return failure("create", folder.native());
  }
  return {};
}

Result<> set_mode(const Path& path, mode_t mode) {
  return ::chmod(path.c_str(), mode) == 0 ? Result<>{} : failure("set the mode of", path.native());
}

std::string short_path(const Fd& folder, std::string_view name) {
  return fmt::format("/proc/self/fd/{}/{}", folder.get(), name);
}

Result<PidFile> PidFile::acquire(const Path& path) {
  DROVER_TRY(Fd file, open(path, O_RDWR | O_CREAT));
  flock lock{.l_type = F_WRLCK};
  if (::fcntl(file.get(), F_SETLK, &lock) != 0) {
    if (::fcntl(file.get(), F_GETLK, &lock) != 0) {
      return failure("lock", path.native());
    }
    return fail(Fault::busy, "another {} (pid {}) is already running in {}; 'drover down' stops it",
                path.stem().string(), lock.l_pid, path.parent_path().string());
  }
  // The pid is written over the old content, so that it needs no new block on a full disk.
  const std::string text = fmt::format("{}\n", ::getpid());
  DROVER_CHECK(write_all(file.get(), path.native(), text));
  if (::ftruncate(file.get(), static_cast<off_t>(text.size())) != 0) {
    return failure("write", path.native());
  }
  return PidFile(std::move(file));
}

std::optional<pid_t> PidFile::holder(const Path& path) {
  const auto file = open(path, O_RDONLY);
  flock lock{.l_type = F_WRLCK};
  if (!file || ::fcntl(file->get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return lock.l_pid;
}

Result<Fd> memory_file(std::string_view content) {
  Fd file(::memfd_create("drover", MFD_CLOEXEC));
  DROVER_CHECK(file ? write_all(file.get(), "a file in memory", content)
                    : failure("make", "a file in memory"));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

Fd try_open(const Path& path, int flags, mode_t mode) {
  return Fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
}

std::optional<FileFacts> facts_of(const Path& path, bool follows_link) {
  struct stat status{};
  return (follows_link ? ::stat : ::lstat)(path.c_str(), &status) == 0
             ? std::optional(facts_in(status))
             : std::nullopt;
}

FileFacts facts_of(const Fd& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  return facts_in(status);
}

std::optional<std::string> read_at(const Fd& file, uint64_t offset, size_t most_bytes) {
  std::string bytes(most_bytes, '\0');
  const ssize_t got = ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (got < 0) {
    return std::nullopt;
  }
  bytes.resize(static_cast<size_t>(got));
  return bytes;
}

bool sync(const Fd& file) { return ::fsync(file.get()) == 0 || errno == EINVAL; }

bool set_mode(const Fd& file, mode_t mode) { return ::fchmod(file.get(), mode) == 0; }

bool rename(const Path& from, const Path& to) { return ::rename(from.c_str(), to.c_str()) == 0; }

bool make_folder(const Path& folder, mode_t mode) { return ::mkdir(folder.c_str(), mode) == 0; }

bool make_link(const std::string& target, const Path& link) {
  return ::symlink(target.c_str(), link.c_str()) == 0;
}

bool is_entry_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('/') == std::string_view::npos &&
         name.find('\0') == std::string_view::npos;
}

bool matches_pattern(const std::string& name, const std::string& pattern, bool hides_dot_files) {
  return ::fnmatch(pattern.c_str(), name.c_str(), hides_dot_files ? FNM_PERIOD : 0) == 0;
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owned(&found, ::globfree);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

AsJob::AsJob() = default;
AsJob::~AsJob() = default;

}  // namespace drover::os
