#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

#include "storage/batch_builder.hpp"

namespace drover {

/// A retried request takes effect once if it comes within this time.
inline constexpr Duration kReceiptLifetime = std::chrono::hours(24);
/// A client may have waited through an outage longer than that. So no receipt expires within this
/// time of the server's start.
inline constexpr Duration kReceiptGraceAfterStart = std::chrono::hours(1);

struct Retention {
  Duration history;
  Time server_started;
  std::function<Duration()> uptime;

  /// The time by which expiry goes. That is `now` unless the clock has jumped ahead since the
  /// server started, because a wrong date must not erase the history.
  [[nodiscard]] Time trusted(Time now) const { return std::min(now, server_started + uptime()); }
};

/// Makes one pass: it puts the erasure of a bounded amount of old jobs, events and receipts into
/// the builder's batch, which must be empty. It returns when the next pass is due, which is `now`
/// if it stopped early and kNever if nothing is left to expire. `arrivals` is how much was written
/// since a pass last stopped early. The more that is, the more it erases, so that it keeps up.
Time expire(const Reader& reader, BatchBuilder& builder, const Retention& retention, Time now,
            Bytes arrivals);

}  // namespace drover
