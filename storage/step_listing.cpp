#include "storage/step_listing.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "core/base/limits.hpp"

namespace drover {
namespace {

/// Fills a page with the records of one job after another.
class StepLister {
 public:
  StepLister(const Reader& reader, const Caller& viewer,
             const std::function<bool(const JobDefinition&)>& may_see)
      : reader_(&reader),
        viewer_(&viewer),
        may_see_(&may_see),
        attempts_(reader.view().cursor(keys::Key(keys::Table::earlier_attempts))),
        steps_(reader.view().cursor(keys::Key(keys::Table::steps))) {}

  StepPage list(const ListSteps& query) && {
    // A job's earlier attempts have lower keys than its steps, so one key says where to go on.
    for (std::string from = query.from; page_.jobs_answered < query.jobs.size(); from.clear()) {
      const JobId id = reader_->resolve(query.jobs[page_.jobs_answered]);
      if ((query.adds_earlier_attempts &&
           !read(attempts_, keys::Table::earlier_attempts, id, from)) ||
          !read(steps_, keys::Table::steps, id, from)) {
        break;
      }
      ++page_.jobs_answered;
    }
    std::ranges::for_each(page_.steps, [&](StepView& view) { close_if_left_open(view); });
    return std::move(page_);
  }

 private:
  static constexpr Bytes kFullPage = kibibytes(512);

  /// Returns false if the page is full before all of the job's records are in it.
  bool read(Cursor& cursor, keys::Table table, const JobId& id, const std::string& from) {
    keys::Key prefix = keys::Key(table).add(id.number);
    if (id.index) {
      prefix.add(uint64_t{*id.index});
    }
    const auto has_more = [&] {
      return cursor.valid() && cursor.key().starts_with(prefix.bytes());
    };
    cursor.seek(std::max(prefix.bytes(), from));
    const auto job = has_more() ? reader_->definition(id.number) : std::nullopt;
    for (const bool is_visible = job && (*may_see_)(*job); is_visible && has_more();
         cursor.next()) {
      AttemptId attempt = keys::attempt_of(cursor.key());
      attempt.job.index = job->spec.array ? attempt.job.index : std::nullopt;
      if (!(table == keys::Table::steps ? add_step(attempt, cursor.value())
                                        : add_attempt(attempt, cursor.value(), *job))) {
        page_.next = cursor.key();
        return false;
      }
    }
    return true;
  }

  bool take_room(std::string_view record) {
    return std::exchange(size_.count, size_.count + record.size()) < kFullPage.count;
  }

  bool add_step(const AttemptId& attempt, std::string_view record) {
    StepView view{attempt, from_record<StepRecord>(record)};
    if (!page_.steps.empty() && page_.steps.back().attempt == attempt &&
        page_.steps.back().step.number == view.step.number) {
      page_.steps.back() = std::move(view);
      return true;
    }
    const bool has_room = take_room(record);
    if (has_room) {
      page_.steps.push_back(std::move(view));
    }
    return has_room;
  }

  bool add_attempt(const AttemptId& attempt, std::string_view record, const JobDefinition& job) {
    const bool has_room = take_room(record);
    // A record numbered 0 sums up the attempts from before the store kept one for each.
    if (has_room && attempt.number > 0) {
      JobStatus& status =
          page_.earlier_attempts
              .emplace_back(EarlierAttempt{attempt.job, from_record<JobStatus>(record)})
              .status;
      if (!viewer_->owns(job)) {
        status.redact();
      }
    }
    return has_room;
  }

  /// No process outlives its attempt, so a step whose end was never reported ended with that.
  void close_if_left_open(StepView& view) {
    if (view.step.ended) {
      return;
    }
    if (view.attempt != last_attempt_) {
      last_attempt_ = view.attempt;
      const auto earlier = reader_->view().get(
          keys::earlier_attempts(view.attempt.job).add(uint64_t{view.attempt.number}));
      const JobStatus status = earlier ? from_record<JobStatus>(*earlier)
                                       : reader_->status(view.attempt.job).value_or(JobStatus{});
      last_attempts_end_ = is_on_node(status.state) ? std::nullopt : status.ended;
    }
    if (last_attempts_end_) {
      view.step.ended = std::max(*last_attempts_end_, view.step.started);
      view.step.reason = Reason::cancelled;
    }
  }

  const Reader* reader_;
  const Caller* viewer_;
  const std::function<bool(const JobDefinition&)>* may_see_;
  Cursor attempts_;
  Cursor steps_;
  StepPage page_;
  Bytes size_;
  AttemptId last_attempt_;
  std::optional<Time> last_attempts_end_;
};

}  // namespace

Result<StepPage> list_steps(const Reader& reader, const ListSteps& query, const Caller& viewer,
                            const std::function<bool(const JobDefinition&)>& may_see) {
  if (query.jobs.size() > limits::kIdsPerQuery) {
    return fail(Fault::over_limit, "one query may name at most {} jobs", limits::kIdsPerQuery);
  }
  return StepLister(reader, viewer, may_see).list(query);
}

}  // namespace drover
