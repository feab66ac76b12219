#include "agent/supervisor/posix/script_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>

namespace drover {
namespace {

constexpr mode_t kScriptMode = S_IRUSR | S_IXUSR;

/// The file belongs to the user, whose last job may have changed it in any way.
bool is_in_place(const os::Path& path, std::string_view script, const os::Identity* owner) {
  const os::Fd file = os::try_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
  struct stat facts{};
  if (!file || ::fstat(file.get(), &facts) != 0 || facts.st_mode != (S_IFREG | kScriptMode) ||
      facts.st_uid != (owner != nullptr ? owner->uid : ::geteuid()) || facts.st_nlink != 1 ||
      facts.st_size != std::ssize(script)) {
    return false;
  }
  std::string content(script.size(), '\0');
  return ::read(file.get(), content.data(), content.size()) == facts.st_size && content == script;
}

}  // namespace

os::Path script_file(const os::Path& slot) { return slot / "script"; }

Result<> place_script(const os::Path& slot, std::string_view script, const os::Identity* owner) {
  const os::Path path = script_file(slot);
  if (is_in_place(path, script, owner)) {
    return {};
  }
  remove_script(slot);
  DROVER_TRY(const os::Fd file, os::open(path, O_WRONLY | O_CREAT | O_EXCL, kScriptMode));
  if (owner != nullptr && ::fchown(file.get(), owner->uid, owner->gid) != 0) {
    return os::failure("give away", path.native());
  }
  return os::write_all(file.get(), path.native(), script);
}

void remove_script(const os::Path& slot) { ::unlink(script_file(slot).c_str()); }

}  // namespace drover
