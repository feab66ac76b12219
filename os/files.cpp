#include "os/files.hpp"

#include <unistd.h>

#include <array>

#include "core/base/text.hpp"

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
  Fd fd = try_open(path, flags, mode);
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
  if (!set_mode(file, mode) || !sync(file) || !os::rename(draft, path)) {
    return failure("write", path.native());
  }
  return sync_folder(path.parent_path());
}

}  // namespace drover::os
