#include "dialects/common/options.hpp"

#include <getopt.h>

#include <algorithm>
#include <ranges>

#include "client/text/suggestion.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

constexpr int kOperand = 1;
constexpr int kFirstLongOption = 256;

std::string prefix_for(const std::string& place) { return place.empty() ? "" : place + ": "; }

tl::unexpected<Error> bad_option(const std::string& place, std::string_view name, bool is_known,
                                 const std::string& hint = "") {
  return fail(Fault::invalid, "{}{} {}{}", prefix_for(place), quote(name),
              is_known ? "needs a value on the same line"
                       : "is not an option here, or is not supported; remove it",
              is_known ? "" : hint);
}

std::string suggest_option(std::string_view word, std::span<const OptionSpec> option_specs,
                           std::string_view dashes) {
  std::vector<std::string> names;
  std::ranges::transform(
      option_specs, std::back_inserter(names),
      [&](const OptionSpec& option_spec) { return fmt::format("{}{}", dashes, option_spec.name); });
  return suggestion(cut(word, '=').first, names);
}

/// A wrapper around getopt_long that owns the strings its table points to. getopt keeps its state
/// in globals, so two threads must not use this at once.
class Getopt {
 public:
  Getopt(std::string_view letters, std::span<const OptionSpec> option_specs)
      : option_specs_(option_specs) {
    // A leading dash makes getopt return operands in order, and the colon makes it tell a missing
    // value from an unknown letter.
    pattern_ = letters.starts_with('+') ? fmt::format("+:{}", letters.substr(1))
                                        : fmt::format("-:{}", letters);
    names_.reserve(option_specs.size());
    for (const auto& [name, takes, letter] : option_specs) {
      const int argument =
          takes == Takes::glued_value ? optional_argument : static_cast<int>(takes == Takes::value);
      table_.push_back({names_.emplace_back(name).c_str(), argument, nullptr,
                        kFirstLongOption + static_cast<int>(table_.size())});
      pattern_ += letter == 0 ? "" : letter + std::string(static_cast<size_t>(argument), ':');
    }
    table_.emplace_back();
  }

  [[nodiscard]] Result<ParsedArguments> read(const Arguments& words,
                                             const std::string& place) const {
    std::vector<char*> argv = os::c_strings(words);
    std::string program = "drover";
    argv.insert(argv.begin(), program.data());
    ParsedArguments read;
    optind = 0;
    const char* last_value = nullptr;
    for (int found = next(argv); found != -1; found = next(argv)) {
      if (found == '?' || found == ':') {
        const bool is_letter = optopt > 0 && optopt < kFirstLongOption;
        const std::string word = is_letter ? std::string{'-', static_cast<char>(optopt)}
                                           : argv[static_cast<size_t>(optind) - 1];
        return bad_option(place, word, found == ':',
                          is_letter ? "" : suggest_option(word, option_specs_, "--"));
      }
      last_value = optarg;
      found == kOperand ? static_cast<void>(read.operands.emplace_back(optarg))
                        : read.options.push_back(option_of(found, place));
    }
    if (const char* last = argv[static_cast<size_t>(optind) - 1];
        last != last_value && std::string_view(last) == "--") {
      read.dashes_at = read.operands.size();
    }
    read.operands.insert(read.operands.end(), argv.begin() + optind, argv.end() - 1);
    return read;
  }

 private:
  int next(std::vector<char*>& argv) const {
    return ::getopt_long(static_cast<int>(argv.size() - 1), argv.data(), pattern_.c_str(),
                         table_.data(), nullptr);
  }

  [[nodiscard]] Option option_of(int found, const std::string& place) const {
    const std::string value = optarg == nullptr ? "" : optarg;
    if (found >= kFirstLongOption) {
      const OptionSpec& option_spec = option_specs_[static_cast<size_t>(found - kFirstLongOption)];
      return {option_spec.letter, value, fmt::format("{}--{}", prefix_for(place), option_spec.name),
              option_spec.name};
    }
    const auto letter = static_cast<char>(found);
    const auto option_spec = std::ranges::find(option_specs_, letter, &OptionSpec::letter);
    return {letter, value, fmt::format("{}-{}", prefix_for(place), letter),
            option_spec == option_specs_.end() ? "" : option_spec->name};
  }

  std::span<const OptionSpec> option_specs_;
  std::string pattern_;
  std::vector<std::string> names_;
  std::vector<option> table_;
};

template <class Key, class Field>
std::optional<std::string> last_with(const std::vector<Option>& options, Key key, Field field) {
  const auto latest_first = std::views::reverse(options);
  const auto found = std::ranges::find(latest_first, key, field);
  return found == latest_first.end() ? std::nullopt : std::optional(found->value);
}

}  // namespace

std::optional<std::string> last_value(const std::vector<Option>& options, char letter) {
  return last_with(options, letter, &Option::letter);
}

std::optional<std::string> ParsedArguments::value(char letter) const {
  return last_value(options, letter);
}

std::optional<std::string> ParsedArguments::value(std::string_view name) const {
  return last_with(options, name, &Option::name);
}

Result<ParsedArguments> parse_short_options(const Arguments& words, std::string_view letters,
                                            const std::string& place) {
  return Getopt(letters, {}).read(words, place);
}

Result<ParsedArguments> parse_long_options(const Arguments& words,
                                           std::span<const OptionSpec> option_specs,
                                           Operands operands, const std::string& place) {
  return Getopt(operands == Operands::last ? "+" : "", option_specs).read(words, place);
}

Result<ParsedArguments> parse_single_dash_options(const Arguments& words,
                                                  std::span<const OptionSpec> option_specs,
                                                  const std::string& place) {
  ParsedArguments read;
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-'); ++word) {
    const auto option_spec =
        std::ranges::find(option_specs, std::string_view(*word).substr(1), &OptionSpec::name);
    if (option_spec == option_specs.end()) {
      return bad_option(place, *word, false, suggest_option(*word, option_specs, "-"));
    }
    const int values = option_spec->takes == Takes::two_values
                           ? 2
                           : static_cast<int>(option_spec->takes == Takes::value);
    if (words.end() - word <= values) {
      return bad_option(place, *word, true);
    }
    read.options.push_back({0, join({word + 1, word + 1 + values}, " "), prefix_for(place) + *word,
                            option_spec->name});
    word += values;
  }
  read.operands.assign(word, words.end());
  return read;
}

Result<std::vector<Option>> options_of_directives(const std::vector<Directive>& directives,
                                                  const OptionParser& read,
                                                  std::vector<std::string>& warnings) {
  std::vector<Option> options;
  for (const auto& [place, words, is_in_here_document] : directives) {
    DROVER_TRY(const ParsedArguments line, read(words, place));
    for (const std::string& word : line.operands) {
      if (const Result<> plain = check_dash(word); !plain) {
        return fail_at(place, plain.error());
      }
    }
    if (std::ranges::count(words, "=") > 0) {
      return fail(Fault::invalid, "{}: an equals sign stands alone; remove the blanks around it",
                  place);
    }
    if (!line.operands.empty()) {
      const std::string& word = line.operands.front();
      warnings.push_back(fmt::format(
          "{}: {} is ignored, because {}", place, quote(word),
          word.find('=') == std::string::npos
              ? "it is not an option; put a value with spaces in quotes, and # before a comment"
              : "a space comes before it; join it on with a comma"));
    }
    options.insert(options.end(), line.options.begin(), line.options.end());
  }
  return options;
}

Result<> apply_each(const std::vector<Option>& options,
                    const std::function<Result<>(const Option&)>& apply) {
  for (const Option& option : options) {
    if (const Result<> applied = apply(option); !applied) {
      return fail_at(option.place, applied.error());
    }
  }
  return {};
}

Result<> refuse_letters(const std::vector<Option>& options, std::string_view letters) {
  for (const Option& option : options) {
    if (letters.find(option.letter) != std::string_view::npos) {
      return unsupported(option.place);
    }
  }
  return {};
}

tl::unexpected<Error> unsupported(std::string_view what) {
  return fail(Fault::unsupported, "{} is not supported; remove it", what);
}

Result<> check_dash(const std::string& word) {
  if (word.starts_with("\u2013") || word.starts_with("\u2014") || word.starts_with("\u2212")) {
    return fail(Fault::invalid, "{} starts with a long dash; type a plain - instead", quote(word));
  }
  return {};
}

Result<uint32_t> parse_count(std::string_view text, uint32_t least) {
  const auto count = parse_integer<uint32_t>(text);
  if (!count || *count < least || *count > limits::kCores) {
    return fail(Fault::invalid, "{} is not a count from {} to {}", quote(text), least,
                limits::kCores);
  }
  return *count;
}

}  // namespace drover::frontend
