// A process enters a job's container by way of `drover-courier contain`, which knows the runtimes.
// The job's script, its steps and its MPI ranks all get the same words before their own.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/job/command.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {

// Each of these variables has a word on each line. The first is the node's `container_runtime`.
inline constexpr std::string_view kContainerRuntime = "DROVER_CONTAINER_RUNTIME";
/// The words that lead into the job's container. It is unset inside, and in a job without one.
inline constexpr std::string_view kContainerCommand = "DROVER_CONTAINER_COMMAND";

Container filled(Container container, const Placeholders& values);
std::vector<std::string> container_command(const Container& container);
/// Reads what container_command() has put after "contain", and leaves the rest in `words`.
Result<Container> read_container_command(std::span<const std::string>& words);

/// Returns the command with the words before it that lead into `container` or, if there is none,
/// into that of this process's job.
std::vector<std::string> in_container(std::vector<std::string> command,
                                      const std::optional<Container>& container = std::nullopt);

}  // namespace drover
