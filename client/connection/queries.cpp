#include "client/connection/queries.hpp"

#include <algorithm>
#include <deque>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "client/connection/local_host.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/status/lifecycle.hpp"
#include "core/protocol/codec/wire_bulk.hpp"

namespace drover::frontend {
namespace {

constexpr Duration kUsualPatience = std::chrono::minutes(10);

/// A job that was launched ahead can ask about itself before the server has stored its start.
void note_own_start(JobView& job) {
  if (job.status.ahead && os::variable("DROVER_JOB_ID") == to_string(job.id)) {
    lifecycle::start_launched(job.status);
  }
}

Result<> visit_rows(const JobPage& page, const JobVisitor& visit) {
  JobView job;
  RepeatDecoder<JobStatus> status;  // Queued jobs mostly have the same status as their neighbours.
  for (const JobRow& row : page.jobs) {
    job.id = row.id;
    DROVER_CHECK(decode_into(row.definition.bytes, job.definition));
    DROVER_CHECK(status.decode(row.status.bytes));
    job.status = status.value();
    apply_own_values(job.status, job.definition.spec);
    note_own_start(job);
    visit(job);
  }
  return {};
}

Result<std::vector<JobId>> for_each_named(Client& client, ListJobs query, const JobVisitor& visit) {
  const std::vector<JobId> ids = std::move(query.ids);
  std::vector<JobId> unknown;
  for (auto next = ids.begin(); next != ids.end();) {
    query.ids.assign(next, next + std::min<ptrdiff_t>(limits::kIdsPerQuery, ids.end() - next));
    DROVER_TRY(const JobPage page, client.call<JobPage>(query));
    DROVER_CHECK(visit_rows(page, visit));
    std::ranges::copy(page.unknown, std::back_inserter(unknown));
    next += page.ids_answered;
  }
  return unknown;
}

}  // namespace

Result<Client> connect() {
  const auto chosen = os::variable("DROVER_PATIENCE");
  const Result<Duration> patience = chosen ? parse_duration(*chosen) : kUsualPatience;
  return patience ? connect(*patience) : fail_at("DROVER_PATIENCE", patience.error());
}

Result<Client> connect_to_wait() {
  return os::variable("DROVER_PATIENCE") ? connect() : connect(std::nullopt);
}

Result<Client> connect(std::optional<Duration> patience, std::optional<std::string> token) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  return Client(folder, {.patience = patience, .on_delay = report, .token = std::move(token)});
}

Result<std::vector<JobId>> for_each_job(Client& client, ListJobs query, const JobVisitor& visit) {
  if (!query.ids.empty()) {
    return for_each_named(client, std::move(query), visit);
  }
  DROVER_TRY(std::optional<CallTag> coming, client.send(query));
  while (coming) {
    DROVER_TRY(const JobPage page, client.receive<JobPage>(*coming));
    coming.reset();
    if (page.next) {  // Ask now, so that the server works while this page is printed.
      query.from = *page.next;
      DROVER_TRY(coming, client.send(query));
    }
    DROVER_CHECK(visit_rows(page, visit));
  }
  return {};
}

Result<> for_each_member(Client& client, JobView& job, const JobVisitor& visit, StateSet states) {
  if (!is_whole_array(job)) {
    visit(job);
    return {};
  }
  return for_each_member(client, job, {.states = states}, visit);
}

Result<> for_each_member(Client& client, const JobView& array, ListMembers query,
                         const JobVisitor& visit) {
  query.array = array.id.number;
  JobView view = array;
  bool has_own_values = false;
  for (std::optional<MemberIndex> next = query.from; next;) {
    query.from = *next;
    DROVER_TRY(MemberPage page, client.call<MemberPage>(query));
    for (Member& member : page.members) {
      view.id.index = member.index;
      view.status = std::move(member.status);
      note_own_start(view);
      const JobDefinition& then = definition_of_member(array, page, view.status);
      JobSpec& spec = view.definition.spec;
      if (then.revision != view.definition.revision) {
        view.definition = then;
        spec.dependencies = array.definition.spec.dependencies;
      } else if (has_own_values) {
        spec.resources = then.spec.resources;
        spec.time_limit = then.spec.time_limit;
        spec.command = then.spec.command;
      }
      has_own_values = !view.status.request.empty() || !view.status.row.empty();
      apply_own_values(view.status, spec);
      visit(view);
    }
    next = page.next;
  }
  return {};
}

const JobDefinition& definition_of_member(const JobView& array, const MemberPage& page,
                                          const JobStatus& member) {
  const auto earlier =
      member.has_own_revision()
          ? std::ranges::lower_bound(page.earlier, member.revision, {}, &JobDefinition::revision)
          : page.earlier.end();
  return earlier == page.earlier.end() ? array.definition : *earlier;
}

Result<std::vector<JobId>> for_each_row(Client& client, const ListJobs& query, bool members,
                                        const JobVisitor& visit) {
  Result<> expanded;
  const JobVisitor expand = [&](JobView& job) {
    expanded = expanded.and_then([&] { return for_each_member(client, job, visit, query.states); });
  };
  auto unknown = for_each_job(client, query, members ? expand : visit);
  DROVER_CHECK(expanded);
  return unknown;
}

Result<JobView> find_job(Client& client, const JobId& id) {
  DROVER_TRY(const JobPage page, client.call<JobPage>(ListJobs{.ids = {id}}));
  if (page.jobs.empty()) {
    return unknown_job(id);
  }
  DROVER_TRY(JobView job, page.jobs.front().unpack());
  note_own_start(job);
  return job;
}

Result<StepPage> fetch_steps(Client& client, ListSteps query) {
  StepPage all;
  while (!query.jobs.empty()) {
    DROVER_TRY(StepPage page, client.call<StepPage>(query));
    std::ranges::move(page.steps, std::back_inserter(all.steps));
    std::ranges::move(page.earlier_attempts, std::back_inserter(all.earlier_attempts));
    query.jobs.erase(query.jobs.begin(), query.jobs.begin() + page.jobs_answered);
    query.from = std::move(page.next);
  }
  return all;
}

Result<> call_each(Client& client, size_t count, const std::function<Request(size_t)>& request_at,
                   const std::function<void(size_t, const Result<Done>&)>& on_reply) {
  std::deque<CallTag> under_way;
  for (size_t answered = 0, sent = 0; answered < count; ++answered) {
    for (; sent < count && under_way.size() < Client::kWindow; ++sent) {
      DROVER_TRY(const CallTag tag, client.send(request_at(sent)));
      under_way.push_back(tag);
    }
    DROVER_TRY(auto response, client.poll(under_way.front(), os::SteadyTime::max()));
    under_way.pop_front();
    on_reply(answered, Client::expect<Done>(std::move(response.value())));
  }
  return {};
}

Result<> control_jobs(Client& client, const Control& control, const std::vector<JobId>& jobs,
                      const std::function<void(const JobId&, const Result<Done>&)>& on_reply) {
  constexpr size_t kBatch = 500;
  constexpr size_t kBatchesUnderWay = 8;
  // A few jobs each get a request and a receipt of their own, which costs next to nothing.
  if (!ControlJobs::takes(control.action) || control.members || jobs.size() < kBatch) {
    const auto request_at = [&](size_t position) {
      Control one = control;
      one.job = jobs[position];
      return one;
    };
    return call_each(
        client, jobs.size(), request_at,
        [&](size_t position, const Result<Done>& reply) { on_reply(jobs[position], reply); });
  }
  const auto batch_at = [&](size_t first) {
    return std::span(jobs).subspan(first, std::min(kBatch, jobs.size() - first));
  };
  std::deque<CallTag> under_way;
  for (size_t answered = 0, sent = 0; answered < jobs.size(); answered += kBatch) {
    for (; sent < jobs.size() && under_way.size() < kBatchesUnderWay; sent += kBatch) {
      const std::span batch = batch_at(sent);
      DROVER_TRY(under_way.emplace_back(),
                 client.send(ControlJobs{control, {batch.begin(), batch.end()}}));
    }
    DROVER_TRY(Refusals answer, client.receive<Refusals>(under_way.front()));
    under_way.pop_front();
    std::vector<Result<Done>> results(batch_at(answered).size());
    for (auto& [position, error] : answer.refusals) {
      results.at(position) = tl::unexpected(std::move(error));
    }
    for (size_t position = 0; position < results.size(); ++position) {
      on_reply(jobs[answered + position], results[position]);
    }
  }
  return {};
}

Result<> alter_jobs(Client& client, const std::vector<JobId>& ids,
                    const std::function<Result<Alteration>(const JobView&)>& alteration_of,
                    const std::function<void(const JobId&, const Result<Done>&)>& on_reply) {
  for (auto next = ids.begin(); next != ids.end();) {
    const ListJobs query{
        .ids = {next, next + std::min<ptrdiff_t>(limits::kIdsPerQuery, ids.end() - next)}};
    DROVER_TRY(const JobPage page, client.call<JobPage>(query));
    std::vector<Result<Done>> results(page.ids_answered);
    std::vector<std::pair<size_t, Alteration>> alterations;
    auto row = page.jobs.begin();
    const std::set<JobId> unknown_ids(page.unknown.begin(), page.unknown.end());
    for (size_t position = 0; position < results.size(); ++position) {
      const JobId& id = query.ids[position];
      Result<Alteration> alteration = unknown_ids.contains(id) || row == page.jobs.end()
                                          ? unknown_job(id)
                                          : (row++)->unpack().and_then(alteration_of);
      if (alteration) {
        alterations.emplace_back(position, std::move(*alteration));
      } else {
        results[position] = tl::unexpected(alteration.error());
      }
    }
    DROVER_CHECK(call_each(
        client, alterations.size(), [&](size_t one) { return alterations[one].second; },
        [&](size_t one, const Result<Done>& reply) { results[alterations[one].first] = reply; }));
    for (const Result<Done>& result : results) {
      on_reply(*next++, result);
    }
  }
  return {};
}

Result<EventPage> events_after(Client& client, uint64_t cursor) {
  DROVER_TRY(EventPage page, client.call<EventPage>(ReadEvents{cursor}));
  if (page.start < cursor) {
    return fail(Fault::invalid, "there is no event {}; the latest is {}", cursor, page.start);
  }
  if (page.start > cursor) {
    return fail(Fault::wrong_state,
                "the events after {} have left the history, or were lost with a store; the first "
                "that is left comes after {}",
                cursor, page.start);
  }
  return page;
}

Result<uint64_t> latest_event_cursor(Client& client) {
  return client.call<EventPage>(ReadEvents{UINT64_MAX}).map([](const EventPage& page) {
    return page.end;
  });
}

Result<std::vector<JobId>> own_live_jobs(Client& client) {
  std::vector<JobId> ids;
  DROVER_CHECK(for_each_job(client, {.user = cluster_user_name()},
                            [&](const JobView& job) { ids.push_back(job.id); }));
  return ids;
}

bool is_redacted(const JobView& job) { return job.definition.spec.command.output.empty(); }

Result<> check_is_own(const JobView& job) {
  if (is_redacted(job) && job.definition.owner == cluster_user_name()) {
    return fail(Fault::forbidden,
                "job {} belongs to {}, but its output can be read only from a login host, and not "
                "by a later holder of that name",
                to_string(job.id), job.definition.owner);
  }
  if (is_redacted(job)) {
    return fail(Fault::forbidden,
                "job {} belongs to {}; only its owner may read its output, from a login host",
                to_string(job.id), job.definition.owner);
  }
  return {};
}

bool is_whole_array(const JobView& job) { return job.status.array.has_value(); }

std::string resolve_path(const JobView& job, const std::string& path, const std::string& server) {
  static const std::string kHome = os::own_account().home;
  const JobSpec& spec = job.definition.spec;
  const auto& allocation = job.status.allocation;
  return fill_path(path, {.attempt = {job.id, std::max(job.status.attempts, 1U)},
                          .name = spec.name,
                          .queue = spec.queue,
                          .user = job.definition.owner,
                          .home = kHome,
                          .server = server,
                          .node = allocation ? allocation->shares.front().node : "",
                          .cores = allocation ? allocation->shares.front().resources.cores
                                              : spec.resources.totals().cores,
                          .time_limit = job.status.time_limit(spec),
                          .first_of_submission = job.definition.first_of_submission,
                          .number = number_of(job.definition, job.id)});
}

}  // namespace drover::frontend
