#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/script.hpp"
#include "client/text/check_choice.hpp"

// Other schedulers' options, from command lines and from directives.

namespace drover::cli {

using Arguments = std::vector<std::string>;

struct Option {
  char letter = 0;
  std::string value;
  std::string place;      ///< For messages: "-l", or "job.sh:3: -l".
  std::string_view name;  ///< From its Spelling, if it has one.
};

struct ParsedArguments {
  std::vector<Option> options;
  std::vector<std::string> operands;
  std::optional<size_t> dashes_at;  ///< The number of operands before "--", if that is there.

  /// These look for a letter or a name. The last that is given counts.
  [[nodiscard]] std::optional<std::string> value(char letter) const;
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] bool has(auto key) const { return value(key).has_value(); }
};

enum class Takes : uint8_t { nothing, value, glued_value, two_values };

struct OptionSpec {
  std::string_view name;
  Takes takes = Takes::value;
  char letter = 0;
};

enum class Operands : uint8_t { anywhere, last };

// In all three, `place` starts each message, unless it is empty.

/// As GNU getopt. If `letters` starts with +, the first operand ends the options.
Result<ParsedArguments> parse_short_options(const Arguments& words, std::string_view letters,
                                            const std::string& place = "");
/// As GNU getopt_long.
Result<ParsedArguments> parse_long_options(const Arguments& words,
                                           std::span<const OptionSpec> option_specs,
                                           Operands operands, const std::string& place = "");
/// Whole names after one dash, up to the first operand. Two values are joined by a blank.
Result<ParsedArguments> parse_single_dash_options(const Arguments& words,
                                                  std::span<const OptionSpec> option_specs,
                                                  const std::string& place = "");

using OptionParser =
    std::function<Result<ParsedArguments>(const Arguments&, const std::string& place)>;
/// The options in a script's directives, in order. Other words are dropped, with a warning.
Result<std::vector<Option>> options_of_directives(const std::vector<Directive>& directives,
                                                  const OptionParser& read,
                                                  std::vector<std::string>& warnings);

/// Calls `apply` with each option in turn. It stops at an error, and adds the option's place to it.
Result<> apply_each(const std::vector<Option>& options,
                    const std::function<Result<>(const Option&)>& apply);

std::optional<std::string> last_value(const std::vector<Option>& options, char letter);
/// Refuses the first of these letters that is among the options.
Result<> refuse_letters(const std::vector<Option>& options, std::string_view letters);
tl::unexpected<Error> unsupported(std::string_view what);
/// Refuses a word that starts with a dash which a word processor has made long.
Result<> check_dash(const std::string& word);
/// A number of cores, nodes or devices.
Result<uint32_t> parse_count(std::string_view text, uint32_t least = 1);

}  // namespace drover::cli
