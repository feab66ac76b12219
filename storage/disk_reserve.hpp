#pragma once

#include <atomic>
#include <filesystem>
#include <optional>

#include "core/base/units.hpp"

namespace drover {

/// Keeps room on the store's disk for running jobs to finish.
///
/// Submissions are refused while less than the reserve is free. Other programs can still fill the
/// disk, so a ballast file holds some space, which the server frees for itself after a write has
/// failed.
///
/// No system call reports every kind of disk quota. So the quota counts as used up for as long as
/// it prevents the ballast from being made.
class DiskReserve {
 public:
  /// By default the reserve is 256 MiB, or a tenth of a disk that is small.
  DiskReserve(std::filesystem::path folder, std::optional<Bytes> reserve);

  /// Refuses unless the reserve would be intact after writing `bytes`.
  [[nodiscard]] Result<> check_room(Bytes bytes) const;
  /// Whether there is too little room even to open the store.
  [[nodiscard]] bool is_exhausted() const;

  /// Makes the ballast if it is missing and there is room.
  void ensure_ballast() const;
  void drop_ballast() const;

 private:
  [[nodiscard]] Result<> check_free_space(Bytes bytes) const;

  std::filesystem::path folder_;
  Bytes reserve_;
  mutable std::atomic<bool> is_over_quota_ = false;
};

}  // namespace drover
