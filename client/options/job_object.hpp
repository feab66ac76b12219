#pragma once

#include <nlohmann/json_fwd.hpp>

#include "client/options/job_options.hpp"

namespace drover::cli {

/// A job as a JSON object has it: on a line of --from, or in a request to the API.
struct JobObject {
  std::optional<std::vector<std::string>> command;
  std::string script;  ///< These two count if there is no command.
  std::vector<std::string> arguments;
  std::vector<ChosenOption> choices;
};

/// Its own keys count for more than `defaults`.
Result<JobObject> read_job_object(const nlohmann::json& job,
                                  const std::vector<ChosenOption>& defaults);

/// One key, as the option of that name.
Result<> add_choices(const std::string& key, const nlohmann::json& value,
                     std::vector<ChosenOption>& choices);

/// Refuses JSON text in which an object has the same key twice, since `parsed`, which was made from
/// that text, has silently kept only the last value.
Result<> check_keys_are_unique(std::string_view text, const nlohmann::json& parsed);

}  // namespace drover::cli
