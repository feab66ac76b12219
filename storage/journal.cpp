#include "storage/journal.hpp"

#include <algorithm>

#include "core/job.hpp"
#include "core/prerequisites.hpp"
#include "core/queue.hpp"

namespace drover {
namespace {

/// A batch this large is a bulk change, after which the log is worth moving into tables.
constexpr Bytes kBulkBatch = mebibytes(8);

}  // namespace

void Journal::handle(JournalMessage message, Time now, Outbox& out) {
  if (has_failed_) {
    return;
  }
  const bool is_flush = std::holds_alternative<Flush>(message);
  std::visit(Overloaded{[&](Submission& submission) { admit(std::move(submission), now, out); },
                        [&](Commit& commit) { add(std::move(commit), now); },
                        [&](NodeCommit& commit) { add(std::move(commit), now); },
                        [&](BookingsCommit& commit) {
                          ledger_.add(commit.bookings);
                          add(std::move(commit.receipt), now);
                        },
                        [&](const Experience& experience) { ledger_.add(experience); },
                        [&](Policy& policy) { quotas_.adopt(std::move(policy)); },
                        [&](Delivery& delivery) {
                          withheld_.to_gateway.emplace_back(std::move(delivery));
                        },
                        [&](const Rest& rest) { withheld_.rests.push_back(rest); },
                        [&](const Flush& /*flush*/) { flush(now, out); },
                        [&](const Tick& tick) {
                          if (tick.due == next_sweep_) {
                            sweep(now, out);
                          }
                        }},
             message);
  if (!std::exchange(is_flush_coming_, !is_flush) && !is_flush) {
    out.to_journal(Flush{}, kAtOnce);
  }
}

void Journal::admit(Submission submission, Time now, Outbox& out) {
  if (const Result<> allowed = quotas_.check(submission); !allowed) {
    turn_away(submission, allowed.error(), out);
    return;
  }
  const std::string& owner = submission.caller.user;
  for (const Attachment& attachment : submission.submit.attachments) {
    ledger_.add(owner, attachment);
  }
  std::optional<JobNumber> first;
  for (JobSpec& spec : submission.submit.jobs) {
    const JobDefinition job{ledger_.next_job_number(), owner, now, std::move(spec),
                            submission.caller.host};
    const JobStatus status = initial_status(job);
    ledger_.add(job, status);
    first = first.value_or(job.number);
    // A job's actor starts from its record, so nobody hears of the job before that is written.
    Demand demand = demand_of(job, status);
    quotas_.count(demand.who, status.census());
    if (demand.starts > 0) {
      withheld_.demands.demands.push_back(std::move(demand));
    }
    if (has_prerequisites(job.spec, status)) {
      withheld_.watch.jobs.push_back(job.number);
    }
  }
  add(Receipt{submission.caller, pack(Response(Submitted{first.value()}))}, now);
}

void Journal::add(Commit commit, Time now) {
  ledger_.add(commit);
  quotas_.count(commit.who, commit.census_change);
  std::ranges::copy(commit.events, std::back_inserter(withheld_.committed.events));
  if (commit.receipt) {
    add(std::move(*commit.receipt), now);
  }
}

void Journal::add(NodeCommit commit, Time now) {
  ledger_.add(commit.node);
  if (commit.receipt) {
    add(std::move(*commit.receipt), now);
  }
}

void Journal::add(Receipt receipt, Time now) {
  ledger_.add(receipt, now);
  withheld_.to_gateway.emplace_back(Answer{receipt.caller.request, std::move(receipt.response)});
}

void Journal::flush(Time now, Outbox& out) {
  if (!ledger_.batch().empty()) {
    const Batch batch = ledger_.close_batch();
    if (const Result<> committed = store_->commit(batch); !committed) {
      has_failed_ = true;
      out.to_gateway(StoreFailed{committed.error()});
      return;
    }
    if (batch.size() >= kBulkBatch) {
      store_->settle();
    }
    const Time trusted = retention_.trusted(now);
    sweep_by(trusted + std::min(retention_.history, kReceiptLifetime), trusted, out);
  }
  tell(out);
}

void Journal::tell(Outbox& out) {
  Withheld told = std::exchange(withheld_, {});
  if (!told.demands.demands.empty()) {
    out.to_planner(std::move(told.demands), kAtOnce);
  }
  for (const GatewayMessage& message : told.to_gateway) {
    out.to_gateway(message);
  }
  JobsEnded ended;
  for (const Event& event : told.committed.events) {
    if (has_ended(event.state)) {
      ended.jobs.push_back(event.job);
    }
  }
  if (!ended.jobs.empty()) {
    out.to_gateway(std::move(ended));
  }
  if (!told.watch.jobs.empty()) {
    out.to_prerequisites(std::move(told.watch), kAtOnce);
  }
  if (!told.committed.events.empty()) {
    out.to_prerequisites(std::move(told.committed), kAtOnce);
  }
  for (const Rest& rest : told.rests) {
    out.put_to_rest(rest);
  }
}

void Journal::sweep(Time now, Outbox& out) {
  flush(now, out);
  next_sweep_ = kNever;
  if (!has_failed_) {
    const Time trusted = retention_.trusted(now);
    sweep_by(expire(Reader(store_->latest()), ledger_, retention_, trusted), trusted, out);
  }
}

void Journal::sweep_by(Time due, Time now, Outbox& out) {
  if (due < next_sweep_) {
    next_sweep_ = due;
    out.to_journal(Tick{due}, due - now);
  }
}

}  // namespace drover
