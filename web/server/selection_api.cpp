// The operations on a selection of jobs, under /api/v1/selection.

#include <algorithm>

#include "client/connection/end_watcher.hpp"
#include "client/connection/selection.hpp"
#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/options/job_object.hpp"
#include "client/options/resubmission.hpp"
#include "web/server/api_call.hpp"

namespace drover::frontend::web {
namespace {

/// An empty selection is refused, since a forgotten parameter would otherwise mean all jobs.
Result<JobSelection> selection_in(const ApiCall& call) {
  DROVER_TRY(JobSelection selection, call.selection());
  if (selection.named.empty() && !has_conditions(selection.filter)) {
    return fail(Fault::invalid, "say which jobs, with a parameter such as ids, campaign or user");
  }
  return kept_to(call.caller().user, std::move(selection));
}

/// A name that is mistyped must not look like work that is done.
tl::unexpected<Error> no_match() {
  return fail(Fault::unknown_job, "no job meets that selection; GET /jobs?all=true lists them");
}

Result<HttpResponse> summarise_jobs(const ApiCall& call) {
  DROVER_TRY(const JobSelection selection, selection_in(call));
  DROVER_TRY(const JobSummary summary, call.ask<JobSummary>(Summarise{with_ended(selection)}));
  return summary.jobs.total() == 0 ? no_match()
                                   : Result<HttpResponse>(HttpResponse{json::summary(summary)});
}

Result<HttpResponse> retry_jobs(const ApiCall& call) {
  DROVER_TRY(const JobSelection selection, selection_in(call));
  DROVER_TRY(const nlohmann::json body, call.fields("cores mem gpus time hold"));
  std::vector<ChosenOption> choices;
  for (const auto& [key, value] : body.items()) {
    DROVER_CHECK(add_choices(key, value, choices));
  }
  const auto is_hold = [](const ChosenOption& one) { return one.option->name == "hold"; };
  const bool holds = std::ranges::any_of(
      choices, [&](const ChosenOption& one) { return is_hold(one) && one.value == "true"; });
  std::erase_if(choices, is_hold);
  DROVER_TRY(std::vector<RequestChange> changes, request_changes_of(choices));
  DROVER_TRY(const Retried counts,
             call.change<Retried>(Retry{with_ended(selection), std::move(changes), holds}));
  return HttpResponse{json::retried(counts)};
}

Operation controlling_selection(Action action) {
  return [action](const ApiCall& call) -> Result<HttpResponse> {
    constexpr size_t kMostRefusals = 100;
    DROVER_TRY(const JobSelection selection, selection_in(call));
    DROVER_CHECK(call.fields(""));
    // A token that may change nothing would otherwise get a refusal for each job.
    if (call.caller().token.value().is_read_only) {
      return fail(Fault::forbidden,
                  "this token is read-only; use one that was made without --read-only");
    }
    size_t changed = 0;
    size_t refused = 0;
    json::Json refusals = json::Json::array();
    DROVER_CHECK(control_selected(
        call.client(), {action}, selection, [&](const JobId& id, const Result<Done>& reply) {
          changed += reply ? 1 : 0;
          if (!reply && ++refused <= kMostRefusals) {
            refusals.push_back({{"id", to_string(id)}, {"error", reply.error().message}});
          }
        }));
    return HttpResponse{json::Object()
                            .add("changed", changed)
                            .add("refused", refused)
                            .add("refusals", refusals)
                            .text()};
  };
}

Result<HttpResponse> await_selection(const ApiCall& call) {
  // A longer silence would look like a dead connection to proxies.
  constexpr uint64_t kLongestSeconds = 50;
  DROVER_TRY(JobSelection selection, selection_in(call));
  DROVER_TRY(const uint64_t seconds, call.number("timeout", kLongestSeconds, 0, kLongestSeconds));
  DROVER_TRY(const bool is_for_any, call.flag("any"));
  const Arrays arrays = goes_by_member(selection.filter) ? Arrays::by_member : Arrays::whole;
  DROVER_TRY(const std::vector<JobId> all,
             selected_ids(call.client(), with_ended(selection), arrays));
  if (all.empty() && !goes_by_member(selection.filter)) {
    return no_match();
  }
  selection.filter.states = selection.filter.states & kLiveStates;
  DROVER_TRY(const std::vector<JobId> ids, selected_ids(call.client(), selection, arrays));
  // Its waits end with its connection, and the call's own is used again.
  DROVER_TRY(Client client,
             connect(call.client().options().patience, call.client().options().token));
  EndWatcher watcher(client);
  std::ranges::for_each(ids, std::bind_front(&EndWatcher::add, &watcher));
  size_t live = ids.size();
  const size_t total = std::max(all.size(), live);
  // Without ids, a job that ended long ago would be the answer every time.
  const size_t live_before = selection.named.empty() ? live : total;
  for (const os::SteadyTime deadline = os::steady_now() + std::chrono::seconds(seconds);
       live > 0 && (!is_for_any || live == live_before) && os::steady_now() < deadline;) {
    DROVER_CHECK(watcher.wait({}, deadline, [&](const JobView& /*job*/) { --live; }));
  }
  return HttpResponse{json::Object().add("ended", total - live).add("live", live).text()};
}

}  // namespace

Operations selection_operations() {
  return {{"summariseJobs", summarise_jobs},
          {"awaitJobs", await_selection},
          {"retryJob", retry_jobs},
          {"retryJobs", retry_jobs},
          {"cancelJobs", controlling_selection(Action::cancel)},
          {"holdJobs", controlling_selection(Action::hold)},
          {"releaseJobs", controlling_selection(Action::release)}};
}

}  // namespace drover::frontend::web
