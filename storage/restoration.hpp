#pragma once

#include <vector>

#include "core/protocol/messages.hpp"
#include "storage/reader.hpp"

/// What a store needs when it takes the place of a later one, whose last commits are lost.
namespace drover {

/// How many job numbers are skipped, by default, for those that the lost commits gave out.
inline constexpr uint64_t kUsualJobGap = 1'000'000;

/// With every counter past those that nodes and clients can have seen.
StoreMeta skip_lost_numbers(StoreMeta meta, uint64_t job_gap, Time now);

/// An attempt that its node does not have then counts as lost, and is not sent again.
void clear_incarnations(JobStatus& attempt);

struct RestoreOrder {
  Time backup;
  std::string user;
  std::string host;
  uint64_t job_gap = kUsualJobGap;
  std::optional<StoreMeta> replaced;  ///< Of the store that it replaces, if that could be read.
  std::vector<UserRecord> users;      ///< Of that store too. A user who was retired stays so.
};

/// Makes a backup's store fit to serve. Returns its new counters.
Result<StoreMeta> prepare_restored(Store& store, const RestoreOrder& order, Time now);

}  // namespace drover
