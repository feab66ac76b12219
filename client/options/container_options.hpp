#pragma once

#include <optional>
#include <string>

#include "core/model/job/command.hpp"
#include "os/files.hpp"

namespace drover::frontend {

/// Sets the container's image. A name that is a file or a folder in `directory` becomes its full
/// path.
void name_image(std::optional<Container>& container, const std::string& image,
                const os::Path& directory);

}  // namespace drover::frontend
