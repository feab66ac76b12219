#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

// Parses and formats the more involved values of qsub's options.
namespace drover::frontend::pbs {

/// Reads -W depend=, as in "afterok:12:13,afteranyarray:14[]".
Result<std::vector<Dependency>> parse_depend(std::string_view text);
std::string format_depend(const std::vector<Dependency>& dependencies, const std::string& server);

/// Turns the value of -o or -e into an absolute template, which ends in a slash if it names a
/// folder. `variables` are the job's own, and may be used in the path.
Result<std::string> parse_output_path(std::string_view text, const Submitter& submitter,
                                      const Environment& variables);

/// Reads -W stagein= or stageout=, which is "path_on_node@host:path". The host must be this one.
Result<Transfer> parse_transfer(std::string_view text, const Submitter& submitter);

}  // namespace drover::frontend::pbs
