#pragma once

#include <catch2/catch.hpp>

#include <string>
#include <string_view>

#include "client/submission/dialect.hpp"

// Runs the translators with no cluster. A script goes through the registry, as in `drover submit`.
namespace drover::test {

/// The user ann, at 13:00 on 2 January 2027, in /ann/work on the host login. The folders do not
/// exist, and no server is asked.
frontend::Submitter ann();

/// The job that a script called "job" with these directives becomes. It must be accepted.
frontend::Draft draft_of(const std::string& directives, const frontend::AdjustDraft& adjust = {});
/// The message with which such a script is refused, or "accepted".
std::string refusal_of(const std::string& directives);
/// The warnings about such a script, one to a line.
std::string warnings_about(const std::string& directives);

/// The value or template that the job's variable ends up with, or "unset".
std::string variable_of(const frontend::Draft& draft, std::string_view name);
/// The job's dependencies, as in "succeeded:12 ended:13[2]".
std::string dependencies_of(const frontend::Draft& draft);

}  // namespace drover::test
