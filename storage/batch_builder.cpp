#include "storage/batch_builder.hpp"

#include "core/model/status/job_references.hpp"

namespace drover {

using keys::Key;
using keys::Table;

BatchBuilder::BatchBuilder(StoreMeta meta, const std::vector<QueueCounts>& queue_counts)
    : meta_(std::move(meta)) {
  for (const auto& [queue, jobs] : queue_counts) {
    queue_counts_[queue] = jobs;
  }
}

void BatchBuilder::retain(const std::string& owner, const JobReferences& references) {
  for (const Digest& digest : references.attachments) {
    ++users_by_attachment_key_[keys::attachment(owner, digest).bytes()];
  }
  for (const JobNumber parent : references.parents) {
    ++children_[parent];
  }
}

void BatchBuilder::release(const std::string& owner, const JobReferences& references) {
  for (const Digest& digest : references.attachments) {
    const Key key = keys::attachment(owner, digest);
    if (--users_by_attachment_key_.at(key.bytes()) == 0) {
      users_by_attachment_key_.erase(key.bytes());
      let_expire(key, latest_end_);
    }
  }
  for (const JobNumber parent : references.parents) {
    if (--children_.at(parent) == 0) {
      children_.erase(parent);
      if (const auto skipped = skipped_parents_.extract(parent)) {
        rewind_to(skipped.mapped());
      }
    }
  }
}

void BatchBuilder::let_expire(const Key& attachment, Time ended) {
  latest_end_ = std::max(latest_end_, ended);
  batch_.put(keys::age_of_attachment(attachment.bytes()), to_record(latest_end_));
  add_for_expiry(Key(Table::attachments_by_age).add(latest_end_).add_unended(attachment.bytes()));
}

void BatchBuilder::reopen(const Commit& commit) {
  const JobNumber job = commit.changes.back().job.number;
  const Reopening& reopening = commit.reopened.value();
  batch_.erase(keys::of_user(commit.who.user, true).add(job));
  batch_.put(keys::of_user(commit.who.user, false).add(job));
  batch_.erase(keys::ended_at(reopening.ended).add(job));
  retain(commit.who.user, reopening.references);
}

JobNumber BatchBuilder::peek_job_number(JobNumber least) const {
  return std::max(least, JobNumber{value_of(meta_.last_job) + 1});
}

JobNumber BatchBuilder::next_job_number(JobNumber least) {
  return meta_.last_job = peek_job_number(least);
}

JobNumber BatchBuilder::take_numbers(uint64_t count) {
  const uint64_t last = value_of(meta_.last_job);
  meta_.last_job = JobNumber{last + count};
  return JobNumber{last + 1};
}

void BatchBuilder::note_migration(uint32_t format, std::string last_key) {
  meta_.format = format;
  meta_.migrated_to = std::move(last_key);
}

void BatchBuilder::add(const std::string& owner, const Attachment& attachment) {
  const Key key = keys::attachment(owner, attachment.digest);
  if (!users_by_attachment_key_.contains(key.bytes())) {
    batch_.put(key, to_record(attachment.content));
  }
}

void BatchBuilder::add(const JobDefinition& definition, const JobStatus& status) {
  restore(definition, status);
  // The definition has this event's number, so it needs no entry in the index.
  batch_.put(Key(Table::events).add(++meta_.last_event),
             to_record(event_of({definition.number}, status, definition.submitted)));
}

void BatchBuilder::add_rows(JobNumber sweep, const std::vector<std::string>& pages) {
  for (uint32_t number = 0; const std::string& page : pages) {
    batch_.put(keys::rows(sweep, number++), kRecordVersion + page);
  }
}

void BatchBuilder::restore(const JobDefinition& definition, const JobStatus& status) {
  const JobNumber job = definition.number;
  const bool ended = has_ended(status.state);
  batch_.put(keys::definition(job), to_record(definition));
  batch_.put(keys::status({job}, ended), to_record(status));
  batch_.put(keys::of_user(definition.owner, ended).add(job));
  index(definition, status);
  if (const auto first = definition.first_member_number) {
    batch_.put(Key(Table::member_numbers).add(*first), to_record(job));
  }
  counts_of(definition.spec.queue) += status.state_counts();
  if (ended) {
    add_for_expiry(keys::ended_at(status.ended.value()).add(job));
  } else {
    retain(definition.owner, references_of(definition.spec));
  }
}

void BatchBuilder::index(const JobDefinition& job, const JobStatus& status) {
  batch_.put(keys::named(job.spec.name).add(job.number));
  if (!job.spec.campaign.empty()) {
    batch_.put(keys::in_campaign(job.spec.campaign).add(job.number));
  }
  const StateSet states = status.states();
  for (const State state : kStates) {
    if (states.contains(state)) {
      batch_.put(keys::in_state(state, job.spec.queue).add(job.number));
    }
  }
}

void BatchBuilder::update_state_index(const Commit& commit) {
  const auto& [id, was, status] = commit.changes.back();
  const std::string& queue = commit.who.queue;
  const std::string& old_queue = commit.redefined ? commit.redefined->was.queue : queue;
  const bool has_moved = commit.redefined && old_queue != queue;
  const StateSet before =
      status.array ? commit.counts_before().states() | StateSet{was} : StateSet{was};
  const StateSet after = status.states();
  for (const State state : kStates) {
    if (before.contains(state) && (has_moved || !after.contains(state))) {
      batch_.erase(keys::in_state(state, old_queue).add(id.number));
    }
    if (after.contains(state) && (has_moved || !before.contains(state))) {
      batch_.put(keys::in_state(state, queue).add(id.number));
    }
  }
}

void BatchBuilder::add_import(JobNumber origin, JobNumber job) {
  batch_.put(Key(Table::imports).add(origin), to_record(job));
}

void BatchBuilder::add(const Redefinition& change, const StateCounts& jobs) {
  const JobDefinition& job = change.job;
  batch_.put(keys::definition(job.number), to_record(job));
  if (change.released) {
    retain(job.owner, references_of(job.spec));
    release(job.owner, *change.released);
  }
  if (const std::optional<JobDefinition>& old = change.replaced) {
    batch_.put(Key(Table::earlier_definitions).add(job.number).add(uint64_t{old->revision}),
               to_record(*old));
  }
  if (change.old_name != job.spec.name) {
    batch_.erase(keys::named(change.old_name).add(job.number));
    batch_.put(keys::named(job.spec.name).add(job.number));
  }
  counts_of(change.was.queue) -= jobs;
  counts_of(job.spec.queue) += jobs;
}

void BatchBuilder::add(const Commit& commit) {
  if (commit.redefined) {
    add(*commit.redefined, commit.counts_before());
  }
  if (commit.reopened) {
    reopen(commit);
  }
  for (const StatusChange& change : commit.changes) {
    add(change, commit);
  }
  for (const JobNumber parent : commit.skipped_after) {
    batch_.put(keys::skipped_after(parent).add(commit.changes.back().job.number));
  }
  for (const auto& [who, charge] : commit.earlier_charges) {
    add(who, charge);
  }
  if (!commit.changes.empty()) {
    update_state_index(commit);
  }
  for (const Event& event : commit.events) {
    add(event);
  }
  for (const EarlierAttempt& attempt : commit.earlier_attempts) {
    add(attempt);
  }
  for (const Charge& charge : commit.charges) {
    add(commit.who, charge);
  }
  counts_of(commit.who.queue) += commit.count_change;
  meta_.activity += commit.activity;
  if (commit.released) {
    release(commit.who.user, *commit.released);
  }
}

void BatchBuilder::add(const StatusChange& change, const Commit& commit) {
  const auto& [id, was, status] = change;
  const bool ended = has_ended(status.state);
  batch_.put(keys::status(id, ended), to_record(status));
  if (ended || has_ended(was)) {
    batch_.erase(keys::status(id, !ended));
  }
  latest_end_ = std::max(latest_end_, status.ended.value_or(Time{}));
  if (!id.index && ended && has_ended(was)) {
    // Expiry skips a job for as long as it keeps files on a node, so it must look at this one
    // again.
    rewind_to(keys::ended_at(status.ended.value()).add(id.number).bytes());
  }
  if (!id.index && ended && status.state != was) {
    batch_.erase(keys::of_user(commit.who.user, false).add(id.number));
    batch_.put(keys::of_user(commit.who.user, true).add(id.number));
    add_for_expiry(keys::ended_at(status.ended.value()).add(id.number));
  }
}

void BatchBuilder::add(const EarlierAttempt& attempt) {
  batch_.put(keys::earlier_attempts(attempt.job).add(uint64_t{attempt.status.attempts}),
             to_record(attempt.status));
}

void BatchBuilder::add(const StepReport& report) {
  for (const StepRecord& step : report.steps) {
    batch_.put(keys::step(report.attempt, step), to_record(step));
  }
}

void BatchBuilder::add(const std::vector<PastJob>& jobs) {
  const Time until = meta_.imported_until;
  for (const PastJob& job : jobs) {
    if (job.ended > until) {
      charges_.add(job.who, charge_of(job), true);
      meta_.imported_until = std::max(meta_.imported_until, job.ended);
    }
  }
}

void BatchBuilder::add(const UserRecord& user) {
  batch_.put(Key(Table::users).add(user.user), to_record(user));
}

void BatchBuilder::add(const CampaignRecord& campaign) {
  const Key key = Key(Table::campaigns).add(campaign.user).add(campaign.name);
  campaign.mail == Mail{} ? batch_.erase(key) : batch_.put(key, to_record(campaign));
}

void BatchBuilder::add(const KnownAccount& account) {
  batch_.put(Key(Table::known_accounts).add(account.user).add(account.host), to_record(account));
}

void BatchBuilder::add(const Receipt& receipt, Time now) {
  const Caller& caller = receipt.caller;
  const Key key = keys::receipt(caller.user, caller.key);
  batch_.put(key, to_record(receipt.response.bytes));
  add_for_expiry(Key(Table::receipts_by_age).add(now).add(caller.user).add(caller.key),
                 to_record(key.bytes()));
  add_audit_entry(receipt, now);
}

void BatchBuilder::add_audit_entry(const Receipt& receipt, Time now) {
  if (std::optional<AuditEntry> audit_entry = receipt.caller.audit_entry) {
    const Response response = receipt.response.unpack().value();
    if (const auto* error = std::get_if<Error>(&response)) {
      audit_entry->failure = error->message;
    }
    add(std::move(*audit_entry), now);
  }
}

void BatchBuilder::add(const Budget& budget) {
  batch_.put(Key(Table::budgets).add(budget.account), to_record(budget));
}

void BatchBuilder::add(const LedgerEntry& entry) {
  const Key key = Key(Table::ledger).add(entry.account).add(entry.time).add(entry.number);
  batch_.put(key, to_record(entry));
  if (const std::optional<JobId>& job = entry.job) {
    batch_.put(Key(Table::ledger_by_job)
                   .add(job->number)
                   .add(uint64_t{job->index.value_or(0)})
                   .add(entry.account)
                   .add(entry.number),
               to_record(key.bytes()));
  }
}

void BatchBuilder::add(AuditEntry audit_entry, Time now) {
  if (audit_entry.target) {
    // The request's receipt or commit is in this batch too, so the batch will be closed.
    audit_series_.add(std::move(audit_entry), meta_.last_audit_entry, now);
    return;
  }
  audit_entry.number = ++meta_.last_audit_entry;
  audit_entry.time = now;
  batch_.put(Key(Table::audit_entries).add(audit_entry.number), to_record(audit_entry));
}

void BatchBuilder::add(const TokenChange& change) {
  for (const WebToken& token : change.removed) {
    batch_.erase(keys::token(token.user, token.digest));
  }
  for (const WebToken& token : change.added) {
    batch_.put(keys::token(token.user, token.digest), to_record(token));
  }
}

void BatchBuilder::add_metrics_sample(Time now) {
  if (changed_queues_.empty()) {
    return;
  }
  // The key is the end of the interval. Later samples overwrite earlier ones, so the one that
  // remains is the state at that moment.
  StateCounts all;
  for (const auto& [queue, jobs] : queue_counts_) {
    all += jobs;
  }
  last_sample_ = last_sample_.next(all, meta_.activity, now);
  batch_.put(Key(Table::metrics_samples).add(last_sample_.time), to_record(last_sample_));
}

void BatchBuilder::add(const NodeRecord& node) {
  const Key key = Key(Table::nodes).add(node.name);
  node.is_removed ? batch_.erase(key) : batch_.put(key, to_record(node));
}

void BatchBuilder::add(const Event& event) {
  batch_.put(Key(Table::events).add(++meta_.last_event), to_record(event));
  batch_.put(keys::events_of(event.job).add(meta_.last_event));
}

void BatchBuilder::add(const UsageHistory& usage_history) {
  for (const UsageRecord& record : usage_history.usage) {
    Key key(Table::usage);
    for (const Credential kind : kCredentials) {
      key.add(record.who.of(kind));
    }
    record.core_seconds > 0 ? batch_.put(key, to_record(record)) : batch_.erase(key);
  }
  for (const RunRecord& record : usage_history.runs) {
    batch_.put(Key(Table::run_times).add(record.user).add(record.slot), to_record(record));
  }
  if (usage_history.recounted_until) {
    batch_.put(Key(Table::imported_until), to_record(*usage_history.recounted_until));
  }
}

void BatchBuilder::add(const std::vector<Reservation>& bookings) {
  batch_.put(Key(Table::bookings), to_record(bookings));
}

void BatchBuilder::add(const std::vector<Override>& overrides) {
  batch_.put(Key(Table::overrides), to_record(overrides));
}

void BatchBuilder::add(Notice notice) {
  notice.number = ++meta_.last_notice;
  batch_.put(Key(Table::notices).add(notice.number), to_record(notice));
}

void BatchBuilder::add(const NoticesHandled& handled) {
  for (uint64_t number = handled.first; number <= handled.last; ++number) {
    batch_.erase(Key(Table::notices).add(number));
  }
  bookmark(Table::notices) = Key(Table::notices).add(handled.last + 1).bytes();
}

/// The entry's time may be long past, as for a job that ended while the server was down.
void BatchBuilder::add_for_expiry(const Key& entry, std::string_view value) {
  batch_.put(entry, value);
  rewind_to(entry.bytes());
}

void BatchBuilder::rewind_to(const std::string& entry) {
  if (std::string& mark = bookmark(static_cast<Table>(entry.front())); entry < mark) {
    mark = entry;
  }
}

StateCounts& BatchBuilder::counts_of(const std::string& queue) {
  changed_queues_.insert(queue);
  return queue_counts_[queue];
}

Batch BatchBuilder::close_batch() {
  for (const std::string& queue : std::exchange(changed_queues_, {})) {
    batch_.put(Key(Table::queue_counts).add(queue),
               to_record(QueueCounts{queue, queue_counts_[queue]}));
  }
  for (const AuditEntry& entry : audit_series_.take_changed()) {
    batch_.put(Key(Table::audit_entries).add(entry.number), to_record(entry));
  }
  batch_.put(keys::meta(), to_record(meta_));
  return std::exchange(batch_, {});
}

}  // namespace drover
