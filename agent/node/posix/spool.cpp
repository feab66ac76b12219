#include "agent/node/posix/spool.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace drover {
namespace {

/// A supervisor that has been stopped reads nothing, and must not make its agent wait for ever.
constexpr timeval kLongestSend{.tv_sec = 10};

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

/// Returns a new socket that `call` has bound or connected. It is not open if that fails.
os::Fd socket_at(const std::string& path, SocketCall call) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(&address.sun_path[0], sizeof address.sun_path - 1);
  os::Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kLongestSend, sizeof kLongestSend);
  const bool worked =
      call(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  return worked ? std::move(socket) : os::Fd();
}

}  // namespace

Result<Spool> Spool::open(const os::Path& folder, bool is_shared) {
  DROVER_CHECK(os::make_private_folder(folder));
  DROVER_TRY(os::Fd opened, os::open(folder, O_PATH | O_DIRECTORY));
  Spool spool(folder, std::move(opened));
  spool.mode_ |= is_shared ? S_IXGRP | S_IXOTH : 0;
  DROVER_CHECK(os::set_mode(folder, spool.mode_));

  return spool;
}

bool Spool::has_slot(SlotNumber slot) const { return std::filesystem::exists(slot_path(slot)); }

os::Path Spool::slot_path(SlotNumber slot) const { return folder_ / std::to_string(slot); }

Result<os::Fd> Spool::open_record(SlotNumber slot) const {
  DROVER_CHECK(os::make_private_folder(slot_path(slot)));
  DROVER_CHECK(os::set_mode(slot_path(slot), mode_));
  DROVER_TRY(os::Fd record, os::open(slot_path(slot) / kRecordFile, O_RDWR | O_CREAT));
  DROVER_CHECK(reserve_record(record.get()));
  return record;
}

std::string Spool::socket_path(SlotNumber slot) const {
  return os::short_path(opened_, fmt::format("{}/socket", slot));
}

Result<os::Fd> Spool::listen(SlotNumber slot) const {
  ::unlink(socket_path(slot).c_str());
  os::Fd socket = socket_at(socket_path(slot), ::bind);
  if (!socket || ::listen(socket.get(), SOMAXCONN) != 0) {
    return os::failure("make a socket in", slot_path(slot).native());
  }
  return socket;
}

std::optional<Channel> Spool::connect(SlotNumber slot) const {
  os::Fd socket = socket_at(socket_path(slot), ::connect);
  return socket ? std::optional(Channel(std::move(socket))) : std::nullopt;
}

}  // namespace drover
