#include "tests/support/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "os/process.hpp"

namespace drover::test {

Terminal::Terminal(const Sandbox& box, const std::string& command)
    : master_(os::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK).value()) {
  ::unlockpt(master_.get());
  resize(24, 80);
  child_ = os::spawn({{"/bin/bash", "-c", command},
                      {-1, -1, -1},
                      box.environment(),
                      box.work(),
                      ::ptsname(master_.get())})
               .value();
}

Terminal::~Terminal() {
  if (child_ != 0) {
    ::kill(-child_, SIGKILL);
    os::reap(child_, true);
  }
}

void Terminal::type(const std::string& keys) const {
  REQUIRE(os::write_all(master_.get(), "the terminal", keys));
}

void Terminal::resize(uint16_t rows, uint16_t columns) const {
  const winsize size{.ws_row = rows, .ws_col = columns};
  ::ioctl(master_.get(), TIOCSWINSZ, &size);
}

bool Terminal::shows(const std::string& text) {
  const bool is_shown = eventually([&] {
    std::array<char, 4096> buffer{};
    const ssize_t got = ::read(master_.get(), buffer.data(), buffer.size());
    screen_.append(buffer.data(), static_cast<size_t>(std::max<ssize_t>(got, 0)));
    return screen_.find(text, seen_) != std::string::npos;
  });
  UNSCOPED_INFO(screen_);
  seen_ = is_shown ? screen_.find(text, seen_) + text.size() : seen_;
  return is_shown;
}

int Terminal::exit_code() {
  std::optional<int> code;
  REQUIRE(eventually([&] { return (code = os::reap(child_, false)).has_value(); }));
  child_ = 0;
  return code.value();
}

}  // namespace drover::test
