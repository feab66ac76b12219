#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/draft.hpp"
#include "cli/script.hpp"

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

struct Choice {
  const JobOption* option = nullptr;
  std::string value;
  std::string place;  ///< For messages: "--time", or "job.sh:3: --time".
};

/// A script with its directives, and then `choices` on top.
Result<Draft> draft_script(const Script& script, const std::vector<std::string>& arguments,
                           const std::vector<Choice>& choices, const Submitter& submitter,
                           std::vector<std::string>& warnings);

Result<Draft> draft_command(std::vector<std::string> command, const std::vector<Choice>& choices,
                            const Submitter& submitter);

}  // namespace drover::cli
