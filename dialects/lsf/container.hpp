#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/submission/draft.hpp"

// Sites let a job choose its container with -a, as in "docker(debian:12)".
namespace drover::frontend::lsf {

/// The image that a value of -a names, as Apptainer writes it. Most values name none.
Result<std::optional<std::string>> image_in(std::string_view applications);

/// Has the job's script run inside the image.
Result<> contain(const std::string& image, Draft& draft);

}  // namespace drover::frontend::lsf
