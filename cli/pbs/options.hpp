#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/script.hpp"

namespace drover::cli::pbs {

inline constexpr std::string_view kPrefix = "#PBS";
inline constexpr std::string_view kQsubLetters =
    "a:A:b:c:C:d:D:e:EfF:hi:Ij:J:k:K:l:L:m:M:nN:o:p:P:q:r:R:S:t:T:u:v:Vw:W:xXz";

struct Option {
  char letter = 0;
  std::string value;
  std::string place;  ///< For messages: "-l", or "job.sh:3: -l".
};

struct Words {
  std::vector<Option> options;
  std::vector<std::string> operands;
  bool wants_help = false;
  bool wants_version = false;
};

/// Reads words as GNU getopt does. `place` starts each message, unless it is empty. If `letters`
/// starts with +, the first operand ends the options.
Result<Words> read_words(const std::vector<std::string>& words, std::string_view letters,
                         const std::string& place);

/// qsub's options from a script's directives, in order.
Result<std::vector<Option>> read_options(const std::vector<Directive>& directives,
                                         std::vector<std::string>& warnings);

std::optional<std::string> last_value(const std::vector<Option>& options, char letter);

}  // namespace drover::cli::pbs
