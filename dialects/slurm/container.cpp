#include "dialects/slurm/container.hpp"

#include "client/options/container_options.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::slurm {

void read_container_option(std::string_view name, const std::string& value,
                           const os::Path& directory, std::optional<Container>& container) {
  container = container.value_or(Container{});
  if (name == "container-image") {
    // Pyxis writes REGISTRY#IMAGE.
    name_image(container, value.starts_with('/') ? value : replace_all(value, "#", "/"), directory);
  } else if (name == "container-workdir") {
    container->directory = value;
  } else {
    for (const std::string_view mount : split(value, ',')) {
      container->mounts.push_back((directory / mount).native());
    }
  }
}

}  // namespace drover::frontend::slurm
