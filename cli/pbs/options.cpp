#include "cli/pbs/options.hpp"

#include <getopt.h>

#include <array>

#include "core/text.hpp"
#include "os/process.hpp"

namespace drover::cli::pbs {
namespace {

constexpr int kOperand = 1;
constexpr int kHelp = 256;
constexpr int kVersion = 257;

std::string why_dropped(const std::string& word) {
  const bool has_long_dash =
      word.starts_with("\u2013") || word.starts_with("\u2014") || word.starts_with("\u2212");
  std::string_view why =
      "it is not an option; put a value with spaces in quotes, and # before a comment";
  if (has_long_dash) {
    why = "it starts with a long dash; type a plain - instead";
  } else if (word.find('=') != std::string::npos) {
    why = "a space comes before it; join it on with a comma";
  }
  return fmt::format("{} is ignored, because {}", quote(word), why);
}

}  // namespace

Result<Words> read_words(const std::vector<std::string>& words, std::string_view letters,
                         const std::string& place) {
  constexpr std::array kLongOptions = {option{"help", no_argument, nullptr, kHelp},
                                       option{"version", no_argument, nullptr, kVersion}, option{}};
  // The dash keeps operands in place, and the colon tells a missing value from an unknown letter.
  const std::string pattern = letters.starts_with('+') ? fmt::format("+:{}", letters.substr(1))
                                                       : fmt::format("-:{}", letters);
  const std::string prefix = place.empty() ? "" : place + ": ";
  std::vector<char*> argv = os::c_strings(words);
  std::string program = "pbs";
  argv.insert(argv.begin(), program.data());
  const auto argc = static_cast<int>(argv.size() - 1);

  Words read;
  optind = 0;
  for (int found = 0; (found = ::getopt_long(argc, argv.data(), pattern.c_str(),
                                             kLongOptions.data(), nullptr)) != -1;) {
    if (found == '?' || found == ':') {
      const std::string name = optopt == 0 ? argv[static_cast<size_t>(optind) - 1]
                                           : std::string{'-', static_cast<char>(optopt)};
      return fail(Fault::invalid, "{}{} {}", prefix, quote(name),
                  found == '?' ? "is not an option; remove it" : "needs a value on the same line");
    }
    if (found == kOperand) {
      read.operands.emplace_back(optarg);
    } else if (found == kHelp || found == kVersion) {
      (found == kHelp ? read.wants_help : read.wants_version) = true;
    } else {
      const auto letter = static_cast<char>(found);
      read.options.push_back(
          {letter, optarg == nullptr ? "" : optarg, fmt::format("{}-{}", prefix, letter)});
    }
  }
  read.operands.insert(read.operands.end(), argv.begin() + optind, argv.end() - 1);
  return read;
}

Result<std::vector<Option>> read_options(const std::vector<Directive>& directives,
                                         std::vector<std::string>& warnings) {
  std::vector<Option> options;
  for (const auto& [place, words] : directives) {
    DROVER_TRY(Words read, read_words(words, kQsubLetters, place));
    if (read.wants_help || read.wants_version) {
      return fail(Fault::invalid, "{}: --help and --version belong on the command line", place);
    }
    if (!read.operands.empty()) {
      warnings.push_back(fmt::format("{}: {}", place, why_dropped(read.operands.front())));
    }
    options.insert(options.end(), read.options.begin(), read.options.end());
  }
  return options;
}

std::optional<std::string> last_value(const std::vector<Option>& options, char letter) {
  std::optional<std::string> value;
  for (const Option& option : options) {
    if (option.letter == letter) {
      value = option.value;
    }
  }
  return value;
}

}  // namespace drover::cli::pbs
