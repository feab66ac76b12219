#pragma once

#include "dialects/common/drafting.hpp"

namespace drover::frontend::pbs {

inline constexpr std::string_view kPrefix = "#PBS";
inline constexpr std::string_view kQsubLetters =
    "a:A:b:c:C:d:D:e:EfF:hi:Ij:J:k:K:l:L:m:M:nN:o:p:P:q:r:R:S:t:T:u:v:Vw:W:xXz";

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place);

/// Refuses the options for features that Drover lacks, and names the feature.
Result<> check_supported(const std::vector<Option>& options);

/// Turns a script and qsub's options into a job that behaves as it would under Torque. A later
/// option wins over an earlier one.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust);

/// Applies qsub's options to a job that has been drafted already. qalter uses this, and so does
/// qsub for a script in another dialect.
Result<> apply_to_existing(Draft& draft, const std::vector<Option>& options,
                           const Submitter& submitter, Warnings& warnings);

/// Whether -W block=true asks qsub to wait for the job.
bool asks_to_block(const std::vector<Option>& options);

}  // namespace drover::frontend::pbs
