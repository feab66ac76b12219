#pragma once

#include "client/submission/draft.hpp"

namespace drover::frontend {

// The job options that say what becomes of a job, or of an array, when something fails.

Result<> set_retries(Draft& draft, const std::string& text, const Submitter& submitter);
/// Reads a list of exit codes and reasons, such as "3,75,time_limit".
Result<> set_retry_on(Draft& draft, const std::string& list, const Submitter& submitter);
Result<> set_retry_delay(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_retry_memory(Draft& draft, const std::string& text, const Submitter& submitter);
/// Reads "20", or "5%" of all members.
Result<> set_max_failures(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_keep_output(Draft& draft, const std::string& text, const Submitter& submitter);
Result<> set_stage_out_on(Draft& draft, const std::string& text, const Submitter& submitter);

/// Reads a positive number that `sign` follows, as in "1.5x" or "5%".
std::optional<double> number_before(char sign, std::string_view text);

}  // namespace drover::frontend
