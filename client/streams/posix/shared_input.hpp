#pragma once

#include <poll.h>

#include <deque>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace drover::cli {

/// Returns the task's end of a pipe. The other end never blocks.
Result<os::Fd> make_pipe(os::Fd& own_end, bool is_for_input);

/// Copies one stream to each of several readers. The fastest sets the pace, so one that never reads
/// holds up no other until 64 MiB wait for it. The caller must block SIGPIPE.
class SharedInput {
 public:
  /// Takes a descriptor that never blocks. All readers are added before any input.
  void add_reader(os::Fd target);
  /// Returns the reader's end of a new pipe.
  Result<os::Fd> add_pipe();

  /// Empty: the stream has ended.
  void add(std::string bytes);
  /// Writes what can be written without waiting.
  void write();
  void add_descriptors(std::vector<pollfd>& descriptors) const;

  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool is_open() const { return !has_ended_ && !readers_.empty(); }

 private:
  struct Reader {
    os::Fd target;
    size_t piece = 0;  ///< Its place in `pieces_`.
    size_t offset = 0;
  };

  std::vector<Reader> readers_;
  std::deque<std::string> pieces_;
  Bytes kept_;
  bool has_ended_ = false;
};

}  // namespace drover::cli
