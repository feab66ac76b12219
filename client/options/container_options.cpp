#include "client/options/container_options.hpp"

namespace drover::frontend {

void name_image(std::optional<Container>& container, const std::string& image,
                const os::Path& directory) {
  const os::Path path = (directory / image).lexically_normal();
  const bool is_file = !image.empty() && (image.starts_with('.') || os::facts_of(path, true));
  container = container.value_or(Container{});
  container->image = is_file ? path.native() : image;
}

}  // namespace drover::frontend
