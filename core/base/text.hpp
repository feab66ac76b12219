#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

/// The whole of `text` as a number, or nothing.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

std::vector<std::string_view> split(std::string_view text, char separator);
/// The words between blanks and line ends.
std::vector<std::string_view> words_of(std::string_view text);
/// Whether `word` is one of `blank_separated`.
bool is_one_of(std::string_view word, std::string_view blank_separated);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The parts before and after the first `separator`; the second is absent without one.
std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text,
                                                                 char separator);
std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
std::string lowercase(std::string_view text);
std::string uppercase(std::string_view text);
std::string replace_all(std::string_view text, std::string_view old, std::string_view fresh);
bool starts_with_digit(std::string_view text);

/// Spells out control characters, so that users' text cannot steer a terminal or forge a log line.
std::string printable(std::string_view text);

/// Users' text as it stands in a message: in quotes, printable, and cut short if long.
std::string quote(std::string_view text);

/// One word for a POSIX shell.
std::string shell_word(std::string_view text);

/// "1 job", "2 jobs".
std::string counted(uint64_t count, std::string_view noun);

}  // namespace drover
