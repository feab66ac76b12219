#pragma once

#include <nlohmann/json_fwd.hpp>

#include "client/options/job_options.hpp"

namespace drover::frontend {

/// A job as it is written in JSON, on a line of a `--from` file or in a request to the API.
struct JobObject {
  std::optional<std::vector<std::string>> command;
  std::string script;  ///< `script` and `arguments` are used only if there is no command.
  std::vector<std::string> arguments;
  std::vector<ChosenOption> choices;
  /// The table of a sweep: a list of objects or the path of a file. It points into the JSON.
  const nlohmann::json* each = nullptr;
  bool is_each_line = false;
};

/// The object's own keys win over `defaults`.
Result<JobObject> read_job_object(const nlohmann::json& job,
                                  const std::vector<ChosenOption>& defaults);

/// Adds one key to `choices`, as the job option of that name. For an option that may be repeated, a
/// list gives several values, and an object gives NAME=value pairs.
Result<> add_choices(const std::string& key, const nlohmann::json& value,
                     std::vector<ChosenOption>& choices);

/// Refuses JSON text in which an object has the same key twice, since `parsed`, which was made from
/// that text, has silently kept only the last value.
Result<> check_keys_are_unique(std::string_view text, const nlohmann::json& parsed);

}  // namespace drover::frontend
