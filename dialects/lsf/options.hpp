#pragma once

#include <string>
#include <string_view>

#include "dialects/common/options.hpp"

namespace drover::frontend::lsf {

inline constexpr std::string_view kPrefix = "#BSUB";

/// Parses bsub's options, up to the first operand.
Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place);

/// Refuses an option of LSF's that Drover cannot honour, and says what to do instead.
Result<> check_supported(const Option& option);
/// Whether it is -I or one of its kin, which connect the job to bsub's own streams.
bool is_interactive(const Option& option);
/// Whether the option only tunes LSF's own scheduling or bookkeeping.
bool has_no_effect(const Option& option);

}  // namespace drover::frontend::lsf
