#include "os/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "core/text.hpp"

namespace drover::os {

Fd::~Fd() {
  if (fd_ >= 0) {
    ::close(fd_);
  }
}

tl::unexpected<Error> failure(std::string_view verb, std::string_view object, int error) {
  return fail(error == ENOSPC || error == EDQUOT ? Fault::disk_full : Fault::system,
              "cannot {} {}: {}", verb, printable(object), std::generic_category().message(error));
}

Result<Fd> open(const Path& path, int flags, mode_t mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) {
    return failure("open", path.native());
  }
  return fd;
}

Result<std::string> read_all(int fd, std::string_view what, Bytes limit) {
  std::string content;
  std::array<char, size_t{1} << 16U> buffer;  // NOLINT(*-member-init): read() fills it.
  while (content.size() <= limit.count) {
    const ssize_t got = ::read(fd, buffer.data(), buffer.size());
    if (got == 0) {
      return content;
    }
    if (got > 0) {
      content.append(buffer.data(), static_cast<size_t>(got));
    } else if (errno != EINTR) {
      return failure("read", what);
    }
  }
  return fail(Fault::over_limit, "{} is larger than the limit of {}", printable(what),
              format_size(limit));
}

Result<std::string> read_file(const Path& path, Bytes limit) {
  DROVER_TRY(const Fd file, open(path, O_RDONLY));
  return read_all(file.get(), path.native(), limit);
}

Result<> write_all(int fd, std::string_view what, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      return failure("write", what);
    }
  }
  return {};
}

Result<> replace_file(const Path& path, std::string_view bytes, mode_t mode) {
  const Path draft = path.native() + ".new";
  DROVER_TRY(const Fd file, open(draft, O_WRONLY | O_CREAT | O_TRUNC));
  DROVER_CHECK(write_all(file.get(), draft.native(), bytes));
  if (::fchmod(file.get(), mode) != 0 || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    return failure("write", path.native());
  }
  return sync_folder(path.parent_path());
}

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
  // Written over the old content, which needs no new block on a full disk.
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

}  // namespace drover::os
