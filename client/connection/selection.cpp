#include "client/connection/selection.hpp"

#include <algorithm>

#include "client/connection/local_host.hpp"
#include "client/text/dates.hpp"
#include "core/base/text.hpp"
#include "os/calendar.hpp"
#include "os/host.hpp"

namespace drover::frontend {
namespace {

Result<> select_name(ListJobs& filter, const std::string& pattern) {
  const size_t wildcard = pattern.find_first_of("*?");
  filter.names.assign(wildcard == std::string::npos ? 1 : 0, pattern);
  filter.name_pattern = wildcard == std::string::npos ? "" : pattern;
  filter.name_start = filter.name_pattern.substr(0, pattern.find_first_of("*?[\\"));
  return {};
}

Result<> select_states(ListJobs& filter, const std::string& list) {
  filter.states = {};
  for (const std::string_view word : split(list, ',')) {
    DROVER_TRY(const State state, parse_state(trim(word)));
    filter.states.add(state);
  }
  return {};
}

Result<> select_reasons(ListJobs& filter, const std::string& list) {
  filter.reasons.clear();
  for (const std::string_view word : split(list, ',')) {
    DROVER_TRY(const Reason reason, parse_reason(word));
    filter.reasons.insert(filter.reasons.end(),
                          std::ranges::count(filter.reasons, reason) == 0 ? 1 : 0, reason);
  }
  return {};
}

template <std::optional<std::string> ListJobs::* kField>
Result<> select_by(ListJobs& filter, const std::string& name) {
  filter.*kField = name;
  // A variable that was never set must not select everything, or nothing.
  return name.empty() ? fail(Fault::invalid, "the name is empty; give one") : Result<>{};
}

Result<> select_since(ListJobs& filter, const std::string& text) {
  DROVER_TRY(filter.submitted_since, parse_past_moment(text, os::now()));
  return {};
}

constexpr auto kSelectionOptions = std::to_array<SelectionOption>({
    {"name", "PATTERN", "With this name, in which * and ? are wildcards", select_name},
    {"state", "STATES", "In one of these states, as in failed,cancelled", select_states},
    {"reason", "REASONS", "Ended for one of these reasons, as in memory_limit", select_reasons},
    {"user", "NAME", "Of this user", select_by<&ListJobs::user>},
    {"queue", "NAME", "In this queue", select_by<&ListJobs::queue>},
    {"campaign", "NAME", "In this campaign", select_by<&ListJobs::campaign>},
    {"since", "TIME", "Submitted since 2027-01-31, 18:00, or 2h ago", select_since},
});

Result<> visit_members(Client& client, const JobView& array, const ListJobs& filter,
                       const std::optional<IndexSet>& range, const JobVisitor& visit) {
  const ListMembers query{.from = range ? range->ranges.front().first : 0,
                          .states = filter.states,
                          .reasons = filter.reasons,
                          .last = range ? range->ranges.back().last : UINT32_MAX};
  return for_each_member(client, array, query, [&](JobView& member) {
    if (!range || range->contains(member.id.index.value())) {
      visit(member);
    }
  });
}

/// The states of the jobs that the action does anything to.
StateSet states_affected_by(Action action) {
  if (action == Action::cancel) {
    return kLiveStates;
  }
  if (action == Action::release) {
    return {State::held};
  }
  return action == Action::requeue ? kStatesOnNodes : kPendingStates;
}

/// What a change to a selection comes to.
struct Targets {
  std::vector<JobId> whole;
  std::vector<JobRange> parts;
  std::vector<JobId> dependent;  ///< Those of `whole` that wait for other jobs.
  std::vector<JobId> unknown;
};

Result<> add_target(Client& client, const JobView& job, const Control& change,
                    const ListJobs& filter, Targets& targets) {
  const StateSet left_out =
      StateSet::where([&](State state) { return !filter.states.contains(state); });
  // The server itself can keep a cancellation to some states.
  if (is_whole_array(job) && change.action != Action::cancel &&
      !(job.status.state_counts().states() & states_affected_by(change.action) & left_out)
           .empty()) {
    IndexSet members;
    DROVER_CHECK(visit_members(client, job, filter, std::nullopt,
                               [&](const JobView& one) { members.append(one.id.index.value()); }));
    targets.parts.insert(targets.parts.end(), members.ranges.empty() ? 0 : 1, {job.id, members});
    return {};
  }
  targets.whole.push_back(job.id);
  if (!job.definition.spec.dependencies.empty() && job.status.states().contains(State::waiting)) {
    targets.dependent.push_back(job.id);
  }
  return {};
}

Result<Targets> find_targets(Client& client, const Control& change, JobSelection selection) {
  DROVER_TRY(selection.filter, for_live_jobs(selection.filter));
  Targets targets;
  if (!selection.named.empty() && !has_conditions(selection.filter)) {
    for (const JobRange& range : selection.named) {
      range.members ? targets.parts.push_back(range) : targets.whole.push_back(range.id);
    }
    return targets;
  }
  Result<> added;
  DROVER_TRY(targets.unknown,
             for_each_selected(client, selection, Arrays::whole, [&](const JobView& job) {
               added = added.and_then(
                   [&] { return add_target(client, job, change, selection.filter, targets); });
             }));
  DROVER_CHECK(added);
  return targets;
}

}  // namespace

std::span<const SelectionOption> selection_options() { return kSelectionOptions; }

bool has_conditions(const ListJobs& filter) {
  return filter.user || filter.queue || filter.campaign || filter.submitted_since ||
         !filter.names.empty() || !filter.name_pattern.empty() || goes_by_member(filter);
}

bool asks_for_ended(const ListJobs& filter) {
  return filter.campaign || filter.submitted_since || !filter.reasons.empty() ||
         (filter.states != kAllStates && !(filter.states & kEndedStates).empty());
}

Result<> check_queue_exists(Client& client, const std::string& name) {
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  if (std::ranges::none_of(cluster.queues,
                           [&](const QueueView& queue) { return queue.config.name == name; })) {
    return fail(Fault::unknown_queue, "there is no queue {}; 'drover queues' lists them",
                quote(name));
  }
  return {};
}

Result<> check_names_exist(Client& client, const ListJobs& filter) {
  DROVER_CHECK(filter.queue ? check_queue_exists(client, *filter.queue) : Result<>{});
  if (!filter.campaign) {
    return {};
  }
  const std::string user = filter.user.value_or(cluster_user_name());
  DROVER_TRY(const JobPage page,
             client.call<JobPage>(ListJobs{
                 .user = user, .ended_since = Time{}, .most = 1, .campaign = filter.campaign}));
  return page.jobs.empty()
             ? fail(Fault::unknown_job,
                    "{} has no campaign {}; 'drover jobs --all --columns id,campaign' lists them",
                    printable(user), quote(*filter.campaign))
             : Result<>{};
}

Result<ListJobs> for_live_jobs(ListJobs filter) {
  const StateSet live = filter.states & kLiveStates;
  if (!filter.reasons.empty() || live.empty()) {
    return fail(Fault::invalid,
                "that selects only jobs that have ended, and this changes live ones; "
                "leave out the {}, or use 'drover retry'",
                live.empty() ? "state" : "reason");
  }
  filter.states = filter.states == kAllStates ? kAllStates : live;
  return filter;
}

JobSelection kept_to(const std::string& user, JobSelection selection) {
  if (selection.named.empty()) {
    selection.filter.user = selection.filter.user.value_or(user);
  }
  return selection;
}

JobSelection with_ended(JobSelection selection) {
  // A job that was submitted since some time has not ended before that.
  selection.filter.ended_since = selection.filter.submitted_since.value_or(Time{});
  return selection;
}

Result<std::vector<JobId>> for_each_selected(Client& client, const JobSelection& selection,
                                             Arrays arrays, const JobVisitor& visit) {
  const ListJobs& filter = selection.filter;
  std::vector<JobId> unknown;
  const auto list = [&](std::vector<JobId> ids, const std::optional<IndexSet>& range) -> Result<> {
    ListJobs query = filter;
    query.ids = std::move(ids);
    Result<> listed;
    DROVER_TRY(
        const std::vector<JobId> missing, for_each_job(client, std::move(query), [&](JobView& job) {
          if (range && !is_whole_array(job)) {
            listed = fail(Fault::invalid, "job {} is not an array, so it has no range of members",
                          to_string(job.id));
          } else if (is_whole_array(job) && (range || arrays == Arrays::by_member)) {
            listed =
                listed.and_then([&] { return visit_members(client, job, filter, range, visit); });
          } else if (!(job.status.states() & filter.states).empty()) {
            visit(job);
          }
        }));
    unknown.insert(unknown.end(), missing.begin(), missing.end());
    return listed;
  };
  DROVER_CHECK(selection.named.empty() ? list({}, std::nullopt) : Result<>{});
  for (auto next = selection.named.begin(); next != selection.named.end();) {
    const JobRange& first = *next++;
    std::vector<JobId> ids = {first.id};
    for (; !first.members && next != selection.named.end() && !next->members; ++next) {
      ids.push_back(next->id);
    }
    DROVER_CHECK(list(std::move(ids), first.members));
  }
  return unknown;
}

Result<std::vector<JobId>> selected_ids(Client& client, const JobSelection& selection,
                                        Arrays arrays) {
  std::vector<JobId> ids;
  DROVER_TRY(const std::vector<JobId> unknown,
             for_each_selected(client, selection, arrays,
                               [&](const JobView& job) { ids.push_back(job.id); }));
  return unknown.empty() ? Result<std::vector<JobId>>(std::move(ids))
                         : unknown_job(unknown.front());
}

Result<> control_selected(Client& client, const Control& change, const JobSelection& selection,
                          const ReplyVisitor& on_reply) {
  DROVER_TRY(Targets targets, find_targets(client, change, selection));
  for (const JobId& id : targets.unknown) {
    on_reply(id, unknown_job(id));
  }
  const ReplyVisitor pass_on = [&](const JobId& id, const Result<Done>& reply) {
    if (reply || !selection.named.empty() || reply.error().fault != Fault::wrong_state) {
      on_reply(id, reply);
    }
  };
  Control control = change;
  if (change.action == Action::cancel) {
    control.states = selection.filter.states;
    // The end of one job could start another that waits for any end, before that is cancelled too.
    if (control.states.contains(State::waiting) && control.states.contains(State::held) &&
        targets.whole.size() > 1) {
      DROVER_CHECK(control_jobs(client, {Action::hold}, targets.dependent,
                                [](const JobId& /*id*/, const Result<Done>& /*held*/) {}));
    }
  }
  if (change.action != Action::release) {
    // The newest job goes first. Otherwise the end of a running job could start a queued one that
    // is about to be cancelled or held.
    std::ranges::sort(targets.whole, std::greater{});
  }
  DROVER_CHECK(control_jobs(client, control, targets.whole, pass_on));
  const auto request_at = [&](size_t position) {
    control.job = targets.parts[position].id;
    control.members = targets.parts[position].members;
    return control;
  };
  return call_each(client, targets.parts.size(), request_at,
                   [&](size_t position, const Result<Done>& reply) {
                     pass_on(targets.parts[position].id, reply);
                   });
}

}  // namespace drover::frontend
