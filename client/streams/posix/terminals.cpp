#include "client/streams/posix/terminals.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace drover::frontend {

RawMode::RawMode() {
  ::tcgetattr(STDIN_FILENO, &usual_);
  termios raw = usual_;
  ::cfmakeraw(&raw);
  ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

RawMode::~RawMode() { ::tcsetattr(STDIN_FILENO, TCSADRAIN, &usual_); }

WindowSize own_window() {
  winsize size{};
  ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
  return {size.ws_row, size.ws_col};
}

Result<PseudoTerminal> open_terminal(const WindowSize& window) {
  PseudoTerminal terminal;
  DROVER_TRY(terminal.master, os::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK));
  std::array<char, 64> name{};
  if (::unlockpt(terminal.master.get()) != 0 ||
      ::ptsname_r(terminal.master.get(), name.data(), name.size()) != 0) {
    return os::failure("open", "a terminal");
  }
  terminal.path = name.data();
  DROVER_TRY(terminal.held_open, os::open(terminal.path, O_RDWR | O_NOCTTY));
  resize_terminal(terminal.master, window);
  return terminal;
}

void resize_terminal(const os::Fd& master, const WindowSize& window) {
  const winsize size{.ws_row = window.rows, .ws_col = window.columns};
  ::ioctl(master.get(), TIOCSWINSZ, &size);
}

}  // namespace drover::frontend
