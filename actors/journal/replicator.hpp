#pragma once

#include "core/base/error.hpp"
#include "storage/batch.hpp"

namespace drover {

/// Commits to the standbys' stores as well as to this server's.
class Replicator {
 public:
  virtual ~Replicator() = default;

  /// Returns once every standby that is in step has synced the batch, and this server has too. For
  /// an empty batch it only makes sure that this server is still the leader.
  virtual Result<> commit(Batch batch) = 0;
};

}  // namespace drover
