#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "client/submission/draft.hpp"
#include "dialects/common/options.hpp"

// Parses and formats the more involved values of qsub's options.
namespace drover::frontend::pbs {

/// The scheduler for which a job's options were written. The two read a few of them differently.
enum class Origin : uint8_t { torque, pro };

/// Whether the place of an option is a line of a script, and not the command line.
inline bool is_directive(std::string_view place) { return !place.starts_with('-'); }

/// What -W depend= asks for.
struct DependList {
  std::vector<Dependency> after;
  /// The jobs that must wait for this one. Each is named by the `parent` of its entry.
  std::vector<Dependency> before;
  uint32_t on = 0;  ///< The number of later submissions that will name this job with before*.
};

/// Reads -W depend=, as in "afterok:12:13,afteranyarray:14[],beforeok:15,on:2".
Result<DependList> parse_depend(std::string_view text);
std::string format_depend(const JobSpec& spec, const std::string& server);

/// Turns the value of -o or -e into an absolute template, which ends in a slash if it names a
/// folder. `variables` are the job's own, and may be used in the path.
Result<std::string> parse_output_path(const Option& option, const Submitter& submitter,
                                      const Environment& variables, Warnings& warnings);

/// Turns the path of a job's own prologue or epilogue into an absolute template.
Result<std::string> parse_script_path(std::string_view text, const Submitter& submitter);

/// Reads -W stagein= or stageout=, which is "path_on_node@host:path". The host must be this one.
Result<Transfer> parse_transfer(std::string_view text, const Submitter& submitter);

}  // namespace drover::frontend::pbs
