// The part of Job that keeps track of files which a node could not deliver, until they are fetched
// or delivered after all.

#include "actors/job/job.hpp"
#include "actors/job/job_step.hpp"

namespace drover {
namespace {

constexpr std::string_view kDelivered = "its output was delivered";

/// Takes an attempt's files off the job's list of kept files. Returns whether the job changed.
bool note_collection(JobStatus& job, const Control& control) {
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
  if (is_early || (was_awaited && job.kept.empty())) {
    job.outcome.undelivered.reset();
  }
  return was_kept || was_awaited;
}

}  // namespace

Result<> Job::collect(const JobCommand& command, Step& step) {
  const Control& control = command.control;
  if (!status_.array) {
    const bool was_awaited = status_.awaits_delivery;
    step.changed = note_collection(status_, control);
    step.note = was_awaited && !status_.awaits_delivery ? kDelivered : "";
  } else if (const Index index = control.job.index; index && members_.touched(*index) != nullptr) {
    change(index, step, [&](JobStatus& member) { note_collection(member, control); });
  } else if (index) {
    if (auto member = reader_->record(control.job); member && has_ended(member->state)) {
      collect_member(*index, std::move(*member), control, step);
    }
  } else {
    reader_->for_each_member(definition_.number, JobReader::Members::ended, 0,
                             [&](MemberIndex each, JobStatus member) {
                               collect_member(each, std::move(member), control, step);
                               return true;
                             });
  }
  return {};
}

void Job::collect_member(MemberIndex index, JobStatus member, const Control& control, Step& step) {
  if (const auto newer = collected_.find(index); newer != collected_.end()) {
    member = newer->second;
  }
  const bool was_awaited = member.awaits_delivery;
  const bool kept_files = member.keeps_files();
  if (!note_collection(member, control)) {
    return;
  }
  const JobId id{definition_.number, index};
  ArrayTally& tally = status_.array.value();
  tally.keeping_files -= kept_files && !member.keeps_files() ? 1 : 0;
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
