// The part of Job that decides whether an attempt's lines join a shared file, and that keeps track
// of files which a node could not deliver, until they are fetched or delivered after all.

#include "actors/job/job.hpp"
#include "actors/job/job_step.hpp"
#include "core/model/status/lifecycle.hpp"

namespace drover {
namespace {

constexpr std::string_view kDelivered = "its output was delivered";

/// Takes an attempt's files off the job's list of kept files. Returns whether the job changed.
bool note_collection(JobStatus& job, const Control& control) {
  const bool was_given_up = std::ranges::any_of(job.kept, [&](const KeptFiles& files) {
    return files.attempt == control.attempt && files.is_given_up;
  });
  const bool was_kept = std::erase_if(job.kept, [&](const KeptFiles& files) {
                          return files.attempt == control.attempt;
                        }) > 0;
  // Dependent jobs wait for the output of the last attempt, so that of an earlier one does not
  // count.
  const bool is_delivered =
      control.is_delivered && control.attempt.value_or(job.attempts) == job.attempts;
  const bool was_awaited = is_delivered && std::exchange(job.awaits_delivery, false);
  // The output can arrive while a parallel job's other nodes are still clearing up.
  const bool is_early = is_delivered && was_kept && job.state == State::exiting;
  if (is_early || ((was_awaited || was_given_up) && job.kept.empty() && !job.awaits_delivery)) {
    job.outcome.undelivered.reset();
  }
  return was_kept || was_awaited;
}

}  // namespace

void Job::on(const Settlement& settlement, Step& step) {
  const auto& [caller, attempt, end] = settlement;
  Result<> answer = check_may_change(caller, definition_);
  bool may_join = false;
  if (answer && find_running(attempt) != nullptr) {
    change(attempt.job.index, step, [&](JobStatus& job) {
      may_join = lifecycle::settle(
          job, definition_.spec, settlement.end,
          settlement.end == AttemptEnd::out_of_memory ? more_memory_for(job) : std::nullopt);
    });
  }
  if (answer && !may_join) {
    answer =
        fail(Fault::wrong_state, "this is not the last attempt of job {}", to_string(attempt.job));
  }
  step.answer(caller, answer);
}

void Job::on(const LateFiles& late, Step& step) {
  change_files(late.attempt.job.index, step, [&](JobStatus& job) {
    // Without this, as when a member's end is not stored yet, the node reports them again later.
    step.to_nodes.emplace_back(late.node, Acknowledgement{late.attempt});
    if (late.attempt.number > job.attempts) {
      return false;  // The store came back from a backup that is older than the attempt.
    }
    lifecycle::keep_late_files(job, late.attempt.number, late.node);
    step.delivery_wanted = {late.attempt.job, definition_.owner, definition_.submit_host};
    return true;
  });
}

Result<> Job::collect(const JobCommand& command, Step& step) {
  const Control& control = command.control;
  const auto edit = [&](JobStatus& job) { return note_collection(job, control); };
  if (status_.array && !control.job.index) {
    reader_->for_each_member(definition_.number, JobReader::Members::ended, 0,
                             [&](MemberIndex each, JobStatus member) {
                               change_ended_member(each, std::move(member), step, edit);
                               return true;
                             });
  } else {
    change_files(control.job.index, step, edit);
  }
  return {};
}

void Job::change_files(Index index, Step& step, const FilesEdit& edit) {
  if (!status_.array) {
    const bool was_awaited = status_.awaits_delivery;
    step.changed = edit(status_);
    step.note = was_awaited && !status_.awaits_delivery ? kDelivered : "";
  } else if (index && members_.touched(*index) != nullptr) {
    change(index, step, edit);
  } else if (auto member = index ? reader_->record({definition_.number, index}) : std::nullopt;
             member && has_ended(member->state)) {
    change_ended_member(*index, std::move(*member), step, edit);
  }
}

void Job::change_ended_member(MemberIndex index, JobStatus member, Step& step,
                              const FilesEdit& edit) {
  if (const auto newer = collected_.find(index); newer != collected_.end()) {
    member = newer->second;
  }
  const bool was_awaited = member.awaits_delivery;
  const bool kept_files = member.keeps_files();
  if (!edit(member)) {
    return;
  }
  const JobId id{definition_.number, index};
  ArrayTally& tally = status_.array.value();
  tally.keeping_files -= kept_files ? 1 : 0;
  tally.keeping_files += member.keeps_files() ? 1 : 0;
  if (was_awaited && !member.awaits_delivery) {
    --tally.awaiting_delivery;
    step.commit.events.emplace_back(event_of(id, member, step.now)).note = kDelivered;
  }
  if (tally.keeping_files == 0 && tally.awaiting_delivery == 0) {
    status_.outcome.undelivered.reset();
  }
  step.commit.changes.push_back({id, member.state, member});
  step.changed = true;
  collected_[index] = std::move(member);
}

}  // namespace drover
