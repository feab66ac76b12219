#include "os/console.hpp"

#include <io.h>

#include "os/windows/launch.hpp"

namespace drover::os {
namespace {

HANDLE handle_of(FILE* stream) {
  return ::GetStdHandle(stream == stdout ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

}  // namespace

Console::Console() {
  for (FILE* stream : {stdin, stdout, stderr}) {
    ::_setmode(::_fileno(stream), O_BINARY);
  }
  ::SetConsoleOutputCP(CP_UTF8);
  for (FILE* stream : {stdout, stderr}) {
    if (DWORD mode = 0; ::GetConsoleMode(handle_of(stream), &mode) != 0) {
      ::SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
  }
}

Console::~Console() {
  std::fflush(stdout);
  ::SetConsoleOutputCP(code_page_);
}

std::string_view program_name() {
  static const std::string kName = own_program().stem().string();
  return kName;
}

bool is_terminal(FILE* stream) {
  DWORD mode = 0;
  return ::GetConsoleMode(handle_of(stream), &mode) != 0 &&
         (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

size_t terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  ::GetConsoleScreenBufferInfo(handle_of(stderr), &screen);
  return static_cast<size_t>(screen.dwSize.X);
}

size_t width_of(const std::string& text) { return wide(text).size(); }

}  // namespace drover::os
