#include "client/text/escapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cwchar>

namespace drover::frontend {
namespace {

/// Decodes the first character in the UTF-8 locale that run_program() sets, and returns its length
/// in bytes and its value. The length is zero if the bytes are not a valid character.
std::pair<size_t, wchar_t> first_character(std::string_view text) {
  constexpr wchar_t kLast = 0x10FFFF;
  if (const auto byte = static_cast<unsigned char>(text.front()); byte < 0x80) {
    return {1, byte};
  }
  std::mbstate_t state{};
  wchar_t character = 0;
  const size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
  return {length > text.size() || character > kLast ? 0 : std::max<size_t>(length, 1), character};
}

}  // namespace

std::string escape_bytes(std::string_view text, std::string_view special) {
  const auto is_plain = [&](char c) {
    return c >= ' ' && c <= '~' && std::ranges::find(special, c) == special.end();
  };
  const auto plain = static_cast<size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
  std::string shown(text.substr(0, plain));
  text.remove_prefix(plain);
  while (!text.empty()) {
    const auto [length, c] = first_character(text);
    if (length == 0 || c < 0x20 || (c >= 0x7F && c <= 0x9F) || c == 0xFFFE || c == 0xFFFF) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    } else {
      shown.append(special.find(text.front()) == std::string_view::npos ? "" : "\\")
          .append(text.substr(0, length));
      text.remove_prefix(length);
    }
  }
  return shown;
}

bool is_utf8(std::string_view text) {
  for (size_t length = 1; length > 0 && !text.empty(); text.remove_prefix(length)) {
    length = first_character(text).first;
  }
  return text.empty();
}

}  // namespace drover::frontend
