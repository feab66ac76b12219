#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "os/files.hpp"

// Stream sockets between the processes of one host. Their names are in Linux's abstract namespace,
// so they leave no file behind, but any user can connect. Windows has none of this.
namespace drover::os {

/// Listens under a new name that the kernel chooses. Accepting from it never blocks.
Result<Fd> listen_locally();
/// The name under which the socket listens.
std::string local_name(const Fd& listener);
/// Fails unless the listener belongs to this process's user or to root.
Result<Fd> connect_locally(std::string_view name);
/// Returns the next connection from this process's own user, and hangs up on any other.
std::optional<Fd> accept_own_user(const Fd& listener);
Result<std::pair<Fd, Fd>> socket_pair();

/// A stream socket that never blocks. It keeps what the other end is not ready to take.
class BufferedSocket {
 public:
  explicit BufferedSocket(Fd socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Adds the bytes to those that flush() sends.
  void write(std::string_view bytes) { unsent_ += bytes; }
  /// Returns how many bytes have left. Once the other end has gone, they are discarded.
  size_t flush();
  [[nodiscard]] Bytes unsent() const { return {unsent_.size() - sent_}; }

  /// Returns up to 64 KiB of what has arrived, or nothing once the other end has gone.
  std::optional<std::string> read();

 private:
  Fd socket_;
  std::string unsent_;
  size_t sent_ = 0;  ///< This much of `unsent_` has left.
};

}  // namespace drover::os
