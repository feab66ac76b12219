#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/script.hpp"
#include "client/text/check_choice.hpp"

// Parses other schedulers' options, whether they stand on a command line or in a script's
// directives.

namespace drover::frontend {

using Arguments = std::vector<std::string>;

struct Option {
  char letter = 0;
  std::string value;
  std::string place;      ///< Where the option was given, for messages: "-l", or "job.sh:3: -l".
  std::string_view name;  ///< The long name from its `OptionSpec`, if it has one.
};

struct ParsedArguments {
  std::vector<Option> options;
  std::vector<std::string> operands;
  std::optional<size_t> dashes_at;  ///< The number of operands before "--", if that was given.

  /// These find an option by its letter or its long name. If it is given twice, the last one
  /// counts.
  [[nodiscard]] std::optional<std::string> value(char letter) const;
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] bool has(auto key) const { return value(key).has_value(); }
};

/// What follows an option. A `glued_value` is optional, and must be joined on, as in --nice=5.
enum class Takes : uint8_t { nothing, value, glued_value, two_values };

struct OptionSpec {
  std::string_view name;
  Takes takes = Takes::value;
  char letter = 0;
};

/// Whether options may follow an operand, or the first operand ends them.
enum class Operands : uint8_t { anywhere, last };

// In these three parsers, `place` says where the words come from. Unless it is empty, it starts
// each error message and the place of each option.

/// Parses single letters as GNU getopt does. If `letters` starts with +, the first operand ends the
/// options.
Result<ParsedArguments> parse_short_options(const Arguments& words, std::string_view letters,
                                            const std::string& place = "");
/// Parses letters and long names as GNU getopt_long does.
Result<ParsedArguments> parse_long_options(const Arguments& words,
                                           std::span<const OptionSpec> option_specs,
                                           Operands operands, const std::string& place = "");
/// Parses whole names after one dash, as LSF and Grid Engine write them, up to the first operand.
/// If an option takes two values, they are joined by a blank.
Result<ParsedArguments> parse_single_dash_options(const Arguments& words,
                                                  std::span<const OptionSpec> option_specs,
                                                  const std::string& place = "");

using OptionParser =
    std::function<Result<ParsedArguments>(const Arguments&, const std::string& place)>;
/// Parses a script's directives, and returns their options in order. Any other word is dropped with
/// a warning.
Result<std::vector<Option>> options_of_directives(const std::vector<Directive>& directives,
                                                  const OptionParser& read,
                                                  std::vector<std::string>& warnings);

/// Calls `apply` with each option in turn. It stops at an error, and adds the option's place to it.
Result<> apply_each(const std::vector<Option>& options,
                    const std::function<Result<>(const Option&)>& apply);

std::optional<std::string> last_value(const std::vector<Option>& options, char letter);
/// Refuses as unsupported the first option that has one of these letters.
Result<> refuse_letters(const std::vector<Option>& options, std::string_view letters);
tl::unexpected<Error> unsupported(std::string_view what);
/// Refuses a word that starts with a long dash, which is what a word processor makes of a hyphen.
Result<> check_dash(const std::string& word);
/// Reads a number of cores, nodes or devices.
Result<uint32_t> parse_count(std::string_view text, uint32_t least = 1);

}  // namespace drover::frontend
