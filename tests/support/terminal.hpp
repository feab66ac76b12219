#pragma once

#include <string>

#include "tests/support/sandbox.hpp"

namespace drover::test {

/// Runs a command on a terminal of its own, at which the test can type.
class Terminal {
 public:
  Terminal(const Sandbox& box, const std::string& command);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  void type(const std::string& keys) const;
  void resize(uint16_t rows, uint16_t columns) const;
  /// Waits until this text appears, further on than the last text that was waited for.
  [[nodiscard]] bool shows(const std::string& text);
  [[nodiscard]] int exit_code();

 private:
  os::Fd master_;
  pid_t child_ = 0;
  std::string screen_;
  size_t seen_ = 0;
};

}  // namespace drover::test
