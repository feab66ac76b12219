#pragma once

#include <string>
#include <string_view>

#include "client/submission/draft.hpp"

namespace drover::frontend::slurm {

/// Turns the pattern of -o, -e or -i into an absolute template, given the job's name, array and
/// directory. An empty pattern, or a folder, stands for a file whose name ends in `suffix`.
Result<std::string> output_template(std::string_view pattern, const JobSpec& job,
                                    std::string_view suffix = ".out");

/// Reads a file that an option names.
Result<std::string> read_named_file(const std::string& path, const Submitter& submitter);

}  // namespace drover::frontend::slurm
