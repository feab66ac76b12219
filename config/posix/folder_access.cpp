#include <sys/stat.h>
#include <unistd.h>

#include "config/cluster_folder.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover {

os::Path ClusterFolder::default_path() {
  std::error_code ignored;
  return !os::variable("DROVER_DIR") &&
                 std::filesystem::exists(os::Path(kSystemPath) / "host.toml", ignored)
             ? kSystemPath
             : personal_path();
}

os::Path ClusterFolder::personal_path() {
  if (const auto chosen = os::variable("DROVER_DIR")) {
    return std::filesystem::absolute(*chosen);
  }
  const auto state = os::variable("XDG_STATE_HOME");
  return (state ? os::Path(*state) : os::Path(os::own_account().home) / ".local/state") / "drover";
}

Result<ClusterFolder> ClusterFolder::open(const os::Path& path) {
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    return fail(Fault::unreachable, "there is no cluster in {}; start one with 'drover up'",
                printable(path.native()));
  }
  DROVER_TRY(os::Fd opened, os::open(path, O_PATH | O_DIRECTORY));
  return ClusterFolder(std::filesystem::canonical(path), std::move(opened));
}

Result<ClusterFolder> ClusterFolder::create(const os::Path& path) {
  DROVER_CHECK(os::make_private_folder(path.has_filename() ? path : path.parent_path()));
  DROVER_TRY(ClusterFolder folder, open(path));
  struct stat facts{};
  ::fstat(folder.opened_->get(), &facts);
  const bool is_shared = (facts.st_mode & S_IWOTH) != 0 && (facts.st_mode & S_ISVTX) == 0;
  if (facts.st_uid != ::geteuid()) {
    return fail(
        Fault::forbidden,
        "{0} belongs to {1}; run this with sudo -u {1}, or set DROVER_DIR to a folder of your own",
        printable(path.native()), os::user_name(facts.st_uid));
  }
  if (is_shared) {
    return fail(Fault::forbidden, "{} is open to all; set DROVER_DIR to a folder of your own",
                printable(path.native()));
  }
  return folder;
}

std::string ClusterFolder::door_endpoint() const {
  return "ipc://" + os::short_path(*opened_, kDoorSocket);
}

std::string ClusterFolder::server_endpoint(Port port) const {
  return "ipc://" + os::short_path(*opened_, fmt::format("server-{}s.sock", to_string(port)));
}

}  // namespace drover
