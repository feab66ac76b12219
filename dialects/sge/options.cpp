#include "dialects/sge/options.hpp"

#include <algorithm>
#include <array>

#include "client/submission/local_files.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/files.hpp"

namespace drover::frontend::sge {
namespace {

using enum Takes;

/// The options of Son of Grid Engine, and those that Univa and Altair have added.
constexpr auto kOptions = std::to_array<OptionSpec>({
    {"@"},
    {"a"},
    {"ac"},
    {"ar"},
    {"A"},
    {"b"},
    {"binding"},
    {"c"},
    {"ckpt"},
    {"clear", nothing},
    {"C"},
    {"cwd", nothing},
    {"dc"},
    {"dl"},
    {"e"},
    {"g"},
    {"h", nothing},
    {"hard", nothing},
    {"help", nothing},
    {"hold_jid"},
    {"hold_jid_ad"},
    {"i"},
    {"j"},
    {"jc"},
    {"js"},
    {"jsv"},
    {"l"},
    {"m"},
    {"M"},
    {"masterq"},
    {"mbind"},
    {"N"},
    {"notify", nothing},
    {"now"},
    {"o"},
    {"ot"},
    {"p"},
    {"P"},
    {"par"},
    {"pe", two_values},
    {"pty"},
    {"q"},
    {"r"},
    {"R"},
    {"rou"},
    {"S"},
    {"sc"},
    {"shell"},
    {"soft", nothing},
    {"sync"},
    {"t"},
    {"tc"},
    {"tcon"},
    {"terse", nothing},
    {"umask"},
    {"v"},
    {"V", nothing},
    {"verify", nothing},
    {"w"},
    {"wd"},
});

const OptionSpec* find_option(std::string_view word) {
  const auto* found = word.starts_with('-')
                          ? std::ranges::find(kOptions, word.substr(1), &OptionSpec::name)
                          : kOptions.end();
  return found == kOptions.end() ? nullptr : found;
}

/// The number of words that the option takes, with its own.
size_t length_of(const OptionSpec& option) {
  if (option.takes == two_values) {
    return 3;
  }
  return option.takes == value ? 2 : 1;
}

/// Moves the first option of `rest` to `plain`, in a form that has a fixed number of words. It
/// returns false if `rest` starts with no option.
bool take_option(std::span<const std::string>& rest, Arguments& plain) {
  if (rest.size() > 3 && is_one_of(rest[0], "-mods -adds") && rest[1] == "l_hard") {
    plain.insert(plain.end(), {"-l", rest[2] + "=" + rest[3]});
    rest = rest.subspan(4);
    return true;
  }
  if (rest.size() > 2 && rest[0] == "-binding" && is_one_of(rest[1], "env pe set")) {
    plain.insert(plain.end(), {rest[0], rest[2]});
    rest = rest.subspan(3);
    return true;
  }
  const OptionSpec* option = rest.empty() ? nullptr : find_option(rest[0]);
  if (option == nullptr) {
    return false;
  }
  const auto whole = rest.first(std::min(rest.size(), length_of(*option)));
  plain.insert(plain.end(), whole.begin(), whole.end());
  rest = rest.subspan(whole.size());
  return true;
}

/// Reads a file of options, whose lines are like directives without their prefix.
Result<std::vector<Option>> options_of_file(const os::Path& path, Warnings& warnings) {
  if (!may_inspect_files()) {
    return unsupported("a file of options, in a job that is sent over HTTP,");
  }
  DROVER_TRY(const std::string text, os::read_file(path, limits::kScript));
  const std::string lines = "#$ " + replace_all(without_bom(text), "\n", "\n#$ ");
  DROVER_TRY(const Script script, make_script(path.native(), lines));
  DROVER_TRY(const auto directives, scan_directives(script, kPrefix, warnings));
  DROVER_TRY(std::vector<Option> options,
             options_of_directives(directives, parse_options, warnings));
  if (const auto nested = std::ranges::find(options, "@", &Option::name); nested != options.end()) {
    return fail_at(nested->place, unsupported("a file of options within another").value());
  }
  return options;
}

}  // namespace

bool is_option(std::string_view word) { return find_option(word) != nullptr; }

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place) {
  Arguments plain;
  std::span<const std::string> rest = words;
  while (take_option(rest, plain)) {
  }
  const bool has_dashes = !rest.empty() && is_one_of(rest[0], "-- -");
  if (!has_dashes) {
    plain.insert(plain.end(), rest.begin(), rest.end());
  }
  DROVER_TRY(ParsedArguments parsed, parse_single_dash_options(plain, kOptions, place));
  if (has_dashes) {
    parsed.dashes_at = 0;
    parsed.operands.assign(rest.begin() + 1, rest.end());
  }
  return parsed;
}

Result<std::vector<Option>> options_in_force(const std::vector<Option>& options,
                                             const Submitter& submitter, Warnings& warnings) {
  std::vector<Option> given;
  for (const os::Path& folder : {os::Path(submitter.account.home), submitter.directory}) {
    if (const os::Path path = folder / ".sge_request"; exists_here(path.native()).value_or(false)) {
      given.push_back({0, path.native(), ".sge_request", "@"});
    }
  }
  given.insert(given.end(), options.begin(), options.end());
  std::vector<Option> all;
  for (const Option& option : given) {
    DROVER_TRY(const std::vector<Option> meant,
               option.name == "@" ? options_of_file(submitter.directory / option.value, warnings)
                                  : std::vector{option});
    for (const Option& one : meant) {
      one.name == "clear" ? all.clear() : all.push_back(one);
    }
  }
  return all;
}

}  // namespace drover::frontend::sge
