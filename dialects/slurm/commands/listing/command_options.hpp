#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/options.hpp"

// The ways of reading options that Slurm's status commands share.

namespace drover::frontend::slurm {

/// Options that share a letter are synonyms, and all get the name of the first. `variables` has
/// pairs such as "SQUEUE_SORT=sort", and supplies the options that the command line lacks. A
/// --clusters that names another cluster is refused.
Result<ParsedArguments> parse_command(const Arguments& arguments,
                                      std::span<const OptionSpec> option_specs,
                                      std::string_view variables = "");

/// The items of all the comma-separated lists that were given for an option.
std::vector<std::string> list_in(const ParsedArguments& words, std::string_view name);

/// Prints the lines that stand above a listing's header: the cluster's name after --clusters, and
/// the time after --long or --iterate.
void print_preamble(const ParsedArguments& words, const std::string& cluster);

/// Calls `show` once, or for ever with the pause that --iterate gives.
Result<int> show_repeatedly(const ParsedArguments& words, const std::function<Result<>()>& show);

Result<> refuse_operands(const ParsedArguments& words);

}  // namespace drover::frontend::slurm
