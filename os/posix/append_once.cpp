#include "os/append_once.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace drover::os {
namespace {

Result<Fd> open_log(const Path& path) {
  // The modes are set afterwards, because a daemon's umask keeps everything private.
  constexpr mode_t kForGroup = S_IRUSR | S_IWUSR | S_IRGRP;
  if (make_folder(path.parent_path(), S_IRWXU)) {
    DROVER_CHECK(set_mode(path.parent_path(), S_IRWXU | S_IRGRP | S_IXGRP));
  }
  if (Fd made = try_open(path, O_RDWR | O_CREAT | O_EXCL)) {
    set_mode(made, kForGroup);
    DROVER_CHECK(sync_folder(path.parent_path()));
    return made;
  }
  return errno == EEXIST ? open(path, O_RDWR) : failure("open", path.native());
}

}  // namespace

Result<uint64_t> append_once(const Path& path, uint64_t expected, std::string_view text) {
  DROVER_TRY(const Fd log, open_log(path));
  const uint64_t size = facts_of(log).size;
  const std::optional<std::string> there = read_at(log, expected, text.size());
  if (!there) {
    return failure("read", path.native());
  }
  const bool is_continued = expected <= size && text.starts_with(*there);
  const uint64_t start = is_continued ? expected : size;
  const size_t written = is_continued ? there->size() : 0;
  ::lseek(log.get(), static_cast<off_t>(start + written), SEEK_SET);
  DROVER_CHECK(write_all(log.get(), path.native(), text.substr(written)));
  return sync(log) ? Result<uint64_t>(start) : failure("sync", path.native());
}

}  // namespace drover::os
