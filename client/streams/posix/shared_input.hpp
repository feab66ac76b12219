#pragma once

#include <poll.h>

#include <deque>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace drover::frontend {

/// Makes a pipe, and returns the task's end. `own_end` gets the other end, which never blocks.
Result<os::Fd> make_pipe(os::Fd& own_end, bool is_for_input);

/// Copies one input stream to each of several readers. The fastest reader sets the pace, so one
/// that never reads holds up no other until 64 MiB are waiting for it. The caller must block
/// SIGPIPE.
class SharedInput {
 public:
  /// `target` must never block. Add all readers before any input.
  void add_reader(os::Fd target);
  /// Returns the reader's end of a new pipe.
  Result<os::Fd> add_pipe();

  /// An empty string means that the stream has ended.
  void add(std::string bytes);
  /// Writes what can be written without waiting.
  void write();
  void add_descriptors(std::vector<pollfd>& descriptors) const;

  [[nodiscard]] bool has_room() const;
  /// Whether as much as may be kept is waiting for a slow reader.
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] bool is_open() const { return !has_ended_ && !readers_.empty(); }

 private:
  struct Reader {
    os::Fd target;
    size_t piece = 0;  ///< The index in `pieces_` of the next piece to write to it.
    size_t offset = 0;
  };

  std::vector<Reader> readers_;
  std::deque<std::string> pieces_;
  Bytes kept_;
  bool has_ended_ = false;
};

}  // namespace drover::frontend
