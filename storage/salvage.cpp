#include "storage/salvage.hpp"

#include <algorithm>

#include "core/model/status/array_summary.hpp"
#include "core/model/status/job_references.hpp"
#include "core/model/status/lifecycle.hpp"
#include "os/host.hpp"
#include "storage/batch_builder.hpp"
#include "storage/inspection.hpp"
#include "storage/restoration.hpp"

namespace drover {
namespace {

using keys::Key;
using keys::Table;

constexpr Bytes kBatchSize = mebibytes(8);

template <class Read>
auto unless_damaged(Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const StoreDamaged&) {
    return {};
  }
}

void hold(JobStatus& job, const JobStatus& array) {
  lifecycle::start_launched(job);  // Its node may have started it.
  lifecycle::add_system_hold(job, SystemHold::may_have_run);
  if (is_on_node(job.state)) {
    clear_incarnations(job);
  } else {
    job.state = pending_state(job, array);
  }
}

class Salvage {
 public:
  Salvage(const Store& damaged, Store& fresh, ClusterId spare_identity, Time now)
      : reader_(damaged.latest()), fresh_(&fresh), now_(now) {
    const std::optional<StoreMeta> found = unless_damaged([&] { return reader_.meta(); });
    result_.has_identity = found.has_value();
    meta_ = found.value_or(StoreMeta{.cluster = spare_identity});
  }

  Result<SalvageReport> run() && {
    const std::vector<JobNumber> jobs = list_jobs();
    const JobNumber last = std::max(meta_.last_job, jobs.empty() ? JobNumber{} : jobs.back());
    meta_.last_job = last;
    // The counter that was found may be older than the last entry.
    meta_.last_audit_entry += kUsualJobGap;
    BatchBuilder builder(skip_lost_numbers(meta_, kUsualJobGap, now_), {});
    for (const Table table : {Table::nodes,
                              Table::usage,
                              Table::run_times,
                              Table::bookings,
                              Table::overrides,
                              Table::imports,
                              Table::imported_until,
                              Table::notices,
                              Table::events,
                              Table::events_by_job,
                              Table::audit_entries,
                              Table::metrics_samples,
                              Table::daily_usage,
                              Table::earlier_attempts,
                              Table::earlier_definitions,
                              Table::users,
                              Table::known_accounts,
                              Table::steps,
                              Table::rows,
                              Table::skipped,
                              Table::campaigns,
                              Table::budgets,
                              Table::ledger,
                              Table::ledger_by_job}) {
      DROVER_CHECK(copy(table, builder));
    }
    std::optional<JobNumber> previous;
    for (const JobNumber job : jobs) {
      if (restore(job, builder)) {
        note_gap(std::exchange(previous, job), job);
      }
      DROVER_CHECK(commit_if_full(builder));
    }
    note_gap(previous, JobNumber{value_of(last) + 1});
    builder.add(AuditEntry{os::own_account().name, os::host_name(), "repair the store"}, now_);
    DROVER_CHECK(fresh_->commit(builder.close_batch()));
    return std::move(result_);
  }

 private:
  /// Lists the jobs that have a definition. After a bad block it tries each following number, until
  /// the keys can be read again.
  [[nodiscard]] std::vector<JobNumber> list_jobs() const {
    std::vector<JobNumber> jobs;
    for (uint64_t from = 0, failures = 0; failures < kUsualJobGap; ++from, ++failures) {
      const bool is_complete = unless_damaged([&] {
        Cursor cursor = reader_.view().cursor(Key(Table::definitions));
        for (cursor.seek(keys::definition(JobNumber{from}).bytes()); cursor.valid();
             cursor.next()) {
          from = keys::last_number(cursor.key());
          jobs.push_back(JobNumber{from});
        }
        return true;
      });
      if (is_complete) {
        break;
      }
    }
    return jobs;
  }

  void note_gap(std::optional<JobNumber> before, JobNumber after) {
    // A wider gap is no loss. It comes from the setting next_job_number, or from an earlier repair.
    if (before && value_of(after) - value_of(*before) < kUsualJobGap) {
      for (uint64_t number = value_of(*before) + 1; number < value_of(after); ++number) {
        const auto members = member_numbers_.upper_bound(number);
        if (members == member_numbers_.begin() || std::prev(members)->second <= number) {
          result_.missing.push_back(JobNumber{number});
        }
      }
    }
  }

  Result<> commit_if_full(BatchBuilder& builder) {
    return builder.batch().size() < kBatchSize ? Result<>{} : fresh_->commit(builder.close_batch());
  }

  Result<> copy(Table table, BatchBuilder& builder) {
    return unless_damaged([&]() -> Result<> {
      for (Cursor cursor = reader_.view().scan(Key(table)); cursor.valid(); cursor.next()) {
        builder.batch().put(cursor.key(), cursor.value());
        DROVER_CHECK(commit_if_full(builder));
      }
      return {};
    });
  }

  /// If damage has left the job both a live and an ended record, the ended one counts.
  [[nodiscard]] std::optional<JobStatus> status_of(JobNumber job) const {
    for (const bool ended : {true, false}) {
      if (const auto record =
              unless_damaged([&] { return reader_.view().get(keys::status({job}, ended)); })) {
        return from_record<JobStatus>(*record);
      }
    }
    return std::nullopt;
  }

  bool restore(JobNumber number, BatchBuilder& builder) {
    const auto job = unless_damaged([&] { return reader_.definition(number); });
    if (!job) {
      return false;
    }
    if (const auto first = job->first_member_number) {
      member_numbers_[value_of(*first)] = value_of(*first) + job->spec.size();
      builder.skip_past(JobNumber{value_of(*first) + job->spec.size()});
    }
    JobStatus status = status_of(number).value_or(initial_status(*job));
    if (!restore_parts(*job, status, builder)) {
      status = initial_status(*job);
      status.outcome = {.reason = Reason::lost, .detail = "the server's store was damaged"};
      status.state = State::failed;
      status.ended = now_;
      if (status.array) {
        status.array->untouched_state = State::cancelled;
      }
      result_.given_up.push_back(number);
    } else {
      ++(has_ended(status.state) ? result_.ended : result_.held);
    }
    builder.restore(*job, status);
    return true;
  }

  /// Adds the job's members and attachments, and puts it on hold. If any of them is missing, it
  /// adds nothing and returns false.
  bool restore_parts(const JobDefinition& job, JobStatus& status, BatchBuilder& builder) const {
    std::map<MemberIndex, JobStatus> members;
    std::vector<Attachment> attachments;
    const bool is_live = !has_ended(status.state);
    const bool is_whole = unless_damaged([&] {
      for (const auto which : {JobReader::Members::live, JobReader::Members::ended}) {
        reader_.for_each_member(job.number, which, 0, [&](MemberIndex index, JobStatus member) {
          members[index] = std::move(member);
          return true;
        });
      }
      StateCounts state_counts;
      std::ranges::for_each(members,
                            [&](const auto& member) { ++state_counts[member.second.state]; });
      for (const Digest& digest : references_of(job.spec).attachments) {
        attachments.push_back({digest, reader_.attachment(job.owner, digest).value_or("")});
      }
      return state_counts == status.array.value_or(ArrayTally{}).touched &&
             (!is_live || (has_all_rows(reader_, job) &&
                           std::ranges::none_of(attachments, [](const Attachment& one) {
                             return one.content.empty();
                           })));
    });
    if (!is_whole) {
      return false;
    }
    for (auto& [index, member] : members) {
      if (!has_ended(member.state)) {
        --status.array.value().touched[member.state];
        hold(member, status);
        ++status.array->touched[member.state];
      }
      builder.batch().put(keys::status({job.number, index}, has_ended(member.state)),
                          to_record(member));
    }
    for (const Attachment& one : attachments) {
      if (!one.content.empty()) {
        builder.add(job.owner, one);
        builder.let_expire(keys::attachment(job.owner, one.digest), now_);
      }
    }
    if (is_live) {
      hold(status, status);
    }
    if (is_live && status.array) {
      status.array->launched_ahead = 0;
      summarise_array(status, job.spec, now_);
    }
    return true;
  }

  Reader reader_;
  Store* fresh_;
  Time now_;
  StoreMeta meta_;
  /// The start and end of each range of numbers that went to arrays' members. No job is missing
  /// there.
  std::map<uint64_t, uint64_t> member_numbers_;
  SalvageReport result_;
};

}  // namespace

Result<SalvageReport> salvage(const Store& damaged, Store& fresh, ClusterId spare_identity,
                              Time now) {
  return Salvage(damaged, fresh, spare_identity, now).run();
}

}  // namespace drover
