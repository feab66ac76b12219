#pragma once

#include <chrono>

#include "storage/ledger.hpp"

namespace drover {

/// A retried request takes effect once if it comes within this time.
inline constexpr Duration kReceiptLifetime = std::chrono::hours(24);

/// Erases a bounded amount of old history, events and receipts, through the ledger's batch, which
/// must be empty. Returns when more will be due: `now` if it stopped early, kNever if nothing is.
Time expire(const Reader& reader, Ledger& ledger, Duration history, Time now);

}  // namespace drover
