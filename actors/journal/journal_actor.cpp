#include "actors/journal/journal_actor.hpp"

#include <algorithm>

#include "actors/dependencies/dependency_tracker.hpp"
#include "actors/job/job.hpp"
#include "actors/queue/queue.hpp"
#include "core/base/limits.hpp"

namespace drover {
namespace {

/// A batch this large is a bulk change, after which the log is worth moving into tables.
constexpr Bytes kBulkBatch = mebibytes(8);
/// Written without waiting for the rest of the mailbox, so that other actors have work meanwhile.
constexpr Bytes kFullBatch = kibibytes(512);

}  // namespace

void JournalActor::handle(JournalMessage message, Time now, Outbox& out) {
  if (has_failed_) {
    return;
  }
  const bool is_flush = std::holds_alternative<Flush>(message);
  std::visit(
      Overloaded{
          [&](Submission& submission) {
            submission.submit.provenance ? take_over(std::move(submission), now, out)
                                         : admit(std::move(submission), now, out);
          },
          [&](OverridesCommit& commit) {
            builder_.add(commit.overrides);
            add(std::move(commit.receipt), now);
          },
          [&](Receipt& receipt) { add(std::move(receipt), now); },
          [&](const NoticesHandled& handled) { builder_.add(handled); },
          [&](AuditEntry& audit_entry) { builder_.add(std::move(audit_entry), now); },
          [&](TokenCommit& commit) {
            builder_.add(commit.change);
            withheld_.to_gateway.emplace_back(std::move(commit.change));
            add(std::move(commit.receipt), now);
          },
          [&](Commit& commit) { add(std::move(commit), now); },
          [&](NodeCommit& commit) { add(std::move(commit), now); },
          [&](UserCommit& commit) { add(std::move(commit), now); },
          [&](ImportCommit& commit) {
            builder_.add(commit.usage_history);
            builder_.add(commit.jobs);
            add(std::move(commit.receipt), now);
          },
          [&](ReservationsCommit& commit) {
            builder_.add(commit.bookings);
            add(std::move(commit.receipt), now);
          },
          [&](const UsageHistory& usage_history) { builder_.add(usage_history); },
          [&](Policy& policy) { quotas_.adopt(std::move(policy)); },
          [&](AgentDelivery& delivery) { withheld_.to_gateway.emplace_back(std::move(delivery)); },
          [&](const Passivate& request) { withheld_.passivations.push_back(request); },
          [&](const Flush& /*flush*/) { flush(now, out); },
          [&](const Tick& tick) {
            if (tick.due == next_sweep_) {
              sweep(now, out);
            }
          }},
      message);
  if (!has_failed_ && builder_.batch().size() >= kFullBatch) {
    flush(now, out);
  }
  if (!std::exchange(is_flush_coming_, !is_flush) && !is_flush) {
    out.to_journal(Flush{}, kAtOnce);
  }
}

void JournalActor::admit(Submission submission, Time now, Outbox& out) {
  if (const Result<> allowed = quotas_.check(submission); !allowed) {
    refuse_submission(submission, allowed.error(), out);
    return;
  }
  const std::string& owner = submission.caller.user;
  for (const Attachment& attachment : submission.submit.attachments) {
    builder_.add(owner, attachment);
  }
  const Policy& policy = quotas_.policy();
  // The jobs' numbers are consecutive, and members' own numbers follow them all.
  std::vector<JobSpec>& jobs = submission.submit.jobs;
  const JobNumber first = builder_.next_job_number(policy.next_job);
  builder_.take_numbers(jobs.size() - 1);
  uint64_t number = value_of(first);
  bool awaits_mail = false;
  for (JobSpec& spec : jobs) {
    awaits_mail = awaits_mail || (spec.mail != Mail{} && spec.mail != Mail{.on_abort = true});
    add({JobNumber{number++}, owner, now, std::move(spec), submission.caller.host, first}, now);
  }
  Submitted submitted{first};
  if (awaits_mail && !policy.sends_mail) {
    submitted.warnings = {"no mail will come, since the server has no sendmail program"};
  }
  add(Receipt{submission.caller, pack(Response(std::move(submitted)))}, now);
}

void JournalActor::take_over(Submission submission, Time now, Outbox& out) {
  flush(now, out);  // So that the store knows of every number that is taken.
  const Reader reader(store_->latest());
  const Provenance& origin = submission.submit.provenance.value();
  JobSpec& spec = submission.submit.jobs.front();
  if (const auto number = reader.imported(origin.number)) {
    out.to_queue(spec.queue, JobsLeft{origin.owner, spec.size()});
    out.answer(submission.caller.request, Submitted{.first = *number, .was_there = true});
    return;
  }
  const JobNumber number = reader.definition(reader.resolve({origin.number}).number)
                               ? builder_.next_job_number(quotas_.policy().next_job)
                               : origin.number;
  builder_.skip_past(number);
  builder_.add_import(origin.number, number);
  for (const Attachment& attachment : submission.submit.attachments) {
    builder_.add(origin.owner, attachment);
  }
  add({number, origin.owner, std::min(origin.submitted, now), std::move(spec), origin.submit_host,
       number},
      now);
  add(Receipt{submission.caller, pack(Response(Submitted{number}))}, now);
}

void JournalActor::add(JobDefinition job, Time now) {
  job.first_event = builder_.next_event();
  if (job.spec.numbers_members && job.spec.array) {
    job.first_member_number = builder_.take_numbers(job.spec.size());
  }
  const JobStatus status = initial_status(job);
  builder_.add(job, status);
  // A job's actor starts from its record, so nobody hears of the job before that is written.
  Demand demand = demand_of(job, status);
  quotas_.count(demand.who, status.state_counts());
  if (demand.starts > 0) {
    withheld_.demands.demands.push_back(std::move(demand));
  }
  if (needs_tracking(job.spec, status)) {
    withheld_.watch.jobs.push_back(job.number);
  }
  if (quotas_.policy().keeps_accounts) {
    add(Notice{.job = {job.number}, .time = now, .status = status, .queue = job.spec.queue});
  }
}

void JournalActor::add(Notice notice) {
  builder_.add(std::move(notice));
  withheld_.has_notices = true;
}

void JournalActor::add(Commit commit, Time now) {
  const Policy& policy = quotas_.policy();
  builder_.add(commit);
  if (commit.redefined) {
    const auto& [job, was, replaced] = *commit.redefined;
    const JobStatus& status = commit.changes.back().status;
    quotas_.count(was, StateCounts{} -= commit.counts_before());
    quotas_.count(commit.who, commit.counts_before());
    withheld_.revised.push_back(job.number);
    if (status.awaits_time) {
      withheld_.alarms.push_back({job.number, job.spec.start_after.value()});
    }
    if (policy.keeps_accounts && was.queue != job.spec.queue) {
      add(Notice{.job = {job.number}, .time = now, .status = status, .queue = job.spec.queue});
    }
  }
  quotas_.count(commit.who, commit.count_change);
  for (auto& [id, was, status] : commit.changes) {
    const bool is_mailed = commit.is_mailed && !id.index && policy.sends_mail;
    const bool is_accounted =
        has_ended(status.state) != has_ended(was) || is_on_node(status.state) != is_on_node(was);
    if (is_mailed || (is_accounted && policy.keeps_accounts)) {
      if (const auto attempt = std::ranges::find(commit.earlier_attempts, id, &EarlierAttempt::job);
          attempt != commit.earlier_attempts.end()) {
        status = attempt->status;
      }
      add(Notice{0, id, now, was, std::move(status), commit.who.queue, is_mailed});
    }
  }
  std::ranges::copy(commit.events, std::back_inserter(withheld_.committed.events));
  if (commit.receipt) {
    add(std::move(*commit.receipt), now);
  }
}

void JournalActor::add(NodeCommit commit, Time now) {
  builder_.add(commit.node);
  for (const HostedAttempt& unknown : commit.node.unknown_attempts) {
    // In case the lost server had got past the numbers that were skipped.
    builder_.skip_past(std::min(unknown.attempt.job.number, JobNumber{limits::kFirstJobNumber}));
  }
  if (commit.receipt) {
    add(std::move(*commit.receipt), now);
  }
}

void JournalActor::add(UserCommit commit, Time now) {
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
  withheld_.to_gateway.emplace_back(std::move(commit.tokens));
  if (commit.answer) {
    withheld_.to_gateway.emplace_back(std::move(*commit.answer));
  }
  if (commit.receipt) {
    add(std::move(*commit.receipt), now);
  }
}

void JournalActor::add(Receipt receipt, Time now) {
  builder_.add(receipt, now);
  withheld_.to_gateway.emplace_back(Answer{receipt.caller.request, std::move(receipt.response)});
}

void JournalActor::flush(Time now, Outbox& out) {
  if (!builder_.batch().empty()) {
    builder_.add_metrics_sample(now);
    builder_.add_daily_usage(store_->latest());
    const Batch batch = builder_.close_batch();
    if (const Result<> committed = store_->commit(batch); !committed) {
      has_failed_ = true;
      out.to_gateway(StoreFailed{committed.error()});
      return;
    }
    if (batch.size() >= kBulkBatch) {
      store_->flush_log();
    }
    if (written_since_cut_short_) {
      written_since_cut_short_->count += batch.size().count;
    }
    const Time trusted = retention_.trusted(now);
    sweep_by(trusted + std::min(retention_.history, kReceiptLifetime), trusted, out);
  }
  tell(out);
}

void JournalActor::tell(Outbox& out) {
  Withheld told = std::exchange(withheld_, {});
  if (!told.demands.demands.empty()) {
    out.to_planner(std::move(told.demands), kAtOnce);
  }
  for (const JobNumber job : told.revised) {
    out.to_planner(AlterationCommitted{job}, kAtOnce);
  }
  for (const NewStartTime& alarm : told.alarms) {
    out.to_dependency_tracker(alarm, kAtOnce);
  }
  if (told.has_notices) {
    out.wake_scribe();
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
    out.to_dependency_tracker(std::move(told.watch), kAtOnce);
  }
  if (!told.committed.events.empty()) {
    out.to_dependency_tracker(std::move(told.committed), kAtOnce);
  }
  for (const Passivate& request : told.passivations) {
    out.passivate(request);
  }
}

void JournalActor::sweep(Time now, Outbox& out) {
  flush(now, out);
  next_sweep_ = kNever;
  if (!has_failed_) {
    const Time trusted = retention_.trusted(now);
    const Time due = expire(Reader(store_->latest()), builder_, retention_, trusted,
                            written_since_cut_short_.value_or(Bytes{}));
    written_since_cut_short_ = due <= trusted ? std::optional(Bytes{}) : std::nullopt;
    sweep_by(due, trusted, out);
  }
}

void JournalActor::sweep_by(Time due, Time now, Outbox& out) {
  if (due < next_sweep_) {
    next_sweep_ = due;
    out.to_journal(Tick{due}, due - now);
  }
}

}  // namespace drover
