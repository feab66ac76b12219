#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

// The syntax of qsub's more involved values.
namespace drover::cli::pbs {

/// -W depend=: "afterok:12:13,afteranyarray:14[]".
Result<std::vector<Dependency>> parse_depend(std::string_view text);
std::string format_depend(const std::vector<Dependency>& dependencies, const std::string& server);

/// -o and -e, as an absolute template. A folder ends in a slash. `variables` are the job's own.
Result<std::string> parse_output_path(std::string_view text, const Submitter& submitter,
                                      const Environment& variables);

/// -W stagein= and stageout=: "path_on_node@host:path". The host must be this one.
Result<Transfer> parse_transfer(std::string_view text, const Submitter& submitter);

}  // namespace drover::cli::pbs
