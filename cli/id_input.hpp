#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/connection/client.hpp"

namespace drover::frontend {

/// Reads ids from standard input as they come, for a command that waits for other things too.
class IdInput {
 public:
  explicit IdInput(bool is_wanted) : is_open_(is_wanted) {}

  [[nodiscard]] bool is_open() const { return is_open_; }
  /// What to pass to Client::wait().
  std::span<pollfd> descriptors();
  /// The ids that have arrived since the last call. It does not block, except on Windows, where
  /// standard input cannot be waited for together with a socket and is read to its end at once.
  Result<std::vector<JobRange>> take();

 private:
  /// Adds to `text_` what can be read now, and notes the end of the input.
  Result<> read();

  bool is_open_;
  std::string text_;
  std::shared_ptr<pollfd> descriptor_;  ///< Windows declares that type only in its own headers.
};

}  // namespace drover::frontend
