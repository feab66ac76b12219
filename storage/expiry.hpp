#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

#include "storage/batch_builder.hpp"

namespace drover {

/// A retried request takes effect once if it comes within this time.
inline constexpr Duration kReceiptLifetime = std::chrono::hours(24);
/// A client may have waited through an outage longer than that, so each start gives it this time.
inline constexpr Duration kReceiptGraceAfterStart = std::chrono::hours(1);

struct Retention {
  Duration history;
  Time server_started;
  std::function<Duration()> uptime;

  /// The clock, unless it has jumped ahead: a wrong date must not erase the history.
  [[nodiscard]] Time trusted(Time now) const { return std::min(now, server_started + uptime()); }
};

/// Erases a bounded amount of old history, events and receipts, through the ledger's batch, which
/// must be empty. Returns when more will be due: `now` if it stopped early, kNever if nothing is.
/// It erases more if much was written since a sweep stopped early, so that it keeps up.
Time expire(const Reader& reader, BatchBuilder& builder, const Retention& retention, Time now,
            Bytes arrivals);

}  // namespace drover
