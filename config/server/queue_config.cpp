#include "config/server/queue_config.hpp"

#include "config/server/job_policy_config.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/node/node_record.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kMostJobs = std::numeric_limits<uint32_t>::max();

template <class Field, class Value>
void set_if_given(Field& field, std::optional<Value> given) {
  if (!given) {
    return;
  }
  if constexpr (std::is_same_v<Value, int64_t>) {
    field = static_cast<uint32_t>(*given);
  } else {
    field = std::move(*given);
  }
}

/// Reads a default that must not exceed the queue's limit. One that the queue itself gives is then
/// an error, and one that it inherited is lowered to the limit.
template <class Value, class Default, class Given>
void read_default(TomlReader& table, std::string_view what, Default& defaults,
                  const std::optional<Given>& given, const std::optional<Value>& most) {
  set_if_given(defaults, given);
  if (most && defaults > most && given) {
    table.reject(fmt::format("default_{}", what),
                 fmt::format("is above max_{}; lower it, or raise the limit", what));
  } else if (most && defaults > most) {
    defaults = *most;
  }
}

void read_sizes(TomlReader& table, QueueConfig& queue) {
  set_if_given(queue.min_cores, table.integer("min_cores", 1, limits::kCores));
  set_if_given(queue.max_cores, table.integer("max_cores", 1, limits::kCores));
  set_if_given(queue.min_nodes, table.integer("min_nodes", 1, limits::kCores));
  set_if_given(queue.max_nodes, table.integer("max_nodes", 1, limits::kCores));
  set_if_given(queue.min_memory, table.size("min_memory"));
  set_if_given(queue.max_memory, table.size("max_memory"));
  set_if_given(queue.min_time, table.duration("min_time", 0s));
  set_if_given(queue.max_time, table.duration("max_time", 1s));
  set_if_given(queue.max_array_size, table.integer("max_array_size", 1, kMostJobs));
  set_if_given(queue.max_array_running, table.integer("max_array_running", 1, kMostJobs));
  read_default(table, "cores", queue.default_cores,
               table.integer("default_cores", 1, limits::kCores), queue.max_cores);
  // Either kind of default replaces one of the other kind that the queue has inherited.
  const std::optional<Bytes> per_node = table.size("default_memory");
  const std::optional<Bytes> per_core = table.size("default_memory_per_core");
  if (per_node && per_core) {
    table.reject("default_memory_per_core", "default_memory is set too; keep one of them");
  } else if (per_node || per_core) {
    queue.default_memory.reset();
    queue.default_memory_per_core = per_core;
  }
  read_default(table, "memory", queue.default_memory, per_node, queue.max_memory);
  read_default(table, "time", queue.default_time, table.duration("default_time", 1s),
               queue.max_time);
}

void read_limits_on_jobs(TomlReader& table, QueueConfig& queue) {
  set_if_given(queue.max_jobs, table.integer("max_jobs", 0, kMostJobs));
  set_if_given(queue.max_jobs_per_user, table.integer("max_jobs_per_user", 0, kMostJobs));
  read_limits(table, "user_limits", queue.user_limits);
  table.for_each_table("users", [&](const std::string& user, TomlReader& own) {
    read_limits(own, "limits",
                queue.limits_by_user.emplace_back(UserLimits{user, queue.user_limits}).limits);
  });
  if (const auto most = table.integer("max_running", 0, kMostJobs)) {
    Limit& running = queue.job_policy.limits[LimitedResource::jobs];
    if (running != Limit{}) {
      table.reject("max_running", "says the same as limits.jobs; keep one of them");
    }
    running.soft = running.hard = static_cast<uint64_t>(*most);
  }
}

/// Reads the keys that may also stand in [queues."*"], which gives the defaults for every queue.
void read_common(TomlReader& table, QueueConfig& queue) {
  constexpr double kLargestCap = 1000;
  read_sizes(table, queue);
  if (const auto grace = table.duration("grace", 0s)) {
    queue.grace = *grace;
    queue.sets_grace = true;
  }
  set_if_given(queue.listed_for, table.duration("listed_for", 0s));
  set_if_given(queue.properties,
               table.names("properties", limits::kNodeTraits, validate_constraint));
  set_if_given(queue.is_exclusive, table.flag("exclusive"));
  set_if_given(queue.scavenges, table.flag("scavenge"));
  set_if_given(queue.packs_nodes, table.flag("pack_nodes"));
  set_if_given(queue.warning, table.parsed("warn", parse_warning));
  set_if_given(queue.checkpoint, table.parsed("checkpoint", parse_checkpointing));
  read_choice(table, "overrun", kOverrunNames, queue.overrun);
  set_if_given(queue.overrun_cap, table.number("overrun_cap", 1, kLargestCap));
  set_if_given(queue.rate, table.number("rate", 0, limits::kFactor));
}

QueueConfig read_queue(const std::string& name, TomlReader& table, const QueueConfig& defaults) {
  table.check("", validate_plain_name(name));
  auto routes = table.plain_names("routes", limits::kNodeTraits);
  // A routing queue inherits no defaults, since any that it gave to a job would hide those of the
  // destination queue.
  QueueConfig queue = routes ? QueueConfig{} : defaults;
  queue.name = name;
  queue.routes = std::move(routes);
  queue.job_policy = read_job_policy(Credential::queue, table, {});
  read_common(table, queue);
  read_limits_on_jobs(table, queue);
  queue.allow = read_people(table, "allow");
  set_if_given(queue.deny, read_people(table, "deny"));
  set_if_given(queue.is_enabled, table.flag("enabled"));
  set_if_given(queue.is_started, table.flag("started"));
  set_if_given(queue.is_routed_only, table.flag("routed_only"));
  skip_notes(table);
  if (queue.routes) {
    // A routing queue cannot hold jobs, so it refuses them while it is stopped.
    queue.is_enabled = queue.is_enabled && queue.is_started;
  } else {
    // A limit is the default too, or a job could avoid it by asking for nothing.
    if (!queue.default_memory && !queue.default_memory_per_core) {
      queue.default_memory = queue.max_memory;
    }
    queue.default_time = queue.default_time ? queue.default_time : queue.max_time;
  }
  return queue;
}

}  // namespace

void read_queues(TomlReader& file, Policy& policy) {
  QueueConfig defaults{.name = policy.queues.front().name};
  file.with_table("queues", [&](TomlReader& all) {
    all.with_table(kEveryOther, [&](TomlReader& table) { read_common(table, defaults); });
    all.ignore_other_keys();
  });
  std::vector<QueueConfig> queues;
  file.for_each_table("queues", [&](const std::string& name, TomlReader& table) {
    if (name == kEveryOther) {
      table.ignore_other_keys();
      return;
    }
    queues.push_back(read_queue(name, table, defaults));
    if (queues.size() > limits::kQueues) {
      table.reject("", fmt::format("there may be at most {} queues", limits::kQueues));
    }
  });
  if (queues.empty()) {
    TomlReader nothing = TomlReader::parse("", "").value();
    queues.push_back(read_queue(defaults.name, nothing, defaults));
  }
  const bool is_scheduling = file.flag("scheduling").value_or(true) && !policy.restoration;
  for (QueueConfig& queue : queues) {
    if (!is_scheduling || !queue.is_started) {
      queue.job_policy.limits[LimitedResource::jobs] = {0, 0};
    }
  }
  policy.queues = std::move(queues);
}

}  // namespace drover
