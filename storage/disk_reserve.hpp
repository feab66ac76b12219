#pragma once

#include <atomic>
#include <filesystem>
#include <optional>

#include "core/base/units.hpp"

namespace drover {

/// Keeps room on the store's disk for running jobs to finish.
///
/// Submissions stop while less than the reserve is free. Since other programs can still take the
/// rest, a ballast file holds some space that the server gives itself after a write has failed.
///
/// No call tells of every kind of quota, so one counts as used up while it keeps the ballast out.
class DiskReserve {
 public:
  /// By default the reserve is 256 MiB, or a tenth of a disk that is small.
  DiskReserve(std::filesystem::path folder, std::optional<Bytes> reserve);

  /// Refuses unless the reserve would be intact after writing `bytes`.
  [[nodiscard]] Result<> check_room(Bytes bytes) const;
  /// Whether there is too little room even to open the store.
  [[nodiscard]] bool is_exhausted() const;

  /// Makes the ballast if it is missing and there is room.
  void take_ballast() const;
  void drop_ballast() const;

 private:
  [[nodiscard]] Result<> check_free_space(Bytes bytes) const;

  std::filesystem::path folder_;
  Bytes reserve_;
  mutable std::atomic<bool> is_over_quota_ = false;
};

}  // namespace drover
