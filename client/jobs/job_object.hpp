#pragma once

#include <nlohmann/json_fwd.hpp>

#include "client/jobs/job_options.hpp"

namespace drover::cli {

/// A job as a JSON object has it: on a line of --from, or in a request to the API.
struct JobObject {
  std::optional<std::vector<std::string>> command;
  std::string script;  ///< These two count if there is no command.
  std::vector<std::string> arguments;
  std::vector<Choice> choices;
};

/// Its own keys count for more than `choices`.
Result<JobObject> read_job_object(const nlohmann::json& job, std::vector<Choice> choices);

/// One key, as the option of that name.
Result<> add_choices(const std::string& key, const nlohmann::json& value,
                     std::vector<Choice>& choices);

}  // namespace drover::cli
