#include "dialects/condor/language/arguments.hpp"

#include <utility>

#include "core/base/text.hpp"

namespace drover::frontend::condor {

Result<std::vector<std::string>> split_arguments(std::string_view text) {
  if (text.starts_with('"') && (text.size() < 2 || !text.ends_with('"'))) {
    return fail(Fault::invalid,
                "the value starts with a double quote, and must end with one; a comment needs a "
                "line of its own");
  }
  if (!text.starts_with('"')) {
    const std::string plain = replace_all(text, "\\\"", "\"");
    const std::vector<std::string_view> words = words_of(plain);
    return std::vector<std::string>(words.begin(), words.end());
  }
  const std::string inner = replace_all(text.substr(1, text.size() - 2), "\"\"", "\"");
  std::vector<std::string> words;
  bool is_quoted = false;
  bool is_in_word = false;
  for (size_t i = 0; i < inner.size(); ++i) {
    if (!is_quoted && (inner[i] == ' ' || inner[i] == '\t' || inner[i] == '\n')) {
      is_in_word = false;
      continue;
    }
    std::string& word = std::exchange(is_in_word, true) ? words.back() : words.emplace_back();
    if (inner[i] != '\'') {
      word += inner[i];
    } else if (is_quoted && inner.substr(i, 2) == "''") {
      word += inner[i++];
    } else {
      is_quoted = !is_quoted;
    }
  }
  if (is_quoted) {
    return fail(Fault::invalid, "a single quote is never closed; write two for one that is meant");
  }
  return words;
}

}  // namespace drover::frontend::condor
