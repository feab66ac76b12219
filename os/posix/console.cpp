#include "os/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cwchar>

namespace drover::os {

std::string_view program_name() { return program_invocation_short_name; }

bool is_terminal(FILE* stream) { return ::isatty(::fileno(stream)) == 1; }

size_t terminal_columns() {
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col;
}

size_t width_of(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  const size_t length = std::mbstowcs(wide.data(), text.c_str(), wide.size());
  const int width = length > wide.size() ? -1 : ::wcswidth(wide.data(), length);
  return width < 0 ? text.size() : static_cast<size_t>(width);
}

}  // namespace drover::os
