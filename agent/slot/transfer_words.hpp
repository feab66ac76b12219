#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/model/job/command.hpp"
#include "core/model/job/placeholders.hpp"
#include "os/files.hpp"

// How a supervisor tells drover-courier about a job's transfers. Each has its path on the node, in
// order, after a word for each of its flags.
namespace drover {

/// Returns the words for `files`, which are the command's inputs or outputs. With the inputs goes
/// the output that takes the job's changes, since the courier must then list what the job was
/// given.
std::vector<std::string> transfer_words(const Command& command, const std::vector<Transfer>& files,
                                        const os::Path& directory, const Placeholders& values);

/// Returns the transfers, in which only the path on the node and the flags are set.
std::vector<Transfer> read_transfer_words(std::span<const std::string> words);

}  // namespace drover
