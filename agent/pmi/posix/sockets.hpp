#pragma once

#include <optional>
#include <string>
#include <utility>

#include "os/files.hpp"

// None of these functions waits.
namespace drover::pmi {

/// Returns the two ends of a new stream.
Result<std::pair<os::Fd, os::Fd>> socket_pair();

/// Returns what has arrived, which may be empty, or nothing once the other end is closed.
std::optional<std::string> receive_some(const os::Fd& socket);

/// Sends as much as fits, and erases that from `output`. If the other end is closed, it erases all.
void send_some(const os::Fd& socket, std::string& output);

/// Returns the next connection to a port of the loopback address, if the kernel says that this
/// process's user has made it. Any other is closed unread. The listener must not block.
os::Fd accept_from_own_user(const os::Fd& listener);

}  // namespace drover::pmi
