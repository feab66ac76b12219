#pragma once

#include <functional>

#include "core/base/error.hpp"
#include "storage/batch.hpp"

namespace drover {

/// Commits to the standbys' stores as well as to this server's.
class Replicator {
 public:
  virtual ~Replicator() = default;

  /// Returns once every standby that is in step has synced the batch, and this server has too.
  using Completion = std::function<Result<>()>;

  /// Starts to send the batch. The completion must be called, on any thread, since later commits
  /// wait for it. For an empty batch it only makes sure that this server is still the leader.
  virtual Completion begin_commit(Batch batch) = 0;
};

}  // namespace drover
