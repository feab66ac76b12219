#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

// Drover's own job options. One table serves the command line, #DROVER lines, `--from` files and
// the API, so a new option needs only a row in job_options.cpp.
namespace drover::frontend {

/// One row of the table of options.
struct JobOption {
  /// What becomes of a value that has a sweep's columns.
  enum class Columns : uint8_t { refused, in_template, in_request };

  struct Traits {
    bool is_alterable = false;  ///< `drover alter` and the API can change it after submission.
    bool may_repeat = false;    ///< Each use adds to the others, so JSON may give a list.
    Columns columns = Columns::refused;
    std::string_view resource;  ///< The part of the request that it sets, if a row or a retry can.
  };
  std::string_view name;
  std::string_view value_name;  ///< Empty for a flag, whose value is "true" or "false".
  std::string_view help;
  Result<> (*apply)(Draft& draft, const std::string& value, const Submitter& submitter);
  Traits traits;
};

std::span<const JobOption> job_options();
const JobOption* find_job_option(std::string_view name);
/// Suggests the option that an unknown name may have meant, as suggestion() does. `prefix` is put
/// before the suggested name.
std::string suggest_job_option(std::string_view name, std::string_view prefix);

/// One use of an option, with the value that the user gave.
struct ChosenOption {
  const JobOption* option = nullptr;
  std::string value;
  std::string place;  ///< Where it was written, as in "--time" or "job.sh:3: --time".
};

/// Changes the draft by each option in turn, so that a later one wins over an earlier one.
Result<> apply(const std::vector<ChosenOption>& choices, Draft& draft, const Submitter& submitter);

/// Warnings about values that are valid but are probably mistakes.
std::vector<std::string> warnings_about(const std::vector<ChosenOption>& choices);

}  // namespace drover::frontend
