// The standard library of GCC 12.2 converts a path's narrow text with mbrtowc(), which does not
// support UTF-8 on Windows. The linker sends those calls here instead.

#include <windows.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cwchar>
#include <utility>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker sets the name.
extern "C" size_t __wrap_mbrtowc(wchar_t* unit, const char* text, size_t size, mbstate_t* state) {
  // A character may need two UTF-16 units. The second is kept in `state`, and is returned by the
  // next call, which consumes the character's last byte.
  if (*state != 0) {
    *unit = static_cast<wchar_t>(std::exchange(*state, 0));
    return 1;
  }
  const size_t length =
      std::clamp<size_t>(std::countl_one(static_cast<unsigned char>(*text)), 1, size);
  std::array<wchar_t, 2> units = {L'\uFFFD'};
  const int count = ::MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text,
                                          static_cast<int>(length), units.data(), units.size());
  *unit = units[0];
  *state = count == 2 ? units[1] : 0;
  return count == 0 ? 1 : length + 1 - static_cast<size_t>(count);
}
