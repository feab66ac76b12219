#include "core/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace drover {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::optional rest = text; rest;) {
    std::tie(parts.emplace_back(), rest) = cut(*rest, separator);
  }
  return parts;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!trim(text).empty()) {
    text = trim(text);
    text.remove_prefix(words.emplace_back(text.substr(0, text.find_first_of(" \t\r\n"))).size());
  }
  return words;
}

bool is_one_of(std::string_view word, std::string_view blank_separated) {
  for (std::optional rest = blank_separated; rest;) {
    std::string_view choice;
    std::tie(choice, rest) = cut(*rest, ' ');
    if (choice == word) {
      return true;
    }
  }
  return false;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text,
                                                                 char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) {
    return {text, std::nullopt};
  }
  return {text.substr(0, at), text.substr(at + 1)};
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kBom) ? kBom.size() : 0);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::string uppercase(std::string_view text) {
  std::string upper(text);
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  return upper;
}

std::string replace_all(std::string_view text, std::string_view old, std::string_view fresh) {
  std::string changed;
  for (size_t at = text.find(old); at != std::string_view::npos; at = text.find(old)) {
    changed.append(text.substr(0, at)).append(fresh);
    text.remove_prefix(at + old.size());
  }
  return changed.append(text);
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

namespace {

/// Escapes the last character of `text` if it is a Unicode direction override or isolate, which
/// could make a terminal show the rest of the line backwards.
void escape_direction_override(std::string& text) {
  if (text.size() < 3 || text[text.size() - 3] != '\xE2') {
    return;
  }
  const auto low_bits = [&](size_t from_end) {
    return static_cast<unsigned char>(text[text.size() - from_end]) & 0x3FU;
  };
  const unsigned point = 0x2000U | (low_bits(2) << 6U) | low_bits(1);
  if ((point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069)) {
    text.replace(text.size() - 3, 3, fmt::format("\\u{:04x}", point));
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  unsigned char previous = 0;
  for (const unsigned char byte : text) {
    if (byte < 0x20 || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else if (previous == 0xC2 && byte >= 0x80 && byte <= 0x9F) {  // The C1 controls in UTF-8.
      shown.pop_back();
      shown += fmt::format("\\u{:04x}", byte);
    } else {
      shown += static_cast<char>(byte);
      if (byte >= 0x80) {
        escape_direction_override(shown);
      }
    }
    previous = byte;
  }
  return shown;
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 200;
  return fmt::format("'{}{}'", printable(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) {
    word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  }
  return word + "'";
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace drover
