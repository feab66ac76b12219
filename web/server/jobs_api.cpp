// The operations under /api/v1/jobs.

#include <sys/stat.h>

#include <algorithm>
#include <iterator>
#include <mutex>
#include <set>

#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/connection/selection.hpp"
#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/options/alteration.hpp"
#include "client/options/job_drafting.hpp"
#include "client/options/job_object.hpp"
#include "client/options/resubmission.hpp"
#include "client/streams/job_output.hpp"
#include "client/streams/remote_files.hpp"
#include "client/submission/submission_builder.hpp"
#include "client/sweeps/sweep_drafting.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/registry.hpp"
#include "web/server/api_call.hpp"

namespace drover::frontend::web {
namespace {

constexpr uint64_t kUsualPage = 100;
constexpr uint64_t kLargestPage = 2000;
/// After this long, a search returns what it has found so far, and the place to continue from.
constexpr Duration kLongestSearch{500};

Result<JobId> id_in(const ApiCall& call) { return parse_job_name(call.text("id").value()); }

/// A job from the API is submitted as if from the user's home folder on the host where the token
/// was made. It gets none of this process's variables.
Submitter submitter_of(const ApiCall& call) {
  const CallerView& caller = call.caller();
  const std::string& home = caller.token.value().home;
  return {.account = {caller.user, home, "/bin/sh"},
          .host = caller.host,
          .directory = home,
          .umask = S_IRWXG | S_IRWXO,
          .environment = {{{"HOME", home},
                           {"USER", caller.user},
                           {"LOGNAME", caller.user},
                           {"PATH", std::string(kPlainPath)}}},
          .now = os::now(),
          .may_ask_server = true,
          .token = call.client().options().token};
}

Result<Draft> draft_of(const nlohmann::json& job, const Submitter& submitter,
                       std::vector<std::string>& warnings) {
  if (!job.is_object()) {
    return fail(Fault::invalid, R"(expected an object, as in {{"command":["true"]}})");
  }
  DROVER_TRY(JobObject fields, read_job_object(job, {}));
  const auto draft = [&](const Submitter& who) -> Result<Draft> {
    if (fields.command) {
      return draft_command(std::move(*fields.command), fields.choices, who);
    }
    DROVER_TRY(const Script script, make_script("script", fields.script));
    static std::mutex one_at_a_time;  // The dialects use getopt, which is not thread-safe.
    const std::scoped_lock lock(one_at_a_time);
    DROVER_TRY(const JobScript read, JobScript::from(script, pick_dialect, warnings));
    return read.draft(fields.arguments, fields.choices, who, warnings);
  };
  if (fields.each == nullptr) {
    return draft(submitter);
  }
  // This process must never open a path that a user has chosen.
  if (!fields.each->is_array()) {
    return fail(Fault::unsupported,
                R"(the API reads no files; send the rows, as in "each":[{{"sample":"a"}}])");
  }
  DROVER_TRY(const RowTable table, RowTable::of_objects(*fields.each));
  return draft_sweep(table, submitter, draft);
}

Result<HttpResponse> submit_jobs(const ApiCall& call) {
  DROVER_TRY(const nlohmann::json body, call.body());
  Submitter submitter = submitter_of(call);
  submitter.has_steps = true;
  SubmissionBuilder builder(submitter);
  std::vector<std::string> warnings;
  std::vector<std::string> ids;
  for (const nlohmann::json& job : body.is_array() ? body : nlohmann::json::array({body})) {
    const Result<> added = draft_of(job, submitter, warnings).and_then([&](Draft draft) {
      return builder.add(std::move(draft));
    });
    ids.emplace_back();
    if (!added) {
      return body.is_array() ? fail_at(fmt::format("job {} of the list", ids.size()), added.error())
                             : tl::unexpected(added.error());
    }
  }
  DROVER_TRY(const bool is_dry_run, call.flag("dry_run"));
  std::set<std::string> distinct(warnings.begin(), warnings.end());
  if (is_dry_run) {
    DROVER_TRY(const auto checked, call.ask<SubmissionChecked>(CheckSubmission{builder.take()}));
    distinct.insert(checked.warnings.begin(), checked.warnings.end());
    return HttpResponse{
        json::Object().add("ids", std::vector<std::string>{}).add("warnings", distinct).text()};
  }
  DROVER_TRY(const Submitted submitted, call.change<Submitted>(builder.take()));
  for (uint64_t number = value_of(submitted.first); std::string & id : ids) {
    id = std::to_string(number++);
  }
  distinct.insert(submitted.warnings.begin(), submitted.warnings.end());
  return HttpResponse{json::Object().add("ids", ids).add("warnings", distinct).text(), 201};
}

Result<ListJobs> query_in(const ApiCall& call) {
  DROVER_TRY(const JobSelection selection, call.selection());
  ListJobs query =
      (selection.filter.campaign ? kept_to(call.caller().user, selection) : selection).filter;
  query.name_part = call.text("name").value_or("");
  DROVER_TRY(query.is_newest_first, call.flag("newest_first"));
  DROVER_TRY(const uint64_t from, call.number("from", 0));
  DROVER_TRY(const bool all, call.flag("all"));
  query.from = JobNumber{from};
  if (all || asks_for_ended(query)) {
    query.ended_since = query.submitted_since.value_or(Time{});
  }
  return query;
}

/// The server has checked the reasons of plain jobs. Those of an array are its members'.
Result<bool> has_ended_for(const std::vector<Reason>& reasons, const JobView& job,
                           const ApiCall& call) {
  if (reasons.empty() || !is_whole_array(job)) {
    return true;
  }
  return call.ask<JobSummary>(Summarise{with_ended({{{job.id}}, {.reasons = reasons}})})
      .map([](const JobSummary& summary) { return summary.jobs.total() > 0; });
}

Result<HttpResponse> list_jobs(const ApiCall& call) {
  DROVER_TRY(ListJobs query, query_in(call));
  DROVER_TRY(const uint64_t limit, call.number("limit", kUsualPage, 1, kLargestPage));
  std::vector<std::string> jobs;
  for (const auto deadline = os::steady_now() + kLongestSearch;;) {
    query.most = limit - jobs.size();
    DROVER_TRY(const JobPage page, call.ask<JobPage>(query));
    for (const JobRow& row : page.jobs) {
      DROVER_TRY(const JobView job, row.unpack());
      // An array goes by its own state here, and /members gives those of its members.
      DROVER_TRY(const bool has_reason, has_ended_for(query.reasons, job, call));
      if (query.states.contains(job.status.state) && has_reason) {
        jobs.push_back(json::job(job, call.client().server_name()));
      }
    }
    if (!page.next || jobs.size() == limit || os::steady_now() >= deadline) {
      return page_of("jobs", jobs, page.next ? std::optional(value_of(*page.next)) : std::nullopt);
    }
    query.from = *page.next;
  }
}

Result<HttpResponse> show_job(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const JobView job, find_job(call.client(), id));
  return HttpResponse{json::job(job, call.client().server_name())};
}

Result<HttpResponse> list_members(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const uint64_t from, call.number("from", 0, 0, limits::kArrayIndex));
  DROVER_TRY(const uint64_t limit, call.number("limit", kUsualPage, 1, kLargestPage));
  DROVER_TRY(const JobSelection selection, call.selection());
  DROVER_TRY(const JobView array, find_job(call.client(), {id.number}));
  DROVER_TRY(MemberPage page,
             call.ask<MemberPage>(ListMembers{id.number, static_cast<MemberIndex>(from),
                                              selection.filter.states, selection.filter.reasons}));
  JobView view = array;
  std::vector<std::string> members;
  for (Member& member : page.members) {
    if (members.size() == limit) {
      return page_of("jobs", members, member.index);
    }
    view.id.index = member.index;
    view.status = std::move(member.status);
    view.definition = definition_of_member(array, page, view.status);
    apply_own_values(view.status, view.definition.spec);
    members.push_back(json::job(view, call.client().server_name()));
  }
  return page_of("jobs", members, page.next);
}

Result<HttpResponse> explain_job(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const Explanation answer, call.ask<Explanation>(Explain{id}));
  std::optional<JobSummary> summary;
  if (is_whole_array(answer.job)) {
    DROVER_TRY(summary, call.ask<JobSummary>(Summarise{{{{id}}}}));
  }
  return HttpResponse{json::explanation(answer, summary)};
}

Result<HttpResponse> show_script(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const JobView job, find_job(call.client(), id));
  DROVER_TRY(const std::string script, script_of_job(call.client(), job));
  return HttpResponse{json::texts({{"id", to_string(job.id)}, {"script", script}})};
}

Result<HttpResponse> list_job_events(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const Events found, call.ask<Events>(ListEvents{id}));
  std::vector<std::string> events;
  events.reserve(found.events.size());
  for (const Event& event : found.events) {
    events.push_back(json::event({.event = event}));
  }
  return list_of(events);
}

Result<HttpResponse> list_job_steps(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const JobView job, find_job(call.client(), id));
  // A whole array's steps could be many millions, while one member's are limited.
  if (is_whole_array(job)) {
    return fail(Fault::invalid, "job {0} is an array; name one member, as in {0}[1]",
                to_string(id));
  }
  DROVER_TRY(const StepPage found, fetch_steps(call.client(), {{job.id}}));
  std::vector<std::string> steps;
  std::ranges::transform(found.steps, std::back_inserter(steps), json::step);
  return list_of(steps);
}

Result<HttpResponse> read_job_use(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const UseHistory history, call.ask<UseHistory>(ReadUse{id}));
  std::vector<std::string> samples;
  std::ranges::transform(history.samples, std::back_inserter(samples), json::use_sample);
  return list_of(samples);
}

/// Reads a piece of a job's output from the host that is likely to have it, or else from the other.
Result<Piece> read_stream(Client& client, const JobView& job, Stream stream, uint64_t from) {
  const bool is_running = is_on_node(job.status.state);
  std::array hosts = {job.definition.submit_host,
                      job.status.allocation.value().shares.front().node};
  if (is_running || job.status.outcome.undelivered) {
    std::ranges::reverse(hosts);
  }
  const JobFile item = stream == Stream::error ? JobFile::error : JobFile::output;
  const auto print = fingerprint_in(job, stream);
  const auto read_at = [&](const std::string& host) {
    RemoteFiles files(client, {job.id, job.status.attempts}, host, Duration(0));
    if (print && !job.status.outcome.undelivered) {
      return files.read_written(item, *print, from);
    }
    return is_running && is_spooled_to_share(job.definition.spec.command, stream)
               ? files.read_spooled(item, from)
               : files.read(item, 0, "", from);
  };
  Result<Piece> first = read_at(hosts[0]);
  Result<Piece> other = first || hosts[0] == hosts[1] ? first : read_at(hosts[1]);
  return other ? std::move(other) : std::move(first);
}

/// The file is read only through a helper that runs as the job's owner. This process can read the
/// cluster's keys, so it must never open a path that a user has chosen.
Result<HttpResponse> read_output(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const uint64_t offset, call.number("offset", 0, 0, INT64_MAX));
  DROVER_TRY(const bool is_error, call.flag("error"));
  DROVER_TRY(const JobView job, find_job(call.client(), id));
  DROVER_CHECK(check_is_own(job));
  if (is_whole_array(job)) {
    return fail(Fault::invalid, "job {0} is an array; name one member, as in {0}[1]",
                to_string(id));
  }
  DROVER_CHECK(check_has_output(job, call.client().server_name()));
  const Stream stream = is_error ? Stream::error : Stream::output;
  const auto print = fingerprint_in(job, stream);
  const bool is_held_back = is_spooled_to_share(job.definition.spec.command, stream);
  const auto read = [&](uint64_t from) { return read_stream(call.client(), job, stream, from); };
  // Offsets mean the same before and after the lines have joined a shared file.
  const uint64_t begin = print && is_held_back ? print->begin : 0;
  Result<Piece> piece = check_not_replaced(job, stream, "its file", read).and_then([&] {
    return print && is_held_back && begin == print->end ? Result<Piece>(Piece{})
                                                        : read(begin + offset);
  });
  if (piece) {
    // Leave out what later jobs have added to the file.
    const uint64_t size = print ? print->end - begin : piece->file_size;
    piece->bytes.resize(std::min<uint64_t>(piece->bytes.size(), size - std::min(size, offset)));
    return HttpResponse{std::move(piece->bytes),
                        200,
                        "application/octet-stream",
                        {{"Drover-Size", std::to_string(size)}}};
  }
  return fail(piece.error().fault == Fault::system ? Fault::wrong_state : piece.error().fault, "{}",
              piece.error().message);
}

/// Reads a body whose keys are some of the job options.
Result<std::vector<ChosenOption>> choices_in(const ApiCall& call,
                                             bool (*is_offered)(const JobOption&)) {
  std::vector<std::string> keys;
  for (const JobOption& option : job_options()) {
    if (is_offered(option)) {
      keys.emplace_back(option.name);
    }
  }
  DROVER_TRY(const nlohmann::json body, call.fields(join(keys, " ")));
  std::vector<ChosenOption> choices;
  for (const auto& [key, value] : body.items()) {
    DROVER_CHECK(add_choices(key, value, choices));
  }
  return choices;
}

Result<HttpResponse> resubmit_job(const ApiCall& call) {
  DROVER_TRY(const JobRange range, parse_job_range(call.text("id").value()));
  DROVER_TRY(const std::vector<ChosenOption> choices, choices_in(call, suits_resubmission));
  DROVER_TRY(const Submit request,
             resubmission_of(call.client(), range, choices, submitter_of(call)));
  DROVER_TRY(const Submitted submitted, call.change<Submitted>(request));
  return HttpResponse{json::Object()
                          .add("ids", std::vector{to_string(JobId{submitted.first})})
                          .add("warnings", submitted.warnings)
                          .text(),
                      201};
}

Result<HttpResponse> alter_job(const ApiCall& call) {
  DROVER_TRY(const JobId id, id_in(call));
  DROVER_TRY(const std::vector<ChosenOption> choices,
             choices_in(call, [](const JobOption& option) { return option.traits.is_alterable; }));
  if (choices.empty()) {
    return fail(Fault::invalid, R"(say what to change, as in {{"time":"2h"}})");
  }
  DROVER_TRY(const JobView job, find_job(call.client(), id));
  DROVER_TRY(const Alteration change, alteration_of(job, choices, submitter_of(call)));
  DROVER_CHECK(call.change<Done>(change));
  return show_job(call);
}

Operation controlling(Action action) {
  return [action](const ApiCall& call) -> Result<HttpResponse> {
    constexpr int64_t kUsualBoost = 1'000'000;
    const bool is_boost = action == Action::boost;
    DROVER_TRY(const JobId id, id_in(call));
    DROVER_TRY(const nlohmann::json body, call.fields(is_boost ? "points" : ""));
    DROVER_CHECK(call.change<Done>(Control{
        .action = action, .job = id, .boost = is_boost ? body.value("points", kUsualBoost) : 0}));
    return show_job(call);
  };
}

}  // namespace

Operations job_operations() {
  return {{"submitJobs", submit_jobs},
          {"listJobs", list_jobs},
          {"showJob", show_job},
          {"alterJob", alter_job},
          {"listMembers", list_members},
          {"explainJob", explain_job},
          {"showScript", show_script},
          {"resubmitJob", resubmit_job},
          {"listJobEvents", list_job_events},
          {"listJobSteps", list_job_steps},
          {"readJobUse", read_job_use},
          {"readOutput", read_output},
          {"cancelJob", controlling(Action::cancel)},
          {"holdJob", controlling(Action::hold)},
          {"releaseJob", controlling(Action::release)},
          {"requeueJob", controlling(Action::requeue)},
          {"boostJob", controlling(Action::boost)}};
}

}  // namespace drover::frontend::web
