#include "dialects/slurm/commands/jobs/rows.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "client/connection/queries.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

void add_index(IndexSet& set, MemberIndex index) {
  if (set.ranges.empty() || set.ranges.back().last + 1 != index) {
    set.ranges.push_back({index, index});
  }
  set.ranges.back().last = index;
}

/// Removes the leading items that belong to a job, and returns them.
template <class Item, class JobOf>
std::span<const Item> take_items(std::span<const Item>& items, const JobId& job, JobOf job_of) {
  const auto end = std::ranges::find_if(items, [&](const Item& one) { return job_of(one) != job; });
  const std::span<const Item> taken(items.begin(), end);
  items = items.subspan(taken.size());
  return taken;
}

/// Rows that wait for the server to say more about them. One request serves them all.
class RowBatch {
 public:
  static constexpr size_t kCapacity = 500;

  RowBatch() { jobs_.reserve(kCapacity); }

  [[nodiscard]] bool is_full() const { return rows_.size() == kCapacity; }

  /// Returns the place for the row's job. Places are used again, so that their memory is too.
  JobView& add(Row row) {
    JobView& place = rows_.size() < jobs_.size() ? jobs_[rows_.size()] : jobs_.emplace_back();
    rows_.push_back(std::move(row));
    rows_.back().job = &place;
    return place;
  }

  Result<> ask_for_reasons(Client& client) {
    ListWaitReasons query;
    for (const Row& row : rows_) {
      if (row.status().state == State::queued) {
        query.jobs.push_back(row.job->id.number);
      }
    }
    if (!query.jobs.empty()) {
      DROVER_TRY(reasons_, client.send(query));
    }
    return {};
  }

  Result<> finish(const RowQuery& query, RowContext& context,
                  const std::function<void(const Row&)>& visit) {
    Client& client = *context.client;
    DROVER_CHECK(receive_reasons(client));
    DROVER_CHECK(query.needs_parents ? find_parents(context) : Result<>{});
    DROVER_TRY(const StepPage page, fetch_steps(client, steps_query(query)));
    std::span<const StepView> steps = page.steps;
    std::span<const EarlierAttempt> attempts = page.earlier_attempts;
    for (Row& row : rows_) {
      const JobId& id = row.job->id;
      row.steps = take_items(steps, id, [](const StepView& one) { return one.attempt.job; });
      row.earlier_attempts =
          take_items(attempts, id, [](const EarlierAttempt& one) { return one.job; });
      visit(row);
    }
    rows_.clear();
    return {};
  }

 private:
  Result<> receive_reasons(Client& client) {
    const std::optional<CallTag> tag = std::exchange(reasons_, std::nullopt);
    if (!tag) {
      return {};
    }
    DROVER_TRY(const WaitReasons answer, client.receive<WaitReasons>(*tag));
    auto next = answer.reasons.begin();
    for (Row& row : rows_) {
      if (row.status().state == State::queued && next != answer.reasons.end()) {
        row.wait = *next++;
      }
    }
    return {};
  }

  Result<> find_parents(RowContext& context) const {
    std::set<JobId> ids;
    for (const Row& row : rows_) {
      if (row.status().state < State::running) {
        std::ranges::transform(row.spec().dependencies, std::inserter(ids, ids.end()),
                               &Dependency::parent);
      }
    }
    context.parents.clear();
    if (!ids.empty()) {
      DROVER_CHECK(for_each_job(*context.client, {.ids = {ids.begin(), ids.end()}},
                                [&](JobView& job) { context.parents[job.id] = job.status; }));
    }
    return {};
  }

  [[nodiscard]] ListSteps steps_query(const RowQuery& query) const {
    ListSteps steps{.adds_earlier_attempts = query.needs_earlier_attempts};
    for (const Row& row : rows_) {
      const JobStatus& status = row.status();
      if ((query.needs_steps && status.attempts > 0) ||
          (query.needs_earlier_attempts && status.attempts > (status.started ? 1U : 0U))) {
        steps.jobs.push_back(row.job->id);
      }
    }
    return steps;
  }

  std::vector<JobView> jobs_;
  std::vector<Row> rows_;
  std::optional<CallTag> reasons_;
};

class RowBuilder {
 public:
  RowBuilder(Client& client, const RowQuery& query, const std::function<void(const Row&)>& visit)
      : query_(&query),
        visit_(&visit),
        forecasts_(client, query.insists_on_forecasts),
        context_{&client, &forecasts_, query.units, os::now()} {}

  Result<> add(JobView& job) {
    if (is_whole_array(job)) {
      return add_array(job);
    }
    if (!query_->filter.admits(job)) {
      return {};
    }
    Row row{.members = job.id.index ? std::to_string(*job.id.index) : ""};
    return show(job, std::move(row), [&](JobView& place) { std::swap(place, job); });
  }

  Result<> finish() {
    DROVER_CHECK(pass_on());
    DROVER_CHECK(pass_on());
    return forecasts_.outcome();
  }

 private:
  Result<> add_array(JobView& array) {
    const std::optional<uint32_t> most = array.definition.spec.array.value().max_running;
    const bool is_throttled = most && array.status.state_counts().on_nodes() >= *most;
    const auto show_copy = [&](const JobView& member, std::string members, bool is_group) {
      return show(
          member,
          {.members = std::move(members), .is_group = is_group, .is_throttled = is_throttled},
          [&](JobView& place) { copy_member(member, place); });
    };

    // Members that have not yet run share one row for each state.
    std::map<State, std::pair<JobView, IndexSet>> groups;
    Result<> shown;
    const auto add_member = [&](const JobView& member) {
      if (!shown || !query_->filter.admits(member)) {
        return;
      }
      if (query_->groups_members && member.status.attempts == 0) {
        const State state = member.status.state;
        const auto group = groups.contains(state)
                               ? groups.find(state)
                               : groups.try_emplace(state, member, IndexSet{}).first;
        add_index(group->second.second, member.id.index.value());
      } else {
        shown = show_copy(member, std::to_string(member.id.index.value()), false);
      }
    };
    DROVER_CHECK(for_each_member(*context_.client, array, add_member, query_->wanted_states()));
    DROVER_CHECK(shown);
    for (const auto& [state, group] : groups) {
      const auto& [first, indexes] = group;
      const bool is_group = indexes.size() > 1;
      DROVER_CHECK(show_copy(first, to_string(ArraySpec{indexes, is_group ? most : std::nullopt}),
                             is_group));
    }
    return {};
  }

  /// Members share a definition, which may be large and is mostly in its place already.
  static void copy_member(const JobView& member, JobView& place) {
    if (place.definition.number != member.definition.number ||
        place.definition.revision != member.definition.revision) {
      place.definition = member.definition;
    }
    place.id = member.id;
    place.status = member.status;
  }

  template <class Keep>
  Result<> show(const JobView& job, Row row, const Keep& keep) {
    row.context = &context_;
    if (!query_->needs_reasons && !query_->needs_parents && !query_->needs_steps &&
        !query_->needs_earlier_attempts) {
      row.job = &job;
      (*visit_)(row);
      return {};
    }
    keep(filling_.add(std::move(row)));
    return filling_.is_full() ? pass_on() : Result<>{};
  }

  /// The server works on one batch while the batch before it is shown and the next is read.
  Result<> pass_on() {
    DROVER_CHECK(query_->needs_reasons ? filling_.ask_for_reasons(*context_.client) : Result<>{});
    DROVER_CHECK(waiting_.finish(*query_, context_, *visit_));
    std::swap(filling_, waiting_);
    return {};
  }

  const RowQuery* query_;
  const std::function<void(const Row&)>* visit_;
  Forecasts forecasts_;
  RowContext context_;
  RowBatch filling_;
  RowBatch waiting_;
};

}  // namespace

std::string Row::id() const {
  return is_group ? fmt::format("{}_[{}]", value_of(job->id.number), members) : id_text(job->id);
}

std::string Row::raw_id() const {
  if (is_group) {
    return std::to_string(value_of(job->id.number));
  }
  // Members have numbers of their own only in an array that was submitted in Slurm's dialect.
  return job->definition.first_member_number
             ? std::to_string(value_of(number_of(job->definition, job->id)))
             : id();
}

std::optional<Time> Row::eligible() const {
  const JobStatus& own = status();
  const bool is_kept_back = own.is_held() || own.awaits_dependencies || own.state == State::held ||
                            own.outcome.reason == Reason::dependency ||
                            (is_throttled && own.state == State::queued);
  if (!own.started && is_kept_back) {
    return std::nullopt;
  }
  const Time since = own.queued_since.value_or(job->definition.submitted);
  return own.started ? std::min(since, *own.started)
                     : std::max(since, spec().start_after.value_or(since));
}

Result<std::vector<JobId>> visit_rows(Client& client, const RowQuery& query,
                                      const std::function<void(const Row&)>& visit) {
  ListJobs list = query.filter.query();
  list.ended_since = query.ended_since;
  list.adds_recent = query.adds_recent;
  list.states = query.wanted_states();
  RowBuilder rows(client, query, visit);
  Result<> added;
  DROVER_TRY(std::vector<JobId> unknown, for_each_job(client, list, [&](JobView& job) {
               added = added.and_then([&] { return rows.add(job); });
             }));
  DROVER_CHECK(added);
  DROVER_CHECK(rows.finish());
  return unknown;
}

}  // namespace drover::frontend::slurm
