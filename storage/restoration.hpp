#pragma once

#include <vector>

#include "core/protocol/messages/messages.hpp"
#include "storage/reader.hpp"

/// Prepares a store to take the place of a later one whose last commits are lost, as after a
/// restore from a backup or a repair.
namespace drover {

/// How many job numbers are skipped by default, since the lost commits may have given them out.
inline constexpr uint64_t kUsualJobGap = 1'000'000;

/// Returns `meta` with every counter moved past the values that nodes and clients can have seen.
StoreMeta skip_lost_numbers(StoreMeta meta, uint64_t job_gap, Time now);

/// Makes the attempt count as lost if its node turns out not to have it. Otherwise its launch would
/// be sent again, although it may have run to its end since.
void clear_incarnations(JobStatus& attempt);

struct RestoreOrder {
  Time backup;
  std::string user;
  std::string host;
  uint64_t job_gap = kUsualJobGap;
  /// The counters of the store that is being replaced, if that could be read.
  std::optional<StoreMeta> replaced;
  /// That store's user records, so that a retired user stays retired.
  std::vector<UserRecord> users;
};

/// Makes a backup's store ready for the server, and returns its new counters.
Result<StoreMeta> prepare_restored(Store& store, const RestoreOrder& order, Time now);

}  // namespace drover
