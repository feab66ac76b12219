#include "actors/journal/journal.hpp"

#include <algorithm>
#include <iterator>

#include "core/base/limits.hpp"

namespace drover {
namespace {

constexpr Bytes kFullBatch = kibibytes(512);
/// A larger batch comes from one large message, whose memory is given back when its handler ends.
constexpr Bytes kLargestOverlapped = mebibytes(4);

}  // namespace

void Journal::add(const Commit& commit, Time now) {
  builder_.add(commit);
  if (commit.redefined) {
    const JobDefinition& job = commit.redefined->job;
    deferred_.altered.push_back(job.number);
    if (commit.changes.back().status.awaits_time) {
      deferred_.start_times.push_back({job.number, job.spec.start_after.value()});
    }
    if (commit.redefined->released) {
      deferred_.waiting.jobs.push_back(job.number);
    }
  }
  for (const StatusChange& change : commit.changes) {
    if (change.status.retry_at && is_on_node(change.was)) {
      deferred_.start_times.push_back({change.job.number, *change.status.retry_at});
    }
  }
  std::ranges::copy(commit.events, std::back_inserter(deferred_.committed.events));
  if (commit.receipt) {
    add(*commit.receipt, now);
  }
}

void Journal::add(NodeCommit commit, Time now) {
  builder_.add(commit.node);
  for (const HostedAttempt& unknown : commit.node.unknown_attempts) {
    // A restoration skips the numbers that the lost store may have given out. This job shows how
    // far that store really came, which could be further.
    builder_.skip_past(std::min(unknown.attempt.job.number, JobNumber{limits::kFirstJobNumber}));
  }
  if (commit.receipt) {
    add(std::move(*commit.receipt), now);
  }
}

void Journal::add(UserCommit commit, Time now) {
  if (commit.user) {
    builder_.add(*commit.user);
  }
  if (commit.account) {
    builder_.add(*commit.account);
  }
  if (commit.audit_entry) {
    builder_.add(std::move(*commit.audit_entry), now);
  }
  builder_.add(commit.tokens);
  deferred_.to_gateway.emplace_back(std::move(commit.tokens));
  if (commit.answer) {
    deferred_.to_gateway.emplace_back(std::move(*commit.answer));
  }
  if (commit.receipt) {
    add(std::move(*commit.receipt), now);
  }
}

void Journal::add(TokenCommit commit, Time now) {
  builder_.add(commit.change);
  deferred_.to_gateway.emplace_back(std::move(commit.change));
  add(std::move(commit.receipt), now);
}

void Journal::add(ImportCommit commit, Time now) {
  builder_.add(commit.usage_history);
  builder_.add(commit.jobs);
  add(std::move(commit.receipt), now);
}

void Journal::add(OverridesCommit commit, Time now) {
  builder_.add(commit.overrides);
  add(std::move(commit.receipt), now);
}

void Journal::add(ReservationsCommit commit, Time now) {
  builder_.add(commit.reservations);
  add(std::move(commit.receipt), now);
}

std::optional<Refusals> Journal::add_part(Receipt& receipt, Time now) {
  const RequestId request = receipt.caller.request;
  const auto [position, count] = receipt.caller.part.value();
  builder_.add_audit_entry(receipt, now);
  receipt.caller.audit_entry.reset();
  Parts& parts = parts_by_request_[request];
  if (Response response = receipt.response.unpack().value();
      auto* error = std::get_if<Error>(&response)) {
    parts.refusals.refusals.push_back({position, std::move(*error)});
  }
  if (++parts.answered < count) {
    return std::nullopt;
  }
  return std::move(parts_by_request_.extract(request).mapped().refusals);
}

void Journal::add(Receipt receipt, Time now) {
  if (receipt.caller.part) {
    std::optional<Refusals> whole = add_part(receipt, now);
    if (!whole) {
      return;
    }
    receipt.response = pack(Response(std::move(*whole)));
  }
  builder_.add(receipt, now);
  deferred_.to_gateway.emplace_back(Answer{receipt.caller.request, std::move(receipt.response)});
}

void Journal::add(Notice notice) {
  builder_.add(std::move(notice));
  deferred_.has_notices = true;
}

void Journal::Write::run(Outbox& out) {
  if (const Result<> committed = std::exchange(commit, {})(); !committed) {
    progress->has_failed = true;
    out.to_gateway(StoreFailed{committed.error()});
  } else {
    std::move(deferred).send(out);
  }
}

Journal::Write Journal::begin_write(Batch batch) {
  Write write{.progress = progress_, .deferred = std::exchange(deferred_, {})};
  if (writers_.replicator != nullptr) {
    write.commit = writers_.replicator->begin_commit(std::move(batch));
  } else {
    write.commit = [store = store_, held = std::make_shared<Batch>(std::move(batch))] {
      return store->commit(*held);
    };
  }
  return write;
}

bool Journal::finish_writing() const {
  if (writers_.worker != nullptr) {
    writers_.worker->finish();
  }
  // A worker that has finished and is still writing has met an exception.
  return !has_failed() && !is_writing();
}

void Journal::flush(Time now, Outbox& out) {
  // Charges are added to the sums in the store, so that must have the last batch first.
  const bool may_send_ahead =
      writers_.replicator != nullptr && !builder_.batch().empty() && !builder_.has_charges();
  if (may_send_ahead ? has_failed() : !finish_writing()) {
    return;
  }
  if (builder_.batch().empty()) {
    // A leader that has been deposed must renew no lease, though a renewal commits nothing.
    if (writers_.replicator != nullptr && !deferred_.to_gateway.empty()) {
      begin_write({}).run(out);
    } else {
      std::exchange(deferred_, {}).send(out);
    }
    return;
  }
  builder_.add_metrics_sample(now);
  builder_.add_daily_usage(store_->latest());
  Batch batch = builder_.close_batch();
  const Bytes size = batch.size();
  Write write = begin_write(std::move(batch));
  if (!finish_writing()) {
    return;
  }
  if (writers_.worker == nullptr || size < writers_.least_batch || size > kLargestOverlapped) {
    write.run(out);
  } else {
    progress_->is_writing = true;
    writers_.worker->start([write = std::make_shared<Write>(std::move(write)), &out] {
      write->run(out);
      write->progress->is_writing = false;
      out.to_journal(Flush{}, kAtOnce);
    });
  }
  if (written_since_cut_short_) {
    written_since_cut_short_->count += size.count;
  }
  if (!has_failed()) {
    const Time trusted = retention_.trusted(now);
    schedule_expiry(trusted + std::min(retention_.history, kReceiptLifetime), trusted, out);
  }
}

void Journal::flush_and_wait(Time now, Outbox& out) {
  flush(now, out);
  std::ignore = finish_writing();
}

void Journal::flush_if_full(Time now, Outbox& out) {
  if (builder_.batch().size() >= kFullBatch) {
    flush(now, out);
  }
}

void Journal::on_tick(const Tick& tick, Time now, Outbox& out) {
  if (tick.due != next_expiry_) {
    return;
  }
  flush_and_wait(now, out);
  next_expiry_ = kNever;
  if (!has_failed() && !is_writing()) {
    const Time trusted = retention_.trusted(now);
    const Time due =
        expire(reader(), builder_, retention_, trusted, written_since_cut_short_.value_or(Bytes{}));
    written_since_cut_short_ = due <= trusted ? std::optional(Bytes{}) : std::nullopt;
    schedule_expiry(due, trusted, out);
  }
}

void Journal::schedule_expiry(Time due, Time now, Outbox& out) {
  if (due < next_expiry_) {
    next_expiry_ = due;
    out.to_journal(Tick{due}, due - now);
  }
}

}  // namespace drover
