#include "tests/simulation/oracle.hpp"

#include "core/base/limits.hpp"
#include "core/model/status/lifecycle.hpp"
#include "storage/usage_sums.hpp"
#include "tests/simulation/dependency_rules.hpp"

namespace drover::test {
namespace {

void check_queue_and_node(const SimulatedNode& node, const LaunchOrder& order,
                          const JobSpec& spec) {
  const std::string name = file_name_of(order.attempt);
  ensure(order.queue == spec.queue, "attempt {} runs in queue {}, but its job is in {}", name,
         order.queue, spec.queue);
  ensure((spec.queue != "left" || node.name() == "n1") &&
             (spec.queue != "right" || node.name() != "n1"),
         "attempt {} is on {}, which queue {} does not have", name, node.name(), spec.queue);
}

}  // namespace

void Oracle::on_acknowledged(JobNumber job, const std::string& name) {
  ensure(acknowledged_.try_emplace(job, name).first->second == name,
         "an acknowledged job was lost: another has its number, {}", value_of(job));
}

void Oracle::note_successes() {
  for (const auto& [job, name] : acknowledged_) {
    for (const JobId& part : DependencyRules(*store_).parts_of({job})) {
      if (const JobStatus status = store_->status(part).value(); status.state == State::succeeded) {
        attempts_at_success_.emplace(part, status.attempts);
      }
    }
  }
}

void Oracle::check_launch(const SimulatedNode& node, const LaunchOrder& order, Time latest) {
  const JobId& id = order.attempt.job;
  const std::string name = file_name_of(order.attempt);
  ensure(launched_.emplace(order.attempt, node.name()).second, "attempt {} was launched twice",
         name);
  JobStatus status = store_->record(id).value_or(JobStatus{});
  lifecycle::start_launched(status);
  ensure(status.attempts >= order.attempt.number, "attempt {} was launched before it was durable",
         name);
  const JobDefinition job = store_->definition(id.number).value();
  // A member that was running when its array was altered goes on as it began.
  const JobSpec spec = status.keeps_revision ? store_->as_of(job, status.revision).spec : job.spec;
  ensure(spec.rerunnable || status.losses == 0, "job {} is not rerunnable, and ran again", name);
  licences_by_attempt_[order.attempt] = footprint_of(spec.resources).licences;
  // A launch may arrive after the server has given up on it, and the job may have changed since.
  if (is_on_node(status.state) && status.attempts == order.attempt.number) {
    check_queue_and_node(node, order, spec);
  }
  if (is_on_node(status.state) || store_->definition(id.number)->dependencies_revision == 0) {
    check_prerequisites(id, spec, latest);
  }
  if (spec.sweep) {
    const SweepRow row = store_->rows(id.number, 0).rows.at(id.index.value() - 1);
    ensure(row.values.front() == std::to_string(order.node_role.own().resources.cores),
           "attempt {} does not have the cores that its row asks for", name);
  }
  holds_.check_may_start(order.attempt);
  if (order.node_role.position == 0) {
    scripts_started_.insert(order.attempt);
  }

  for (size_t other = 1; other < order.node_role.shares.size(); ++other) {
    ensure(ready_.contains({order.attempt, order.node_role.shares[other].node}),
           "attempt {} started without all its nodes", name);
  }
  ensure(spec.rerunnable || status.interruptions == 0,
         "job {} is not rerunnable, and was preempted", name);
  check_room(node, order.node_role.own().resources);
}

void Oracle::check_room(const SimulatedNode& node, Resources more) {
  // Frozen and dying processes still take room.
  for (const auto& [attempt, process] : node.processes()) {
    more += process.taken();
  }
  ensure(more.fits_in(node.capacity()), "over-allocated: {} has {} in use", node.name(),
         to_string(more));
}

void Oracle::check_prerequisites(const JobId& id, const JobSpec& spec, Time latest) const {
  ensure(spec.start_after <= latest, "job {} started before its time", to_string(id));
  DependencyRules(*store_).check_may_start(id, scripts_started_, delivered_);
  if (spec.array && spec.array->max_running && !forced_.contains(id.number)) {
    const JobStatus array = store_->record({id.number}).value();
    ensure(array.state_counts().on_nodes() + array.launched_ahead() <= *spec.array->max_running,
           "array {} runs too many members", value_of(id.number));
  }
}

void Oracle::check_what_executes() const {
  std::map<JobId, uint32_t> executing;
  NamedAmounts licences;
  for (const SimulatedNode& node : *nodes_) {
    for (const auto& [attempt, process] : node.processes()) {
      // A job that is not rerunnable is queued again if its script never started. A helper of that
      // attempt may linger on a silent node, but has been given nothing to run.
      const bool is_idle = !process.order.is_rerunnable && !scripts_started_.contains(attempt);
      if (node.is_executing(process) && !is_idle) {
        const auto [found, is_new] = executing.try_emplace(attempt.job, attempt.number);
        ensure(found->second == attempt.number, "two attempts of job {} run at once",
               to_string(attempt.job));
        licences += is_new ? licences_by_attempt_.at(attempt) : NamedAmounts{};
      }
    }
  }
  ensure(licences.fits_in(licences_), "over-allocated: {} in use", to_string(licences));
}

void Oracle::check_nothing_is_lost() const {
  for (const auto& [job, name] : acknowledged_) {
    const auto definition = store_->definition(job);
    ensure(definition && definition->spec.name == name, "an acknowledged job was lost: {}",
           value_of(job));
  }
}

void Oracle::check_the_end() const {
  using enum keys::Table;
  check_nothing_is_lost();
  store_->for_each_live_job([](const JobDefinition& job, const JobStatus& status) {
    ensure(false, "job {} never ended: it is {}", value_of(job.number), to_string(status.state));
  });
  ensure(keys_in(live_members) == 0, "ended jobs left live records");
  for (const auto& [job, attempts] : attempts_at_success_) {
    const JobStatus status = store_->status(job).value();
    ensure(status.state == State::succeeded && status.attempts == attempts,
           "job {} ran again after it had succeeded", to_string(job));
  }
  ensure(keys_in(definitions) == acknowledged_.size(), "a submission took effect twice");
  StateCounts counted;
  for (const auto& [job, name] : acknowledged_) {
    counted += store_->record({job}).value().state_counts();
    DependencyRules(*store_).check_skips_were_due(job);
  }
  const UsageSums sums = sum_usage(*store_, {}, limits::kLatestTime).value();
  ensure(std::cmp_equal(sums.rows.empty() ? 0 : sums.rows.front().totals.ended, counted.total()),
         "the daily sums do not count each job once");
  for (const QueueCounts& queue : store_->queue_counts()) {
    counted -= queue.jobs;
  }
  ensure(counted == StateCounts{}, "the queue's counts are wrong");
  for (const SimulatedNode& node : *nodes_) {
    ensure(node.processes().empty(), "a process was left on {}", node.name());
    ensure(store_->node(node.name()).value().state == NodeState::up, "{} is not up again",
           node.name());
  }
}

void Oracle::check_history_is_gone() const {
  using enum keys::Table;
  for (const auto table : {definitions,
                           ended_jobs,
                           ended_members,
                           by_user,
                           by_state,
                           by_name,
                           events_by_job,
                           by_end,
                           receipts,
                           receipts_by_age,
                           events,
                           earlier_attempts,
                           earlier_definitions,
                           member_numbers,
                           steps,
                           rows,
                           by_campaign,
                           campaigns,
                           skipped,
                           attachments,
                           attachment_ages,
                           attachments_by_age}) {
    ensure(keys_in(table) == 0, "table {} did not expire", static_cast<char>(table));
  }
}

size_t Oracle::keys_in(keys::Table table) const {
  size_t count = 0;
  for (Cursor cursor = store_->view().scan(keys::Key(table)); cursor.valid(); cursor.next()) {
    ++count;
  }
  return count;
}

}  // namespace drover::test
