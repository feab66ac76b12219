#pragma once

#include <cerrno>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/units.hpp"
#include "os/system.hpp"

namespace drover::os {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Returns an error that reads "cannot <verb> <object>: <the system's reason>".
tl::unexpected<Error> failure(std::string_view verb, std::string_view object, int error = errno);

/// Programs that this process starts never inherit the descriptor.
Result<Fd> open(const Path& path, int flags, mode_t mode = 0600);

/// Reads to the end, but fails as soon as it has read more than `limit`. Errors call the file
/// `what`.
Result<std::string> read_all(int fd, std::string_view what, Bytes limit);
Result<std::string> read_file(const Path& path, Bytes limit);
Result<> write_all(int fd, std::string_view what, std::string_view bytes);

/// Makes a file in memory, to hold a child program's input or output.
Result<Fd> memory_file(std::string_view content = {});
/// Replaces a file atomically: it syncs the new content, and then renames it into place.
Result<> replace_file(const Path& path, std::string_view bytes, mode_t mode = 0600);
Result<> sync_folder(const Path& folder);
Result<> make_private_folder(const Path& folder);
Result<> set_mode(const Path& path, mode_t mode);

/// Returns a path to `name` in the open `folder`. It is short enough for a socket's address,
/// however long the folder's own path is.
std::string short_path(const Fd& folder, std::string_view name);

struct FileFacts {
  enum class Kind : uint8_t { file, folder, link, other };
  Kind kind = Kind::other;
  mode_t mode = 0;
  uint64_t size = 0;
};

// Like the POSIX calls, the following functions set errno when they fail.

Fd try_open(const Path& path, int flags, mode_t mode = 0600);
std::optional<FileFacts> facts_of(const Path& path, bool follows_link);
FileFacts facts_of(const Fd& file);
std::optional<std::string> read_at(const Fd& file, uint64_t offset, size_t most_bytes);
/// Succeeds for a device that has nothing to sync.
bool sync(const Fd& file);
bool set_mode(const Fd& file, mode_t mode);
bool rename(const Path& from, const Path& to);
bool make_folder(const Path& folder, mode_t mode);
bool make_link(const std::string& target, const Path& link);

/// Whether this name can only mean an entry in a folder, rather than another place or a device.
bool is_entry_name(std::string_view name);

/// Whether a name matches a pattern with * and ?. With `hides_dot_files`, the wildcards do not
/// match a leading dot.
bool matches_pattern(const std::string& name, const std::string& pattern, bool hides_dot_files);
std::vector<std::string> paths_matching(const std::string& pattern);

/// While this object lives, the thread has no more rights than the job that the process works for.
///
/// It does nothing on POSIX, where a courier runs as the job's owner from the start. On Windows a
/// courier also needs the node's key, so it takes on the job's rights only while it needs them.
class AsJob {
 public:
  AsJob();
  AsJob(const AsJob&) = delete;
  AsJob& operator=(const AsJob&) = delete;
  ~AsJob();  // NOLINT(performance-trivially-destructible): it is not so on Windows.
};

/// A pid file that is locked while its process lives. After a crash its content may be stale, but
/// its lock can be trusted.
class PidFile {
 public:
  /// Fails with Fault::busy if another process holds it.
  static Result<PidFile> acquire(const Path& path);
  /// Returns the process that holds the lock. The holder must not call this, because closing the
  /// file would release its own lock.
  static std::optional<pid_t> holder(const Path& path);

 private:
  explicit PidFile(Fd file) : file_(std::move(file)) {}
  Fd file_;
};

}  // namespace drover::os
