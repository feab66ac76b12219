#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "client/submission/draft.hpp"

// Drover's own dialect. One table serves the command line, #DROVER lines and JSON Lines.
namespace drover::cli {

struct JobOption {
  std::string_view name;
  std::string_view value_name;  ///< Empty for a flag, whose value is "true" or "false".
  std::string_view help;
  Result<> (*apply)(Draft& draft, const std::string& value, const Submitter& submitter);
};

std::span<const JobOption> job_options();
const JobOption* find_job_option(std::string_view name);
/// A suggestion for a name that is no option. `prefix` goes before the one that it suggests.
std::string suggest_job_option(std::string_view name, std::string_view prefix);

struct ChosenOption {
  const JobOption* option = nullptr;
  std::string value;
  std::string place;  ///< For messages: "--time", or "job.sh:3: --time".
};

Result<> apply(const std::vector<ChosenOption>& choices, Draft& draft, const Submitter& submitter);

/// Warnings about choices that are valid, but may well be slips.
std::vector<std::string> warnings_about(const std::vector<ChosenOption>& choices);

/// A script with its directives read, from which any number of jobs can be drafted.
class JobScript {
 public:
  static Result<JobScript> read(const std::string& path, DialectPicker pick_dialect,
                                std::vector<std::string>& warnings);
  static Result<JobScript> from(Script script, DialectPicker pick_dialect,
                                std::vector<std::string>& warnings);

  /// `choices` count for more than the directives.
  Result<Draft> draft(const std::vector<std::string>& arguments,
                      const std::vector<ChosenOption>& choices, const Submitter& submitter,
                      std::vector<std::string>& warnings) const;

 private:
  Script script_;
  DirectiveTranslator translate_;  ///< Empty if it has no directives for another scheduler.
  std::vector<ChosenOption> own_choices_;
};

Result<Draft> draft_command(std::vector<std::string> command,
                            const std::vector<ChosenOption>& choices, const Submitter& submitter);

/// With no command, the job is the user's shell.
Result<Draft> draft_interactive(std::vector<std::string> command,
                                const std::vector<ChosenOption>& choices,
                                const Submitter& submitter);

}  // namespace drover::cli
