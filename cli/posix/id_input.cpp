#include "cli/id_input.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "os/files.hpp"

namespace drover::frontend {

std::span<pollfd> IdInput::descriptors() {
  descriptor_ = std::make_shared<pollfd>(pollfd{STDIN_FILENO, POLLIN, 0});
  return {descriptor_.get(), is_open_ ? 1U : 0U};
}

Result<> IdInput::read() {
  if (::poll(descriptors().data(), 1, 0) <= 0) {
    return {};
  }
  std::array<char, 1U << 16U> bytes{};
  const ssize_t got = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  if (got < 0) {
    return errno == EINTR || errno == EAGAIN ? Result<>{} : os::failure("read", "the list of ids");
  }
  text_.append(bytes.data(), static_cast<size_t>(got));
  is_open_ = got > 0;
  return {};
}

}  // namespace drover::frontend
