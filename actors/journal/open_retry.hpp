#pragma once

#include <optional>

#include "actors/journal/journal.hpp"
#include "actors/journal/quotas.hpp"

namespace drover {

/// Carries out one retry, which changes many jobs and must take effect whole and once. The journal
/// neither commits nor expires anything from when the jobs are sent their parts until all have
/// answered, so their commits and the receipt share a batch.
class OpenRetry {
 public:
  /// Returns nothing if it has refused the order.
  static std::optional<OpenRetry> begin(RetryOrder order, Journal& journal, const Quotas& quotas,
                                        const Policy& policy, Time now, Outbox& out);

  /// Returns whether that was the last answer.
  bool on_done(const RetryDone& done, Journal& journal, Time now);

 private:
  OpenRetry(Caller caller, size_t parts) : caller_(std::move(caller)), open_parts_(parts) {}

  Caller caller_;
  size_t open_parts_;
  Retried counts_;
};

}  // namespace drover
