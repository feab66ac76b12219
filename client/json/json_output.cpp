#include "client/json/json_output.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "client/connection/cluster_totals.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_object.hpp"
#include "client/text/terminal.hpp"
#include "core/base/assert.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend::json {
namespace {

Json counts(const StateCounts& state_counts) {
  Json object = Json::object();
  for (const State state : kStates) {
    object[std::string(to_string(state))] = state_counts[state];
  }
  return object;
}

Json amounts(const NamedAmounts& named) {
  Json object = Json::object();
  for (const auto& [resource, value] : named.amounts) {
    object[resource] = value;
  }
  return object;
}

const char* name_of(Condition condition) {
  switch (condition) {
    case Condition::started:
      return "started";
    case Condition::succeeded:
      return "succeeded";
    case Condition::not_succeeded:
      return "not_succeeded";
    case Condition::ended:
      return "ended";
    case Condition::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

Json dependencies_of(const JobSpec& spec) {
  Json list = Json::array();
  for (const Dependency& one : spec.dependencies) {
    list.push_back({{"id", to_string(one.parent)},
                    {"until", name_of(one.condition)},
                    {"each", one.memberwise},
                    {"group", one.group == 0 ? Json() : Json(one.group)},
                    {"delay", to_json(one.delay)}});
  }
  return list;
}

Json holds_of(const JobStatus& status) {
  const auto [by_user, by_operator, by_system] = status.holds();
  Json list = Json::array();
  for (const auto& [has_it, name] :
       {std::pair(by_user, "user"), {by_operator, "operator"}, {by_system, "system"}}) {
    if (has_it && !has_ended(status.state)) {
      list.push_back(name);
    }
  }
  return list;
}

/// Returns each constraint once, although several chunks may have it.
std::vector<std::string> constraints_of(const ResourceRequest& request) {
  std::vector<std::string> all;
  for (const Chunk& chunk : request.chunks) {
    std::ranges::copy_if(chunk.properties, std::back_inserter(all),
                         [&](const std::string& one) { return std::ranges::count(all, one) == 0; });
  }
  return all;
}

void add_request(Object& object, const JobSpec& spec, const ArraySpec* array,
                 std::optional<Duration> time_limit) {
  object.add("cores", spec.resources.total(kCores))
      .add("memory", spec.resources.total(kMemory))
      .add("gpus", spec.resources.total(kGpus))
      .add("gpu_share",
           spec.resources.total(kGpuShare)
               ? std::optional(static_cast<double>(*spec.resources.total(kGpuShare)) / kWholeGpu)
               : std::nullopt)
      .add("container",
           spec.command.container ? std::optional(spec.command.container->image) : std::nullopt)
      .add("time_limit", time_limit)
      .add("array_size", array == nullptr ? std::nullopt : std::optional(spec.size()))
      .add("array", array == nullptr ? std::nullopt : std::optional(to_string(*array)))
      .add("account", unless_empty(spec.account))
      .add("group", unless_empty(spec.group))
      .add("qos", unless_empty(spec.qos))
      .add("reservation", unless_empty(spec.reservation))
      .add("deadline", spec.deadline)
      .add("priority", spec.priority)
      .add("start_after", spec.start_after)
      .add("start_before", spec.start_before)
      .add("retries", spec.retries)
      .add("campaign", unless_empty(spec.campaign))
      .add("step", unless_empty(spec.step))
      .add("constraints", constraints_of(spec.resources));
}

Json row_of(const JobView& job) {
  Json row;
  for (size_t column = 0; column < job.status.row.size(); ++column) {
    row[job.definition.spec.sweep.value().columns.at(column)] = job.status.row[column];
  }
  return row;
}

Json use_of(const Use& use) {
  const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
  return Object()
      .add("median", rounded(use.median))
      .add("p95", rounded(use.p95))
      .add("highest", rounded(use.highest))
      .add("requested", use.asked)
      .add("would_fit", use.fitting)
      .add("hit_limit", use.was_cut_short)
      .json();
}

Object summary_of(const JobSummary& summary) {
  Json causes = Json::array();
  for (const Cause& cause : summary.causes) {
    causes.push_back(
        Object()
            .add("jobs", cause.jobs)
            .add("state", to_string(cause.state))
            .add("reason", cause.reason == Reason::none ? Json() : Json(to_string(cause.reason)))
            .add("code", cause.code)
            .add("retried", cause.is_retried)
            .add("text", describe(cause))
            .add("example", cause.example ? Json(to_string(*cause.example)) : Json())
            .json());
  }
  Json steps = Json::array();
  for (const StepSummary& step : summary.steps) {
    const auto if_measured = [&](const Use& use) {
      return step.measured > 0 ? use_of(use) : Json();
    };
    steps.push_back(Object()
                        .add("name", step.name)
                        .add("jobs", counts(step.jobs))
                        .add("time", if_measured(step.seconds))
                        .add("memory", if_measured(step.memory))
                        .add("cores", if_measured(step.cores))
                        .json());
  }
  Object object;
  object.add("jobs", counts(summary.jobs))
      .add("causes", causes)
      .add("steps", steps)
      .add("expected_finish", summary.finish)
      .add("unestimated", summary.unestimated);
  return object;
}

}  // namespace

void List::add(const std::string& element) {
  print(std::exchange(is_empty_, false) ? "[\n" : ",\n");
  print(element);
}

void List::close() const { print(is_empty_ ? "[]\n" : "\n]\n"); }

void print_list(const std::vector<std::string>& elements) {
  List list;
  for (const std::string& element : elements) {
    list.add(element);
  }
  list.close();
}

std::string request(const JobSpec& spec) {
  Object object;
  object.add("name", spec.name)
      .add("queue", unless_empty(spec.queue))
      .add("nodes", spec.resources.nodes());
  add_request(object, spec, spec.array ? &*spec.array : nullptr, spec.time_limit);
  std::vector<std::string> awaited;
  awaited.reserve(spec.dependencies.size());
  std::map<uint32_t, size_t> position_of_group;
  for (const Dependency& dependency : spec.dependencies) {
    if (dependency.group == 0 ||
        position_of_group.try_emplace(dependency.group, awaited.size()).second) {
      awaited.push_back(to_string(dependency));
    } else {
      awaited[position_of_group.at(dependency.group)] += " or " + to_string(dependency);
    }
  }
  return object.add("hold", spec.hold)
      .add("waits_for", awaited)
      .add("directory", spec.command.directory)
      .add("output", spec.command.output)
      .add("error", spec.command.error)
      .text();
}

std::string job(const JobView& job, const std::string& server) {
  const JobSpec& spec = job.definition.spec;
  const JobStatus& status = job.status;
  const Outcome& outcome = status.outcome;
  const bool has_outcome = has_ended(status.state);
  std::vector<std::string> hosts;
  for (const NodeShare& share : status.allocation.value_or(Allocation{}).shares) {
    hosts.push_back(share.node);
  }
  const auto path = [&](const std::optional<std::string>& pattern) {
    if (is_redacted(job)) {
      return std::optional<std::string>();
    }
    return pattern && !is_whole_array(job) ? resolve_path(job, *pattern, server) : pattern;
  };

  Object object;
  object.add("id", to_string(job.id))
      .add("name", spec.name)
      .add("user", job.definition.owner)
      .add("queue", spec.queue)
      .add("state", to_string(status.state))
      .add("nodes", hosts.empty() ? spec.resources.nodes().value_or(1) : hosts.size());
  add_request(object, spec, is_whole_array(job) ? &spec.array.value() : nullptr,
              status.time_limit(spec));
  return object.add("exit_code", has_outcome ? outcome.exit_code : std::nullopt)
      .add("signal", has_outcome ? outcome.signal : std::nullopt)
      .add("reason", has_outcome ? Json(to_string(outcome.reason)) : Json())
      .add("detail", has_outcome ? Json(describe_end(status)) : Json())
      .add("attempts", status.attempts)
      .add("checkpoints", status.checkpoints)
      .add("submitted", job.definition.submitted)
      .add("started", status.started)
      .add("ended", status.ended)
      .add("cpu_time", outcome.usage ? to_json(outcome.usage->cpu) : Json())
      .add("peak_memory", outcome.usage ? to_json(outcome.usage->peak_memory) : Json())
      .add("hosts", hosts)
      .add("members", is_whole_array(job) ? counts(status.state_counts()) : Json())
      .add("output", path(spec.command.output))
      .add("error", path(spec.command.error))
      .add("undelivered", outcome.undelivered)
      .add("dependencies", dependencies_of(spec))
      .add("holds", holds_of(status))
      .add("queues", spec.queue_names())
      .add("row", row_of(job))
      .add("cpu_now",
           status.present_use ? Json(std::round(status.present_use->cores * 100) / 100) : Json())
      .add("memory_now", status.present_use ? to_json(status.present_use->memory) : Json())
      .text();
}

std::string summary(const JobSummary& summary) { return summary_of(summary).text(); }

std::string retried(const Retried& counts) {
  return Object().add("retried", counts.retried).add("restored", counts.restored).text();
}

std::string explanation(const Explanation& explanation, const std::optional<JobSummary>& summary) {
  Json parts = Json::object();
  double sum = 0;
  for (const auto& [name, points] : explanation.priority) {
    parts[name] = points;
    sum += points;
  }
  Json attempts = Json::array();
  for (const JobStatus& attempt : explanation.earlier_attempts) {
    const Outcome& outcome = attempt.outcome;
    attempts.push_back(
        Object()
            .add("attempt", attempt.attempts)
            .add("host", attempt.allocation.value().shares.front().node)
            .add("started", attempt.started)
            .add("ended", attempt.ended)
            .add("exit_code", outcome.exit_code)
            .add("reason", to_string(outcome.reason))
            .add("detail", describe(outcome))
            .add("cpu_time", outcome.usage ? std::optional(outcome.usage->cpu) : std::nullopt)
            .json());
  }
  const bool is_in_line = explanation.jobs_ahead.has_value();
  return Object()
      .add("id", to_string(explanation.job.id))
      .add("state", to_string(explanation.job.status.state))
      .add("cause", explanation.cause)
      .add("jobs_ahead", explanation.jobs_ahead)
      .add("expected_start", explanation.expected_start)
      .add("is_estimate", explanation.is_estimate)
      .add("no_estimate_because", unless_empty(explanation.forecast))
      .add("priority", is_in_line ? Json(sum) : Json())
      .add("priority_parts", is_in_line ? parts : Json())
      .add("would_start_with", explanation.remedies)
      .add("earlier_attempts", attempts)
      .add("row", row_of(explanation.job))
      .add("summary", summary ? summary_of(*summary).json() : Json())
      .text();
}

std::string step(const StepView& view) {
  const StepRecord& step = view.step;
  return Object()
      .add("job", to_string(view.attempt.job))
      .add("attempt", view.attempt.number)
      .add("number", step.number)
      .add("name", step.name)
      .add("hosts", step.nodes)
      .add("tasks", step.tasks)
      .add("cores", step.resources.cores)
      .add("gpus", step.resources.others.of(kGpus))
      .add("time_limit", step.time_limit)
      .add("started", step.started)
      .add("ended", step.ended)
      .add("reason", step.ended ? Json(to_string(step.reason)) : Json())
      .add("exit_code", step.exit_code)
      .add("signal", step.signal)
      .add("cpu_time", step.usage ? to_json(step.usage->cpu) : Json())
      .add("peak_memory", step.usage ? to_json(step.usage->peak_memory) : Json())
      .text();
}

std::string use_sample(const UseHistory::Sample& sample) {
  return Object()
      .add("time", sample.time)
      .add("cores", std::round(sample.use.cores * 100) / 100)
      .add("memory", sample.use.memory)
      .text();
}

std::string node(const NodeView& node) {
  const NodeFacts& facts = node.record.facts;
  const Enforcement& enforcement = facts.enforcement;
  return Object()
      .add("name", node.record.name)
      .add("state", to_string(node.record.state))
      .add("cores", node.record.capacity.cores)
      .add("cores_used", node.used.cores)
      .add("memory", node.record.capacity.memory)
      .add("memory_used", node.used.memory)
      .add("gpus", node.record.capacity.others.of(kGpus))
      .add("gpus_used", node.used.others.of(kGpus))
      .add("resources", amounts(node.record.capacity.others))
      .add("resources_used", amounts(node.used.others))
      .add("sockets", facts.sockets)
      .add("system", facts.system)
      .add("architecture", facts.architecture)
      .add("properties", facts.properties)
      .add("containment", enforcement.containment())
      .add("memory_limits", enforcement.memory_limits())
      .add("core_binding", enforcement.core_binding())
      .add("jobs", node.jobs)
      .add("note", unless_empty(node.record.note))
      .add("release", unless_empty(facts.release))
      .add("disk", facts.disk)
      .add("os_id", unless_empty(facts.distribution))
      .add("os_version", unless_empty(facts.distribution_version))
      .add("condition", node.record.condition(node.jobs > 0))
      .add("since", node.record.since)
      .add("pool", unless_empty(node.record.power.pool))
      .add("fences_gpus", enforcement.fences_gpus)
      .text();
}

std::string queue(const QueueView& queue) {
  const QueueConfig& config = queue.config;
  return Object()
      .add("name", config.name)
      .add("default", queue.is_default)
      .add("priority", config.job_policy.priority)
      .add("default_cores", config.default_cores)
      .add("default_memory", config.default_memory)
      .add("default_memory_per_core", config.default_memory_per_core)
      .add("default_time", config.default_time)
      .add("grace", config.grace)
      .add("max_cores", config.max_cores)
      .add("max_memory", config.max_memory)
      .add("max_time", config.max_time)
      .add("max_running", config.max_running())
      .add("max_jobs", config.max_jobs)
      .add("max_jobs_per_user", config.max_jobs_per_user)
      .add("overrun", kOverrunNames.at(value_of(config.overrun)))
      .add("preempts", config.job_policy.preempts)
      .add("allow", config.allow)
      .add("deny", config.deny)
      .add("enabled", config.is_enabled)
      .add("started", config.is_started)
      .add("routes", config.routes)
      .add("jobs", counts(queue.jobs))
      .text();
}

std::string status(const ClusterView& cluster, const std::string& server, const std::string& folder,
                   const std::vector<WaitCount>& waiting) {
  const ClusterTotals totals = totals_of(cluster);
  Json causes = Json::array();
  for (const WaitCount& count : waiting) {
    causes.push_back(Object()
                         .add("queue", count.queue)
                         .add("cause", frontend::name_of(count.cause))
                         .add("text", frontend::describe(count.cause))
                         .add("jobs", count.jobs)
                         .add("is_estimate", count.is_estimate)
                         .json());
  }
  return Object()
      .add("server", server)
      .add("folder", unless_empty(folder))
      .add("server_started", cluster.server_started)
      .add("nodes", cluster.nodes.size())
      .add("nodes_up", totals.nodes_up)
      .add("cores", totals.capacity.cores)
      .add("cores_used", totals.used.cores)
      .add("memory", totals.capacity.memory)
      .add("memory_used", totals.used.memory)
      .add("licences", amounts(cluster.licences))
      .add("licences_used", amounts(cluster.licences_used))
      .add("jobs", counts(totals.jobs))
      .add("refusal", cluster.refusal ? Json(cluster.refusal->message) : Json())
      .add("awaits_review", cluster.restoration.has_value())
      .add("release", cluster.release)
      .add("waiting", causes)
      .text();
}

std::string log(const LogFile& file) {
  return Object()
      .add("id", file.id)
      .add("stream", file.stream)
      .add("path", file.path)
      .add("text", file.text)
      .text();
}

std::string change(const JobId& id, const Error* error) {
  return Object()
      .add("id", to_string(id))
      .add("error", error == nullptr ? Json() : Json(error->message))
      .text();
}

std::string up(const std::optional<NodeRecord>& node, const std::string& folder, bool was_started) {
  return Object()
      .add("folder", folder)
      .add("started", was_started)
      .add("node", node ? Json(node->name) : Json())
      .add("cores", node ? Json(node->capacity.cores) : Json())
      .add("memory", node ? to_json(node->capacity.memory) : Json())
      .text();
}

std::string server(const ServerView& server) {
  return Object()
      .add("name", server.name)
      .add("address", server.address)
      .add("state", to_string(server.state))
      .add("commits_behind", server.commits_behind)
      .add("lag", server.lag)
      .add("percent_copied", server.percent_copied)
      .text();
}

std::string host(const HostKeys& host) {
  return Object()
      .add("kind", std::string_view("host"))
      .add("name", host.name)
      .add("role", host.server_address.empty() ? to_string(host.role) : "server")
      .add("user", host.holder.user.empty() ? std::nullopt : std::optional(host.holder.user))
      .add("runs_jobs", !host.agent_key.empty())
      .add("key", fingerprint(host.door_key))
      .add("issued", host.issued)
      .text();
}

std::string invitation(const Invitation& invitation, const std::optional<std::string>& token) {
  return Object()
      .add("kind", std::string_view("token"))
      .add("name", fingerprint(invitation.key))
      .add("role", invitation.is_for_server ? "server" : to_string(invitation.role))
      .add("runs_jobs", invitation.runs_jobs)
      .add("uses", invitation.uses)
      .add("expires", invitation.expires)
      .add("token", token)
      .text();
}

std::string texts(std::initializer_list<std::pair<const char*, std::string>> fields) {
  Object object;
  for (const auto& [key, value] : fields) {
    object.add(key, value);
  }
  return object.text();
}

std::string down(bool was_running, int64_t jobs_still_running) {
  return Object().add("stopped", was_running).add("jobs_still_running", jobs_still_running).text();
}

}  // namespace drover::frontend::json
