#include "actors/journal/open_retry.hpp"

#include <set>

namespace drover {
namespace {

Result<> check_attachments(const RetryOrder& order, const Reader& reader) {
  std::set<std::pair<std::string_view, Digest>> seen;
  for (const RetryOrder::Part& part : order.parts) {
    for (const Digest& digest : part.attachments) {
      if (seen.emplace(part.who.user, digest).second && !reader.attachment(part.who.user, digest)) {
        return fail(
            Fault::wrong_state,
            "the script or environment of job {} has left the history; submit that job again",
            value_of(part.retry.job));
      }
    }
  }
  return {};
}

}  // namespace

std::optional<OpenRetry> OpenRetry::begin(RetryOrder order, Journal& journal, const Quotas& quotas,
                                          const Policy& policy, Time now, Outbox& out) {
  // The jobs read their ended members from the store, and expiry may just have erased something.
  journal.flush_and_wait(now, out);
  if (journal.has_failed()) {
    return std::nullopt;
  }
  Quotas::Counts coming;
  for (const RetryOrder::Part& part : order.parts) {
    coming[part.who] += part.jobs;
  }
  if (const Result<> allowed = quotas.check(coming, policy).and_then([&] {
        return check_attachments(order, journal.reader());
      });
      !allowed) {
    out.answer(order.caller.request, allowed.error());
    return std::nullopt;
  }
  for (RetryOrder::Part& part : order.parts) {
    const JobNumber job = part.retry.job;
    out.to_job(job, std::move(part.retry));
  }
  return OpenRetry(std::move(order.caller), order.parts.size());
}

bool OpenRetry::on_done(const RetryDone& done, Journal& journal, Time now) {
  counts_.retried += done.counts.retried;
  counts_.restored += done.counts.restored;
  if (done.counts.retried + done.counts.restored > 0) {
    journal.after_sync().revived.jobs.push_back(done.job);
  }
  if (--open_parts_ > 0) {
    return false;
  }
  journal.add(Receipt{caller_, pack(Response(counts_))}, now);
  return true;
}

}  // namespace drover
