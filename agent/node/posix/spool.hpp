#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "agent/slot/posix/slot.hpp"

namespace drover {

/// The node's private folder. It holds the node's identity, and a slot folder for each attempt that
/// can run at the same time.
class Spool {
 public:
  using SlotNumber = size_t;

  /// With `is_shared`, other users can reach their own jobs' scripts in it, but cannot list it.
  static Result<Spool> open(const os::Path& folder, bool is_shared);

  [[nodiscard]] const os::Path& path() const { return folder_; }

  /// Slots are numbered from zero, with no gaps.
  [[nodiscard]] bool has_slot(SlotNumber slot) const;
  [[nodiscard]] os::Path slot_path(SlotNumber slot) const;
  /// Opens the slot's record, and makes the slot first if it is new.
  [[nodiscard]] Result<os::Fd> open_record(SlotNumber slot) const;

  /// Makes the socket on which the slot's supervisor waits for an agent.
  [[nodiscard]] Result<os::Fd> listen(SlotNumber slot) const;
  /// Returns nothing if the slot has no supervisor.
  [[nodiscard]] std::optional<Channel> connect(SlotNumber slot) const;

 private:
  Spool(os::Path folder, os::Fd opened) : folder_(std::move(folder)), opened_(std::move(opened)) {}
  [[nodiscard]] std::string socket_path(SlotNumber slot) const;

  os::Path folder_;
  os::Fd opened_;
  mode_t mode_ = S_IRWXU;
};

}  // namespace drover
