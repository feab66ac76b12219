#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::sge {

inline constexpr std::string_view kPrefix = "#$";
/// If this variable is "gridengine", qsub reads every command line as Grid Engine's.
inline constexpr const char* kQsubVariable = "DROVER_QSUB";

/// Parses the options of Grid Engine's qsub, up to the first operand or to "--".
Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place);

/// Whether this word, with its dash, is one of those options.
bool is_option(std::string_view word);

/// Returns the options that are in force. Those of the user's .sge_request files come first, each
/// -@ is replaced by the options in its file, and -clear drops all that came before it.
Result<std::vector<Option>> options_in_force(const std::vector<Option>& options,
                                             const Submitter& submitter, Warnings& warnings);

}  // namespace drover::frontend::sge
