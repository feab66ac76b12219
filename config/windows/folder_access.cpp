#include "config/cluster_folder.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover {

os::Path ClusterFolder::default_path() { return personal_path(); }

os::Path ClusterFolder::personal_path() {
  const auto chosen = os::variable("DROVER_DIR");
  return chosen ? os::Path(std::filesystem::absolute(*chosen))
                : os::Path(os::variable("LOCALAPPDATA").value_or("")) / "Drover";
}

Result<ClusterFolder> ClusterFolder::open(const os::Path& path) {
  if (!os::facts_of(path / "host.toml", true)) {
    return errno == EACCES
               ? fail(Fault::forbidden, "{} is for administrators only", printable(path.native()))
               : fail(Fault::unreachable,
                      "{} holds no key; get a token from an administrator, and use 'join'",
                      printable(path.native()));
  }
  return ClusterFolder(path, {});
}

Result<ClusterFolder> ClusterFolder::create(const os::Path& path) {
  const os::Path folder = path.has_filename() ? path : path.parent_path();
  DROVER_CHECK(os::make_private_folder(folder));
  return ClusterFolder(folder, {});
}

}  // namespace drover
