#include "storage/usage_sums.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "os/calendar.hpp"

namespace drover {
namespace {

using keys::Key;
using keys::Table;

constexpr size_t kMostPeriods = 100'000;

class ReportBuilder {
 public:
  ReportBuilder(const Reader& reader, const SumUsage& query, Time now)
      : reader_(&reader),
        query_(&query),
        now_(now),
        until_(query.until > now ? kNever : query.until) {}

  UsageSums sum() && {
    if (query_->campaign) {
      add_campaign();
    } else {
      find_divided_days();
      add_daily_sums();
    }
    if (last_divided_end_) {
      add_ended_jobs(divided_days_.begin()->second.start);
      add_earlier_attempts();
    }
    if (query_->adds_running && !query_->campaign) {
      reader_->for_each_running([&](const JobId& id, const JobStatus& attempt) {
        add(job_of(id.number, attempt), charge_of(attempt, eligible_since(id.number), now_), true);
      });
    }
    UsageSums sums;
    for (auto& [key, totals] : rows_) {
      sums.rows.push_back({key.first, key.second, totals});
    }
    return sums;
  }

 private:
  // Finds the days in which the report or one of its periods begins or ends, and whose jobs are all
  // still in the history. Those are summed job by job.
  void find_divided_days() {
    const Time expired_until = reader_->meta().value_or(StoreMeta{}).expired_until;
    std::vector<Time> edges = query_->period_starts;
    edges.insert(edges.end(), {query_->since, until_});
    for (const Time edge : edges) {
      if (edge <= Time{} || edge > now_) {
        continue;
      }
      if (const Window day = os::period_around(edge, os::Period::day);
          day.start != edge && std::max(day.start, query_->since) > expired_until) {
        divided_days_[day.end] = day;
      }
    }
  }

  void add_daily_sums() {
    constexpr Duration kLongestDay = std::chrono::hours(26);
    Cursor cursor = reader_->view().cursor(Key(Table::daily_usage));
    for (cursor.seek(Key(Table::daily_usage).add(query_->since - kLongestDay).bytes());
         cursor.valid() && keys::leading_time(cursor.key()) < until_; cursor.next()) {
      const auto [day, is_imported, who, totals, last_end] =
          from_record<DailyUsage>(cursor.value());
      if (day.end <= query_->since || !is_wanted(who)) {
        continue;
      }
      if (!is_imported && divided_days_.contains(day.end)) {
        last_divided_end_ = std::max<std::optional<Time>>(last_divided_end_, last_end);
      } else {
        const Time noon = day.start + (day.end - day.start) / 2;
        row(std::clamp(noon, query_->since, until_ - Duration(1)), who) += totals;
      }
    }
  }

  void add_ended_jobs(Time from) {
    const View& view = reader_->view();
    Cursor ends = view.cursor(Key(Table::by_end));
    for (ends.seek(keys::ended_at(from).bytes());
         ends.valid() && keys::leading_time(ends.key()) <= last_divided_end_; ends.next()) {
      const JobNumber number{keys::last_number(ends.key())};
      if (load(number)) {
        add(job_, charge_of(job_status_, eligible_since(number), now_), false);
      }
    }
    // Members end before their array does, so every array with ended members must be looked at.
    for (Cursor members = view.scan(Key(Table::ended_members)); members.valid();) {
      const JobNumber array = keys::job_of(members.key()).number;
      if (!load(array) || job_status_.ended.value_or(kNever) < from ||
          job_.submitted > last_divided_end_) {
        members.seek(keys::members(JobNumber{value_of(array) + 1}, true).bytes());
        continue;
      }
      const auto member = from_record<JobStatus>(members.value());
      add(job_of(array, member), charge_of(member, eligible_since(array), now_), false);
      members.next();
    }
  }

  /// The daily sums know no campaigns, so each of its records is read.
  void add_campaign() {
    const View& view = reader_->view();
    for (Cursor jobs = view.scan(keys::in_campaign(query_->campaign.value())); jobs.valid();
         jobs.next()) {
      const JobNumber number{keys::last_number(jobs.key())};
      if (!load(number)) {
        continue;
      }
      const auto add_latest = [&](const JobStatus& job) {
        if (has_ended(job.state) || (query_->adds_running && is_on_node(job.state))) {
          add(job_of(number, job), charge_of(job, eligible_since(number), now_), true);
        }
      };
      add_latest(job_status_);
      for (const Table table :
           {Table::live_members, Table::ended_members, Table::earlier_attempts}) {
        for (Cursor cursor = view.scan(Key(table).add(number)); cursor.valid(); cursor.next()) {
          const auto record = from_record<JobStatus>(cursor.value());
          table == Table::earlier_attempts
              ? add(job_of(number, record), charge_of_earlier(record), true)
              : add_latest(record);
        }
      }
    }
  }

  void add_earlier_attempts() {
    for (Cursor cursor = reader_->view().scan(Key(Table::earlier_attempts)); cursor.valid();
         cursor.next()) {
      const auto attempt = from_record<JobStatus>(cursor.value());
      if (const JobNumber number = keys::job_of(cursor.key()).number;
          attempt.ended >= query_->since && load(number)) {
        add(job_of(number, attempt), charge_of_earlier(attempt), false);
      }
    }
  }

  /// Loads the job into `job_` and `job_status_`. Returns false if expiry has half erased it.
  bool load(JobNumber number) {
    if (job_.number != number) {
      auto job = reader_->definition(number);
      auto job_status = reader_->record({number});
      if (!job || !job_status) {
        return false;
      }
      job_ = std::move(*job);
      job_.spec.dependencies.clear();
      job_status_ = std::move(*job_status);
    }
    return true;
  }

  const JobDefinition& job_of(JobNumber number, const JobStatus& attempt) {
    load(number);
    if (attempt.revision >= job_.revision) {
      return job_;
    }
    return earlier_ = reader_->as_of(job_, attempt.revision);
  }

  Time eligible_since(JobNumber number) {
    load(number);
    return job_status_.queued_since.value_or(job_.submitted);
  }

  /// A charge that is in none of the report's daily sums, such as that of a running attempt, counts
  /// on whole days too.
  void add(const JobDefinition& job, const Charge& charge, bool is_in_no_sum) {
    const Credentials who = job.spec.credentials(job.owner);
    if (!is_wanted(who)) {
      return;
    }
    spread(charge, [&](Time moment) -> Bucket {
      if (moment < query_->since || moment >= until_) {
        return {nullptr, moment < query_->since ? query_->since : kNever};
      }
      const auto next_period = std::ranges::upper_bound(query_->period_starts, moment);
      const Time end =
          std::min(until_, next_period == query_->period_starts.end() ? kNever : *next_period);
      if (is_in_no_sum) {
        return {&row(moment, who), end};
      }
      const auto next = divided_days_.upper_bound(moment);
      const Window day = next == divided_days_.end() ? Window{kNever, kNever} : next->second;
      return moment < day.start ? Bucket{nullptr, day.start}
                                : Bucket{&row(moment, who), std::min(end, day.end)};
    });
  }

  [[nodiscard]] bool is_wanted(const Credentials& who) const {
    return !query_->user || query_->user == who.user;
  }

  UsageTotals& row(Time moment, const Credentials& who) {
    std::vector<std::string> names;
    names.reserve(query_->by.size());
    for (const Credential kind : query_->by) {
      names.push_back(who.of(kind));
    }
    const auto period =
        std::ranges::upper_bound(query_->period_starts, moment) - query_->period_starts.begin();
    return rows_[{static_cast<uint32_t>(period), std::move(names)}];
  }

  const Reader* reader_;
  const SumUsage* query_;
  Time now_;
  Time until_;
  std::map<Time, Window> divided_days_;  ///< The key is the day's end.
  /// No job that ended after this counts on any of those days. It is absent if none does at all.
  std::optional<Time> last_divided_end_;
  JobDefinition job_;
  JobStatus job_status_;
  JobDefinition earlier_;
  std::map<std::pair<uint32_t, std::vector<std::string>>, UsageTotals> rows_;
};

}  // namespace

void DailyCharges::add(const Credentials& who, const Charge& charge, bool is_imported) {
  spread(charge, [&](Time moment) {
    if (moment < day_.start || moment >= day_.end) {
      day_ = os::period_around(moment, os::Period::day);
    }
    auto& [totals, last_end] = totals_[{day_.start, day_.end, is_imported, who}];
    last_end = std::max(last_end, charge.ended.value_or(Time{}));
    return Bucket{&totals, day_.end};
  });
}

void DailyCharges::write(const View& stored, Batch& batch) {
  for (const auto& [name, added] : std::exchange(totals_, {})) {
    const auto& [start, end, is_imported, who] = name;
    Key key = Key(Table::daily_usage).add(start).add(end).add(uint64_t{is_imported ? 1U : 0U});
    for (const Credential kind : kCredentials) {
      key.add(who.of(kind));
    }
    const std::optional<std::string> record = stored.get(key);
    DailyUsage sum =
        record ? from_record<DailyUsage>(*record) : DailyUsage{{start, end}, is_imported, who};
    sum.totals += added.totals;
    // An end is taken back from the wrong day if the time zone has changed since.
    for (uint64_t* count : {&sum.totals.ended, &sum.totals.failed}) {
      *count = *count > INT64_MAX ? 0 : *count;
    }
    sum.last_end = std::max(sum.last_end, added.last_end);
    batch.put(key, to_record(sum));
  }
}

Result<UsageSums> sum_usage(const Reader& reader, const SumUsage& query, Time now) {
  if (query.since < Time{} || query.until <= query.since || query.since > limits::kLatestTime) {
    return fail(Fault::invalid, "the report would end before it starts; give an earlier --since");
  }
  if (query.period_starts.size() > kMostPeriods || !std::ranges::is_sorted(query.period_starts) ||
      query.by.size() > kCredentials.size()) {
    return fail(Fault::over_limit, "a report may have up to {} periods, in order", kMostPeriods);
  }
  return ReportBuilder(reader, query, now).sum();
}

}  // namespace drover
