// The operations under /api/v1/jobs.

#include <sys/stat.h>

#include <mutex>

#include "cli/commands.hpp"
#include "cli/logs.hpp"
#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/jobs/job_object.hpp"
#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/streams/remote_files.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/registry.hpp"
#include "web/server/exchange.hpp"

namespace drover::cli::web {
namespace {

constexpr uint64_t kUsualPage = 100;
constexpr uint64_t kLargestPage = 2000;
/// A search that finds little answers with what it has, and where to go on.
constexpr Duration kLongestSearch{500};

Result<JobId> id_in(const Exchange& exchange) {
  return parse_job_name(exchange.text("id").value());
}

/// As if from the user's home on the token's host, with none of this process's variables.
Submitter submitter_of(const Exchange& exchange) {
  const CallerView& caller = exchange.caller();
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
          .token = exchange.client().options().token};
}

Result<Draft> draft_of(const nlohmann::json& job, const Submitter& submitter,
                       std::vector<std::string>& warnings) {
  if (!job.is_object()) {
    return fail(Fault::invalid, R"(expected an object, as in {{"command":["true"]}})");
  }
  DROVER_TRY(JobObject wish, read_job_object(job, {}));
  if (wish.command) {
    return draft_command(std::move(*wish.command), wish.choices, submitter);
  }
  DROVER_TRY(const Script script, make_script("script", wish.script));

  static std::mutex one_at_a_time;  // The dialects read their options with getopt.
  const std::scoped_lock lock(one_at_a_time);
  DROVER_TRY(const JobScript read, JobScript::from(script, pick_dialect, warnings));
  return read.draft(wish.arguments, wish.choices, submitter, warnings);
}

Result<HttpResponse> submit_jobs(const Exchange& exchange) {
  DROVER_TRY(const nlohmann::json body, exchange.body());
  const Submitter submitter = submitter_of(exchange);
  Bundle bundle(submitter);
  std::vector<std::string> warnings;
  std::vector<std::string> ids;
  for (const nlohmann::json& job : body.is_array() ? body : nlohmann::json::array({body})) {
    const Result<> added = draft_of(job, submitter, warnings).and_then([&](Draft draft) {
      return bundle.add(std::move(draft));
    });
    ids.emplace_back();
    if (!added) {
      return body.is_array() ? fail_at(fmt::format("job {} of the list", ids.size()), added.error())
                             : tl::unexpected(added.error());
    }
  }
  DROVER_TRY(const Submitted submitted, exchange.change<Submitted>(bundle.take()));
  for (uint64_t number = value_of(submitted.first); std::string & id : ids) {
    id = std::to_string(number++);
  }
  std::set<std::string> distinct(warnings.begin(), warnings.end());
  distinct.insert(submitted.warnings.begin(), submitted.warnings.end());
  return HttpResponse{json::Object().add("ids", ids).add("warnings", distinct).text(), 201};
}

Result<ListJobs> query_in(const Exchange& exchange) {
  ListJobs query{.user = exchange.text("user"),
                 .queue = exchange.text("queue"),
                 .name_part = exchange.text("name").value_or("")};
  DROVER_TRY(query.state, exchange.parsed("state", parse_state, query.state));
  DROVER_TRY(query.is_newest_first, exchange.flag("newest_first"));
  DROVER_TRY(const uint64_t from, exchange.number("from", 0));
  DROVER_TRY(const bool all, exchange.flag("all"));
  query.from = JobNumber{from};
  if (all || (query.state && has_ended(*query.state))) {
    query.ended_since = Time{};
  }
  return query;
}

Result<HttpResponse> list_jobs(const Exchange& exchange) {
  DROVER_TRY(ListJobs query, query_in(exchange));
  DROVER_TRY(const uint64_t limit, exchange.number("limit", kUsualPage, 1, kLargestPage));
  std::vector<std::string> jobs;
  for (const auto deadline = os::steady_now() + kLongestSearch;;) {
    query.most = limit - jobs.size();
    DROVER_TRY(const JobPage page, exchange.ask<JobPage>(query));
    for (const JobRow& row : page.jobs) {
      DROVER_TRY(const JobView job, row.unpack());
      jobs.push_back(json::job(job, exchange.client().server_name()));
    }
    if (!page.next || jobs.size() == limit || os::steady_now() >= deadline) {
      return page_of("jobs", jobs, page.next ? std::optional(value_of(*page.next)) : std::nullopt);
    }
    query.from = *page.next;
  }
}

Result<HttpResponse> show_job(const Exchange& exchange) {
  DROVER_TRY(const JobId id, id_in(exchange));
  DROVER_TRY(const JobView job, find_job(exchange.client(), id));
  return HttpResponse{json::job(job, exchange.client().server_name())};
}

Result<HttpResponse> list_members(const Exchange& exchange) {
  DROVER_TRY(const JobId id, id_in(exchange));
  DROVER_TRY(const uint64_t from, exchange.number("from", 0, 0, limits::kArrayIndex));
  DROVER_TRY(const uint64_t limit, exchange.number("limit", kUsualPage, 1, kLargestPage));
  DROVER_TRY(JobView view, find_job(exchange.client(), {id.number}));
  DROVER_TRY(MemberPage page,
             exchange.ask<MemberPage>(ListMembers{id.number, static_cast<MemberIndex>(from)}));
  std::vector<std::string> members;
  for (Member& member : page.members) {
    if (members.size() == limit) {
      return page_of("jobs", members, member.index);
    }
    view.id.index = member.index;
    view.status = std::move(member.status);
    members.push_back(json::job(view, exchange.client().server_name()));
  }
  return page_of("jobs", members, page.next);
}

Result<HttpResponse> explain_job(const Exchange& exchange) {
  DROVER_TRY(const JobId id, id_in(exchange));
  DROVER_TRY(const Explanation answer, exchange.ask<Explanation>(Explain{id}));
  return HttpResponse{json::explanation(answer)};
}

Result<HttpResponse> list_job_events(const Exchange& exchange) {
  DROVER_TRY(const JobId id, id_in(exchange));
  DROVER_TRY(const Events found, exchange.ask<Events>(ListEvents{id}));
  std::vector<std::string> events;
  events.reserve(found.events.size());
  for (const Event& event : found.events) {
    events.push_back(json::event({.event = event}));
  }
  return list_of(events);
}

/// Only by way of a helper that has become the owner: this process can read the cluster's keys.
Result<HttpResponse> read_output(const Exchange& exchange) {
  DROVER_TRY(const JobId id, id_in(exchange));
  DROVER_TRY(const uint64_t offset, exchange.number("offset", 0, 0, INT64_MAX));
  DROVER_TRY(const bool is_error, exchange.flag("error"));
  DROVER_TRY(const JobView job, find_job(exchange.client(), id));
  DROVER_CHECK(check_is_own(job));
  if (is_whole_array(job)) {
    return fail(Fault::invalid, "job {0} is an array; name one member, as in {0}[1]",
                to_string(id));
  }
  DROVER_CHECK(check_has_output(job, exchange.client().server_name()));
  std::array hosts = {job.definition.submit_host,
                      job.status.allocation.value().shares.front().node};
  if (is_on_node(job.status.state) || job.status.outcome.undelivered) {
    std::ranges::reverse(hosts);
  }
  const auto read = [&](uint64_t from) {
    const auto read_at = [&](const std::string& host) {
      return RemoteFiles(exchange.client(), {id, job.status.attempts}, host, Duration(0))
          .read(is_error ? JobFile::error : JobFile::output, 0, "", from);
    };
    Result<Piece> first = read_at(hosts[0]);
    Result<Piece> other = first || hosts[0] == hosts[1] ? first : read_at(hosts[1]);
    return other ? std::move(other) : std::move(first);
  };
  const Stream stream = is_error ? Stream::error : Stream::output;
  Result<Piece> piece =
      check_not_replaced(job, stream, "its file", read).and_then([&] { return read(offset); });
  if (piece) {
    // What later jobs have added is not this job's.
    const auto print = fingerprint_in(job, stream);
    const uint64_t size = print ? print->end : piece->file_size;
    piece->bytes.resize(std::min<uint64_t>(piece->bytes.size(), size - std::min(size, offset)));
    return HttpResponse{std::move(piece->bytes),
                        200,
                        "application/octet-stream",
                        {{"Drover-Size", std::to_string(size)}}};
  }
  return fail(piece.error().fault == Fault::system ? Fault::wrong_state : piece.error().fault, "{}",
              piece.error().message);
}

Result<HttpResponse> alter_job(const Exchange& exchange) {
  DROVER_TRY(const JobId id, id_in(exchange));
  DROVER_TRY(const nlohmann::json body, exchange.fields(kAlterableOptions));
  std::vector<Choice> choices;
  for (const auto& [key, value] : body.items()) {
    DROVER_CHECK(add_choices(key, value, choices));
  }
  if (choices.empty()) {
    return fail(Fault::invalid, R"(say what to change, as in {{"time":"2h"}})");
  }
  DROVER_TRY(const Alteration change,
             alteration_of(exchange.client(), id, choices, submitter_of(exchange)));
  DROVER_CHECK(exchange.change<Done>(change));
  return show_job(exchange);
}

Operation controlling(Action action) {
  return [action](const Exchange& exchange) -> Result<HttpResponse> {
    constexpr int64_t kUsualBoost = 1'000'000;
    const bool is_boost = action == Action::boost;
    DROVER_TRY(const JobId id, id_in(exchange));
    DROVER_TRY(const nlohmann::json body, exchange.fields(is_boost ? "points" : ""));
    DROVER_CHECK(exchange.change<Done>(Control{
        .action = action, .job = id, .boost = is_boost ? body.value("points", kUsualBoost) : 0}));
    return show_job(exchange);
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
          {"listJobEvents", list_job_events},
          {"readOutput", read_output},
          {"cancelJob", controlling(Action::cancel)},
          {"holdJob", controlling(Action::hold)},
          {"releaseJob", controlling(Action::release)},
          {"requeueJob", controlling(Action::requeue)},
          {"boostJob", controlling(Action::boost)}};
}

}  // namespace drover::cli::web
