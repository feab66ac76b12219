// The part of Job that sets and releases holds.

#include <algorithm>

#include "actors/job/job.hpp"
#include "actors/job/job_step.hpp"
#include "core/base/assert.hpp"
#include "core/model/status/lifecycle.hpp"

namespace drover {
namespace {

/// The holds that are found on any of several jobs or members.
struct HoldsFound {
  bool by_user = false;
  bool by_operator = false;
  std::optional<SystemHold> by_system;

  void add(const JobStatus& job) {
    by_user = by_user || job.is_held_by_user;
    by_operator = by_operator || job.is_held_by_operator;
    by_system = std::max(by_system, job.system_hold);
  }
};

HoldsFound find_holds(const std::vector<std::optional<MemberIndex>>& named, const JobStatus& job,
                      const Members& members) {
  HoldsFound found;
  for (const auto& index : named) {
    // An untouched member has its array's holds.
    const JobStatus* member = index ? members.touched(*index) : nullptr;
    found.add(member == nullptr ? job : *member);
  }
  if (!named.front()) {
    for (const MemberIndex index : members.live()) {
      found.add(*members.touched(index));
    }
  }
  return found;
}

/// If the command names no kind, it ends either the user's hold or the other holds, but never both.
/// So nobody undoes another person's hold by accident.
HoldKinds kinds_to_release(const JobCommand& command, bool is_owner, const HoldsFound& found) {
  const std::optional<HoldKinds>& named = command.control.holds;
  if (named && named->any()) {
    return *named;
  }
  if (is_owner && (named || found.by_user)) {
    return {.by_user = true, .by_system = found.by_system == SystemHold::may_have_run};
  }
  return {.by_user = !found.by_operator && !found.by_system,
          .by_operator = command.caller.authority != Authority::user,
          .by_system = true};
}

void put_on_hold(JobStatus& job, const HoldKinds& kinds) {
  job.is_held_by_user = job.is_held_by_user || kinds.by_user;
  job.is_held_by_operator = job.is_held_by_operator || kinds.by_operator;
  if (kinds.by_system) {
    lifecycle::add_system_hold(job, SystemHold::command);
  }
}

void release(JobStatus& job, const HoldKinds& kinds, Authority authority) {
  const SystemHold strongest =
      authority == Authority::user ? SystemHold::may_have_run : SystemHold::command;
  job.is_held_by_user = job.is_held_by_user && !kinds.by_user;
  job.is_held_by_operator = job.is_held_by_operator && !kinds.by_operator;
  if (kinds.by_system && job.system_hold <= strongest) {
    job.system_hold.reset();
  }
}

/// Tells the caller of a release which hold remains, and who can end it.
std::string describe(const HoldsFound& left, const JobId& id, const std::string& owner) {
  if (left.by_system == SystemHold::uid_changed) {
    return fmt::format(
        "job {0} is on hold because {1} has a new user id; ask a manager to run 'drover user keep "
        "{1}'",
        to_string(id), owner);
  }
  if (left.by_operator || left.by_system == SystemHold::command) {
    return fmt::format("an operator has put job {0} on hold; ask one to run 'drover release {0}'",
                       to_string(id));
  }
  return fmt::format("job {0} has {1} hold; 'drover release {0}' ends that", to_string(id),
                     left.by_system ? "a system" : "its owner's");
}

}  // namespace

Result<> Job::change_holds(const JobCommand& command, const std::vector<Index>& named, Step& step) {
  const auto& [caller, control] = command;
  const auto change_named = [&](const std::function<void(JobStatus&)>& edit) {
    for (const Index index : named) {
      index ? change(index, step, std::cref(edit)) : change_all(step, edit);
    }
  };

  const bool is_owner = caller.owns(definition_);
  if (control.action == Action::hold) {
    if (std::ranges::all_of(named, [&](Index index) {
          const JobStatus* job = index ? members_.touched(*index) : &status_;
          return job != nullptr && !job->array && is_on_node(job->state);
        })) {
      return fail(Fault::wrong_state, "job {} has already started; cancel it to stop it",
                  to_string(control.job));
    }
    // Members that are running go on running. The hold takes effect if they are queued again.
    const bool is_users = is_owner && !control.is_forced;
    const HoldKinds kinds =
        control.holds && control.holds->any() ? *control.holds : HoldKinds{is_users, !is_users};
    change_named([&](JobStatus& job) { put_on_hold(job, kinds); });
    return {};
  }

  const HoldKinds kinds = kinds_to_release(command, is_owner, find_holds(named, status_, members_));
  bool has_released = false;
  change_named([&](JobStatus& job) {
    const HoldKinds before = job.holds();
    release(job, kinds, caller.authority);
    has_released = has_released || job.holds() != before;
  });
  if (const HoldsFound left = find_holds(named, status_, members_);
      left.by_user || left.by_operator || left.by_system) {
    step.note_for_caller = describe(left, control.job, definition_.owner);
    if (!has_released) {
      return fail(Fault::forbidden, "{}", step.note_for_caller);
    }
  }
  return {};
}

void Job::on(const OwnerChange& owner_change, Step& step) {
  if (has_ended(status_.state)) {
    return;
  }
  switch (owner_change.kind) {
    case OwnerChange::Kind::suspected:
      step.note = fmt::format("held, since {} has a new user id", definition_.owner);
      change_all(step,
                 [](JobStatus& job) { lifecycle::add_system_hold(job, SystemHold::uid_changed); });
      break;
    case OwnerChange::Kind::dismissed:
      change_all(step, [](JobStatus& job) {
        if (job.system_hold == SystemHold::uid_changed) {
          job.system_hold.reset();
        }
      });
      break;
    case OwnerChange::Kind::retired:
      cancel_all(
          {.reason = Reason::cancelled,
           .detail = fmt::format("cancelled by {}: its owner was retired", owner_change.manager)},
          std::nullopt, step);
      break;
    case OwnerChange::Kind::kCount:
      DROVER_UNREACHABLE();
  }
}

}  // namespace drover
