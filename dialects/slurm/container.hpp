// The options with which Pyxis, NVIDIA's plugin for Slurm, runs a job or a step in a container.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/job/command.hpp"
#include "os/files.hpp"

namespace drover::frontend::slurm {

inline constexpr std::string_view kContainerOptions =
    "container-image container-mounts container-workdir";

/// `name` is one of kContainerOptions.
void read_container_option(std::string_view name, const std::string& value,
                           const os::Path& directory, std::optional<Container>& container);

}  // namespace drover::frontend::slurm
