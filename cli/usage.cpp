#include "cli/usage.hpp"

#include <algorithm>

#include "cli/dates.hpp"
#include "cli/queries.hpp"
#include "core/text.hpp"

namespace drover::cli {
namespace {

double hours_of(Duration duration) {
  return std::chrono::duration<double, std::ratio<3600>>(duration).count();
}

/// By the local calendar, with weeks from Monday.
Window period_around(Time moment, Period period) {
  constexpr int kWeekDays = 7;
  std::tm first = os::local_calendar(moment);
  first.tm_hour = first.tm_min = first.tm_sec = 0;
  first.tm_isdst = -1;
  first.tm_mday -= period == Period::week ? (first.tm_wday + kWeekDays - 1) % kWeekDays : 0;
  first.tm_mday = period == Period::month ? 1 : first.tm_mday;
  std::tm next = first;
  (period == Period::month ? next.tm_mon : next.tm_mday) += period == Period::week ? kWeekDays : 1;
  return {Time(std::chrono::seconds(std::mktime(&first))),
          Time(std::chrono::seconds(std::mktime(&next)))};
}

Resources held_by(const JobStatus& status) {
  Resources held;
  for (const Share& share : status.allocation.value().shares) {
    held += share.resources;
  }
  return held;
}

void add_efficiency(Tally& tally, const JobView& job, Duration ran) {
  const Resources held = held_by(job.status);
  const double hours = hours_of(ran);
  if (const std::optional<Usage>& used = job.status.outcome.usage) {
    tally.cpu.used += hours_of(used->cpu);
    tally.cpu.had += hours * held.cores;
    if (held.memory.count > 0) {
      tally.memory.used += hours * static_cast<double>(used->peak_memory.count);
      tally.memory.had += hours * static_cast<double>(held.memory.count);
    }
  }
  if (const std::optional<Duration> limit = job.status.time_limit(job.definition.spec)) {
    tally.time.used += hours;
    tally.time.had += hours_of(*limit);
  }
}

}  // namespace

Result<Period> parse_period(std::string_view text) {
  constexpr std::array<std::string_view, 3> kNames = {"day", "week", "month"};
  const auto* found = std::ranges::find(kNames, lowercase(text));
  if (found == kNames.end()) {
    return fail(Fault::invalid, "{} is not a period; use day, week or month", quote(text));
  }
  return static_cast<Period>(found - kNames.begin());
}

Result<std::vector<Credential>> parse_credential_list(std::string_view text) {
  std::vector<Credential> kinds;
  for (const std::string_view word : split(text, ',')) {
    const auto* found = std::ranges::find(kCredentials, lowercase(trim(word)), [](Credential kind) {
      return lowercase(to_string(kind));
    });
    if (found == kCredentials.end() || std::ranges::count(kinds, *found) > 0) {
      return fail(Fault::invalid,
                  "cannot sum by {}; name some of user, group, account, queue and qos, once each",
                  quote(word));
    }
    kinds.push_back(*found);
  }
  return kinds;
}

UsageSheet::UsageSheet(ReportQuery query, Time now) : query_(std::move(query)), now_(now) {}

Tally& UsageSheet::tally_at(Time moment, const Credentials& who) {
  std::vector<std::string> key;
  if (query_.period) {
    if (moment < period_.start || moment >= period_.end) {
      period_ = period_around(moment, *query_.period);
      period_name_ = format_local(period_.start, query_.period == Period::month ? "%Y-%m" : "%F");
    }
    key.push_back(period_name_);
  }
  for (const Credential kind : query_.by) {
    key.push_back(who.of(kind));
  }
  return tallies_[key];
}

void UsageSheet::add_hours(const JobView& job, const Credentials& who) {
  const JobStatus& status = job.status;
  const Resources held = held_by(status);
  // Only the sum of earlier attempts is kept, so they count as if just before the latest.
  const Time latest = status.started.value_or(status.ended.value_or(now_));
  const Time end = std::min(latest + status.run_time(now_).value_or(Duration(0)), query_.until);
  for (Time from = std::max(latest - status.earlier_run_time, query_.since); from < end;) {
    Tally& tally = tally_at(from, who);
    const Time to = query_.period && period_.end > from ? std::min(end, period_.end) : end;
    tally.core_hours += hours_of(to - from) * held.cores;
    tally.gpu_hours += hours_of(to - from) * static_cast<double>(held.others.of(kGpus));
    from = to;
  }
}

void UsageSheet::add(const JobView& job, Time eligible) {
  const JobStatus& status = job.status;
  const Credentials who = job.definition.spec.credentials(job.definition.owner);
  if (status.allocation) {
    add_hours(job, who);
  }
  if (status.started && covers(*status.started)) {
    Tally& tally = tally_at(*status.started, who);
    const Duration wait =
        std::max(*status.started - eligible - status.earlier_run_time, Duration(0));
    ++tally.starts;
    tally.waited += wait;
    tally.max_wait = std::max(tally.max_wait.value_or(wait), wait);
  }
  if (has_ended(status.state) && status.ended && covers(*status.ended)) {
    Tally& tally = tally_at(*status.ended, who);
    ++tally.ended;
    tally.failed += status.state == State::failed ? 1 : 0;
    if (const std::optional<Duration> ran = status.run_time(now_)) {
      add_efficiency(tally, job, *ran);
    }
  }
}

std::vector<std::string> UsageSheet::headings() const {
  std::vector<std::string> headings(query_.period ? 1 : 0, "period");
  for (const Credential kind : query_.by) {
    headings.push_back(lowercase(to_string(kind)));
  }
  return headings;
}

std::vector<UsageRow> UsageSheet::rows() const {
  const std::vector<std::string> columns = headings();
  std::vector<UsageRow> rows;
  for (const auto& [key, tally] : tallies_) {
    UsageRow& row = rows.emplace_back(UsageRow{.tally = tally});
    for (size_t column = 0; column < columns.size(); ++column) {
      row.names.emplace_back(columns[column], key[column]);
    }
  }
  return rows;
}

Result<UsageSheet> gather_usage(Client& client, const ReportQuery& query) {
  if (query.until <= query.since) {
    return fail(Fault::invalid, "the report would end before it starts; give an earlier --since");
  }
  UsageSheet sheet(query, os::now());
  Result<> members;
  DROVER_CHECK(for_each_job(client, {.user = query.user, .ended_since = Time{}}, [&](JobView& job) {
    const JobStatus& whole = job.status;
    const bool has_done_nothing =
        whole.array && whole.array->started == 0 && whole.census().ended() == 0;
    if (members && !has_done_nothing && whole.ended.value_or(kNever) >= query.since) {
      const Time eligible = whole.queued_since.value_or(job.definition.submitted);
      members = for_each_member(client, job, [&](const JobView& one) { sheet.add(one, eligible); });
    }
  }));
  return members.map([&] { return std::move(sheet); });
}

}  // namespace drover::cli
