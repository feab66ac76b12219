#include "agent/posix/spool.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/wire_impl.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

constexpr std::string_view kIdentityFile = "identity";
/// A supervisor that has been stopped must not hang its agent.
constexpr timeval kLongestSend{.tv_sec = 10};

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

/// A new socket, bound or connected by `call`; none if that fails.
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
  if (const os::Path path = folder / kIdentityFile; std::filesystem::exists(path)) {
    DROVER_TRY(const std::string bytes, os::read_file(path, kibibytes(4)));
    const Result<Identity> saved = decode<Identity>(bytes);
    if (!saved || saved->version > Identity{}.version) {
      return fail(Fault::unsupported,
                  "{} is damaged or from a later release; remove {} to start afresh", path.string(),
                  folder.string());
    }
    spool.identity_ = *saved;
  }
  DROVER_TRY(std::string boot_id, os::read_file("/proc/sys/kernel/random/boot_id", kibibytes(1)));
  if (spool.identity_.boot_id != boot_id) {
    spool.identity_.boot_id = std::move(boot_id);
    spool.identity_.incarnation = Incarnation{random_bits()};
    DROVER_CHECK(spool.save_identity());
  }
  return spool;
}

Result<> Spool::remember(ClusterId cluster, Epoch epoch) {
  identity_.cluster = cluster;
  identity_.epoch = epoch;
  return save_identity();
}

Result<> Spool::save_identity() const {
  return os::replace_file(folder_ / kIdentityFile, encode(identity_));
}

bool Spool::has_slot(SlotNumber slot) const { return std::filesystem::exists(slot_path(slot)); }

os::Path Spool::slot_path(SlotNumber slot) const { return folder_ / std::to_string(slot); }

Result<os::Fd> Spool::open_record(SlotNumber slot) const {
  DROVER_CHECK(os::make_private_folder(slot_path(slot)));
  DROVER_CHECK(os::set_mode(slot_path(slot), mode_));
  DROVER_TRY(os::Fd record, os::open(slot_path(slot) / "record", O_RDWR | O_CREAT));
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
