#pragma once

#include <string>

#include "client/submission/draft.hpp"

// The job options that name files and folders. Each turns what the user wrote into a path template.
namespace drover::frontend {

Result<> set_directory(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_input(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_scratch(Draft& draft, const std::string& flag, const Submitter& submitter);
Result<> set_output_log(Draft& draft, const std::string& text, const Submitter& submitter);

/// Reads "HERE[:THERE]", where HERE is on the submit host and THERE is on the node.
Result<> add_stage_in(Draft& draft, const std::string& text, const Submitter& submitter);
/// Reads "THERE[:HERE]".
Result<> add_stage_out(Draft& draft, const std::string& text, const Submitter& submitter);

/// The template for the value of --output or --error. A relative path starts from the folder that
/// the job is submitted in. The result ends with a slash if it names a folder.
Result<std::string> output_path(const std::string& text, const Submitter& submitter);

}  // namespace drover::frontend
