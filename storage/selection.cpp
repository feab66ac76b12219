#include "storage/selection.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <iterator>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "core/protocol/requests/campaign_requests.hpp"
#include "os/files.hpp"

namespace drover {
namespace {

using keys::Key;
using keys::Table;

/// A range of an index that is not in the order of the jobs is read and sorted if it has no more
/// entries than this. A longer one is likely to select so many jobs that it is quicker to test
/// each.
constexpr size_t kShortRange = 5000;

bool has_wanted_name(const std::string& name, const ListJobs& query) {
  return (query.names.empty() || std::ranges::count(query.names, name) > 0) &&
         name.starts_with(query.name_start) &&
         (query.name_pattern.empty() || os::matches_pattern(name, query.name_pattern, false)) &&
         ::strcasestr(name.c_str(), query.name_part.c_str()) != nullptr;
}

/// The numbers of the jobs that meet one condition, in one direction.
class JobNumbers {
 public:
  /// The jobs that follow any of these prefixes.
  JobNumbers(const View& view, const std::vector<Key>& prefixes, bool is_backwards)
      : is_backwards_(is_backwards) {
    for (const Key& prefix : prefixes) {
      ranges_.push_back({prefix, view.cursor(prefix)});
    }
  }
  JobNumbers(std::vector<JobNumber> jobs, bool is_backwards)
      : is_backwards_(is_backwards), listed_(std::move(jobs)) {
    std::ranges::sort(listed_,
                      [&](JobNumber later, JobNumber sooner) { return precedes(sooner, later); });
  }

  /// Returns the first job that does not come before `from`, which must never go back.
  std::optional<JobNumber> first_from(JobNumber from) {
    while (!listed_.empty() && precedes(listed_.back(), from)) {
      listed_.pop_back();
    }
    std::optional<JobNumber> first = listed_.empty() ? std::nullopt : std::optional(listed_.back());
    for (auto range = ranges_.begin(); range != ranges_.end();) {
      move_to(*range, from);
      if (range->at && (!first || precedes(*range->at, *first))) {
        first = range->at;
      }
      range = range->at ? std::next(range) : ranges_.erase(range);
    }
    return first;
  }

 private:
  struct Range {
    Key prefix;
    Cursor cursor;
    std::optional<JobNumber> at;
  };

  [[nodiscard]] bool precedes(JobNumber one, JobNumber other) const {
    return is_backwards_ ? one > other : one < other;
  }

  /// A step costs much less than a seek, and is mostly enough.
  void move_to(Range& range, JobNumber from) const {
    Cursor& cursor = range.cursor;
    const auto read = [&] {
      range.at =
          cursor.valid() ? std::optional(JobNumber{keys::last_number(cursor.key())}) : std::nullopt;
    };
    const bool has_begun = range.at.has_value();
    if (has_begun && precedes(*range.at, from)) {
      is_backwards_ ? cursor.previous() : cursor.next();
      read();
    }
    if (!has_begun || (range.at && precedes(*range.at, from))) {
      const Key key = Key(range.prefix).add(from);
      is_backwards_ ? cursor.seek_back(key.bytes()) : cursor.seek(key.bytes());
      read();
    }
  }

  bool is_backwards_;
  std::list<Range> ranges_;
  std::vector<JobNumber> listed_;  ///< The next one is at the back.
};

/// Finds the jobs that several indexes have in common, by letting each skip to where another is.
class IndexSearch {
 public:
  IndexSearch(const Reader& reader, const ListJobs& query, JobTable table)
      : reader_(&reader), query_(&query), is_ended_(table == JobTable::ended) {
    if (reader.is_migrated()) {
      add_states();
      add_names();
      if (query.campaign) {
        add({keys::in_campaign(*query.campaign)});
      }
    } else {
      add({Key(is_ended_ ? Table::ended_jobs : Table::live_jobs)});
    }
    if (query.user) {
      add({keys::of_user(*query.user, is_ended_)});
    }
    if (is_ended_ && query.ended_since > Time{} && !add_recent(kShortRange)) {
      statuses_.emplace(reader.view().cursor(Key(Table::ended_jobs)));
    }
  }

  void run(const std::function<bool(JobNumber)>& visit) {
    const bool is_backwards = query_->is_newest_first;
    const JobNumber from =
        is_backwards && query_->from == JobNumber{} ? JobNumber{UINT64_MAX} : query_->from;
    for (auto job = first_from(from); job && (!is_recent(*job) || visit(*job));) {
      job = first_from(JobNumber{is_backwards ? value_of(*job) - 1 : value_of(*job) + 1});
    }
  }

 private:
  void add(const std::vector<Key>& prefixes) {
    conditions_.emplace_back(reader_->view(), prefixes, query_->is_newest_first);
  }

  /// Adds the entries from `start` on as a condition, unless there are more than `most`.
  bool add_range(const Key& prefix, const Key& start, size_t most) {
    std::vector<JobNumber> jobs;
    Cursor cursor = reader_->view().cursor(prefix);
    for (cursor.seek(start.bytes()); cursor.valid(); cursor.next()) {
      if (jobs.size() == most) {
        return false;
      }
      jobs.push_back(JobNumber{keys::last_number(cursor.key())});
    }
    conditions_.emplace_back(std::move(jobs), query_->is_newest_first);
    return true;
  }

  bool add_recent(size_t most) {
    return add_range(Key(Table::by_end), keys::ended_at(query_->ended_since.value()), most);
  }

  void add_states(StateSet states) {
    std::vector<Key> prefixes;
    for (const auto& [queue, counts] : reader_->queue_counts()) {
      // Erased entries have to be stepped over until RocksDB has compacted them away, so a live
      // state that no job is in is left alone.
      const StateSet there = states & (counts.states() | kEndedStates);
      for (const State state : kStates) {
        if (there.contains(state) && query_->queue.value_or(queue) == queue) {
          prefixes.push_back(keys::in_state(state, queue));
        }
      }
    }
    add(prefixes);
  }

  void add_states() {
    const StateSet wanted = query_->state ? StateSet{*query_->state} : query_->states;
    // A live array is among the ended states too, once one of its members has ended.
    if (is_ended_) {
      add({Key(Table::ended_jobs)});
      if (query_->queue || (wanted & kEndedStates) != kEndedStates) {
        add_states(wanted & kEndedStates);
      }
    } else if ((wanted & kEndedStates).empty()) {
      add_states(wanted);
    } else {
      add_states(kLiveStates);
      if ((wanted & kLiveStates) != kLiveStates) {
        add_states(wanted);
      }
    }
  }

  void add_names() {
    std::vector<Key> prefixes;
    std::ranges::transform(query_->names, std::back_inserter(prefixes), keys::named);
    if (!prefixes.empty()) {
      add(prefixes);
    }
    if (!query_->name_start.empty()) {
      const Key start = Key(Table::by_name).add_unended(query_->name_start);
      add_range(start, start, kShortRange);
    }
    if (prefixes.empty() && (!query_->name_part.empty() || !query_->name_pattern.empty())) {
      add_matching_names();
    }
  }

  /// Tests each name once, by skipping over the jobs that share it. If there are too many names or
  /// too many match, it adds no condition, and each job is tested instead.
  void add_matching_names() {
    constexpr size_t kMostMatches = 200;
    std::vector<Key> prefixes;
    Cursor cursor = reader_->view().scan(Key(Table::by_name));
    for (size_t names = 0; cursor.valid(); ++names) {
      if (names == kShortRange || prefixes.size() > kMostMatches) {
        return;
      }
      const std::string name(keys::leading_name(cursor.key()));
      if (has_wanted_name(name, *query_)) {
        prefixes.push_back(keys::named(name));
      }
      cursor.next();
      if (cursor.valid() && keys::leading_name(cursor.key()) == name) {
        cursor.seek(keys::named(name).add(JobNumber{UINT64_MAX}).bytes());
      }
    }
    add(prefixes);
  }

  std::optional<JobNumber> first_from(JobNumber job) {
    for (size_t agreed = 0, turn = 0; agreed < conditions_.size(); ++turn) {
      const auto found = conditions_[turn % conditions_.size()].first_from(job);
      if (!found) {
        return std::nullopt;
      }
      agreed = *found == job ? agreed + 1 : 1;
      job = *found;
    }
    return job;
  }

  /// Tests the job's end, if too many jobs are recent to list them. Once many have failed
  /// the test, they are listed after all.
  bool is_recent(JobNumber job) {
    if (!statuses_) {
      return true;
    }
    const Key key = keys::status({job}, true);
    const bool is_there =
        query_->is_newest_first ? statuses_->retreat_to(key) : statuses_->advance_to(key);
    if (!is_there || from_record<JobStatus>(statuses_->value()).ended >= query_->ended_since) {
      return true;
    }
    if (++misses_ == kShortRange) {
      add_recent(SIZE_MAX);
      statuses_.reset();
    }
    return false;
  }

  const Reader* reader_;
  const ListJobs* query_;
  bool is_ended_;
  std::deque<JobNumbers> conditions_;
  std::optional<Cursor> statuses_;
  size_t misses_ = 0;
};

}  // namespace

RecordCursors::RecordCursors(const View& view, bool is_backwards)
    : definitions_(view.cursor(Key(Table::definitions))),
      live_(view.cursor(Key(Table::live_jobs))),
      ended_(view.cursor(Key(Table::ended_jobs))),
      is_backwards_(is_backwards) {}

RecordCursors::Payloads RecordCursors::move_to(JobNumber job, JobTable table) {
  const auto reach = [&](Cursor& cursor, const Key& key) {
    return is_backwards_ ? cursor.retreat_to(key) : cursor.advance_to(key);
  };
  Cursor& statuses = table == JobTable::ended ? ended_ : live_;
  if (!reach(definitions_, keys::definition(job)) ||
      !reach(statuses, keys::status({job}, table == JobTable::ended))) {
    throw StoreDamaged(fmt::format("an index names job {}, which is missing", value_of(job)));
  }
  return {payload_of(definitions_.value()), payload_of(statuses.value())};
}

bool is_selected(const JobDefinition& job, const JobStatus& status, const ListJobs& query) {
  return (!query.user || query.user == job.owner) &&
         (!query.queue || query.queue == job.spec.queue) &&
         (!query.state || query.state == status.state) &&
         !(status.states() & query.states).empty() && has_wanted_name(job.spec.name, query) &&
         (!query.campaign || query.campaign == job.spec.campaign) &&
         job.submitted >= query.submitted_since &&
         (query.reasons.empty() || (status.array ? status.state_counts().ended() > 0
                                                 : meets(status, kAllStates, query.reasons)));
}

bool is_decided_by_indexes(const ListJobs& query, const Reader& reader) {
  return !query.state && query.name_start.empty() && query.name_part.empty() &&
         query.name_pattern.empty() && query.reasons.empty() && !query.submitted_since &&
         reader.is_migrated();
}

void for_each_candidate(const Reader& reader, const ListJobs& query, JobTable table,
                        const std::function<bool(JobNumber)>& visit) {
  const StateSet own = query.state ? StateSet{*query.state} : kAllStates;
  const bool may_have_any = table == JobTable::live
                                ? !(own & kLiveStates).empty()
                                : query.ended_since && !(own & kEndedStates).empty() &&
                                      !(query.states & kEndedStates).empty();
  if (may_have_any) {
    IndexSearch(reader, query, table).run(visit);
  }
}

Result<> check_selection(const ListJobs& query) {
  if (query.ids.size() + query.names.size() > limits::kIdsPerQuery) {
    return fail(Fault::over_limit, "one query may name at most {} jobs", limits::kIdsPerQuery);
  }
  // A NUL would end the name in an index's key, and what follows would be taken for a job's number.
  const auto has_nul = [](const std::string& name) { return name.find('\0') != std::string::npos; };
  if (std::ranges::any_of(query.names, has_nul) || has_nul(query.name_start) ||
      has_nul(query.user.value_or("")) || has_nul(query.campaign.value_or(""))) {
    return fail(Fault::invalid, "a name may not contain a NUL");
  }
  if (query.name_pattern.size() > 2 * limits::kName.count ||
      query.reasons.size() > value_of(Reason::kCount)) {
    return fail(Fault::over_limit, "a pattern may be as long as a name, and a reason counts once");
  }
  return {};
}

Result<> for_each_selected(const Reader& reader, const JobSelection& selection,
                           const SelectedVisitor& visit) {
  const ListJobs& filter = selection.filter;
  DROVER_CHECK(check_selection(filter));
  Result<> visited;
  const auto offer = [&](const JobDefinition& job, const JobStatus& status,
                         std::span<const JobRange> ranges) {
    if (is_selected(job, status, filter)) {
      visited = visit(job, status, ranges);
    }
    return visited.has_value();
  };
  std::map<JobNumber, std::vector<JobRange>> named;
  for (JobRange range : selection.named) {
    DROVER_CHECK(range.members ? validate(*range.members) : Result<>{});
    range.id = reader.resolve(range.id);
    if (!reader.status(range.id)) {
      return unknown_job(range.id);
    }
    named[range.id.number].push_back(std::move(range));
  }
  for (const auto& [number, ranges] : named) {
    if (!offer(reader.definition(number).value(), reader.record({number}).value(), ranges)) {
      break;
    }
  }
  JobDefinition job;
  JobStatus status;
  for (const JobTable table : {JobTable::live, JobTable::ended}) {
    if (named.empty() && visited) {
      RecordCursors records(reader.view(), filter.is_newest_first);
      for_each_candidate(reader, filter, table, [&](JobNumber number) {
        const auto [definition, its_status] = records.move_to(number, table);
        from_payload(definition, job);
        from_payload(its_status, status);
        return offer(job, status, {});
      });
    }
  }
  return visited;
}

}  // namespace drover
