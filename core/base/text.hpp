#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

/// Returns nothing unless all of `text` is a number that fits the type.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

std::vector<std::string_view> split(std::string_view text, char separator);
/// Splits the text at runs of blanks and line ends.
std::vector<std::string_view> words_of(std::string_view text);
/// Whether `word` is in a list whose items are separated by single spaces.
bool is_one_of(std::string_view word, std::string_view blank_separated);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Returns the parts before and after the first `separator`. If there is no separator, the second
/// part is absent.
std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text,
                                                                 char separator);
std::string_view trim(std::string_view text);
/// Removes a leading UTF-8 byte order mark.
std::string_view without_bom(std::string_view text);
std::string lowercase(std::string_view text);
std::string uppercase(std::string_view text);
std::string replace_all(std::string_view text, std::string_view old, std::string_view fresh);
bool starts_with_digit(std::string_view text);

/// Escapes control characters, so that text from a user cannot control a terminal or forge a line
/// in a log.
std::string printable(std::string_view text);

/// Prepares text from a user for a message: it is quoted, escaped, and shortened if it is long.
std::string quote(std::string_view text);

/// Quotes the text so that a POSIX shell reads it as one word.
std::string shell_word(std::string_view text);

/// Returns text such as "1 job" or "2 jobs".
std::string counted(uint64_t count, std::string_view noun);

}  // namespace drover
