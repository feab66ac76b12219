#pragma once

#include <termios.h>

#include "client/streams/protocol.hpp"
#include "os/files.hpp"

// The two ends of a terminal that is passed to a job: the user's own, and the one on the node.
namespace drover::frontend {

/// While it exists, the terminal passes every key to the job, including Ctrl-C.
class RawMode {
 public:
  RawMode();
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode();

 private:
  termios usual_{};
};

WindowSize own_window();

struct PseudoTerminal {
  os::Fd master;  ///< It never blocks.
  os::Path path;
  /// Without this, reading the master would fail whenever the program closed the terminal briefly.
  os::Fd held_open;
};

Result<PseudoTerminal> open_terminal(const WindowSize& window);
void resize_terminal(const os::Fd& master, const WindowSize& window);

}  // namespace drover::frontend
