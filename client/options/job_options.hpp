#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

// Drover's own dialect. One table serves the command line, #DROVER lines and JSON Lines.
namespace drover::cli {

/// One row of the table of options.
struct JobOption {
  struct Traits {
    bool is_alterable = false;  ///< `drover alter` and the API can change it after submission.
    bool may_repeat = false;    ///< Each use adds to the others, so JSON may give a list.
  };
  std::string_view name;
  std::string_view value_name;  ///< Empty for a flag, whose value is "true" or "false".
  std::string_view help;
  Result<> (*apply)(Draft& draft, const std::string& value, const Submitter& submitter);
  Traits traits;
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

}  // namespace drover::cli
