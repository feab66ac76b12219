#include "cli/id_input.hpp"

#include <unistd.h>

#include "core/base/limits.hpp"
#include "os/files.hpp"

namespace drover::frontend {

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is not so on POSIX.
std::span<pollfd> IdInput::descriptors() { return {}; }

Result<> IdInput::read() {
  is_open_ = false;
  DROVER_TRY(text_, os::read_all(STDIN_FILENO, "the list of ids", limits::kRequest));
  return {};
}

}  // namespace drover::frontend
