#include "config/server/queue_config.hpp"

#include "config/server/treatment_config.hpp"
#include "core/base/limits.hpp"
#include "core/model/cluster.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using os::Settings;

constexpr int64_t kMostJobs = std::numeric_limits<uint32_t>::max();

template <class Field, class Value>
void take(Field& field, std::optional<Value> given) {
  if (!given) {
    return;
  }
  if constexpr (std::is_same_v<Value, int64_t>) {
    field = static_cast<uint32_t>(*given);
  } else {
    field = std::move(*given);
  }
}

/// A default that the queue has only inherited gives way to its own limit.
template <class Value, class Default, class Given>
void read_default(Settings& table, std::string_view what, Default& usual,
                  const std::optional<Given>& given, const std::optional<Value>& most) {
  take(usual, given);
  if (most && usual > most && given) {
    table.reject(fmt::format("default_{}", what),
                 fmt::format("is above max_{}; lower it, or raise the limit", what));
  } else if (most && usual > most) {
    usual = *most;
  }
}

void read_sizes(Settings& table, QueueConfig& queue) {
  take(queue.min_cores, table.integer("min_cores", 1, limits::kCores));
  take(queue.max_cores, table.integer("max_cores", 1, limits::kCores));
  take(queue.min_nodes, table.integer("min_nodes", 1, limits::kCores));
  take(queue.max_nodes, table.integer("max_nodes", 1, limits::kCores));
  take(queue.min_memory, table.size("min_memory"));
  take(queue.max_memory, table.size("max_memory"));
  take(queue.min_time, table.duration("min_time", 0s));
  take(queue.max_time, table.duration("max_time", 1s));
  take(queue.max_array_size, table.integer("max_array_size", 1, kMostJobs));
  take(queue.max_array_running, table.integer("max_array_running", 1, kMostJobs));
  read_default(table, "cores", queue.default_cores,
               table.integer("default_cores", 1, limits::kCores), queue.max_cores);
  read_default(table, "memory", queue.default_memory, table.size("default_memory"),
               queue.max_memory);
  read_default(table, "time", queue.default_time, table.duration("default_time", 1s),
               queue.max_time);
}

void read_limits_on_jobs(Settings& table, QueueConfig& queue) {
  take(queue.max_jobs, table.integer("max_jobs", 0, kMostJobs));
  take(queue.max_jobs_per_user, table.integer("max_jobs_per_user", 0, kMostJobs));
  read_limits(table, "user_limits", queue.user_limits);
  table.for_each_table("users", [&](const std::string& user, Settings& own) {
    read_limits(own, "limits",
                queue.limits_by_user.emplace_back(UserLimits{user, queue.user_limits}).limits);
  });
  if (const auto most = table.integer("max_running", 0, kMostJobs)) {
    Limit& running = queue.treatment.limits[LimitedResource::jobs];
    if (running != Limit{}) {
      table.reject("max_running", "says the same as limits.jobs; keep one of them");
    }
    running.soft = running.hard = static_cast<uint64_t>(*most);
  }
}

/// The keys that the section for every queue may have too.
void read_common(Settings& table, QueueConfig& queue) {
  constexpr double kLargestCap = 1000;
  read_sizes(table, queue);
  take(queue.grace, table.duration("grace", 0s));
  take(queue.listed_for, table.duration("listed_for", 0s));
  take(queue.properties, read_names(table, "properties"));
  take(queue.is_exclusive, table.flag("exclusive"));
  take(queue.scavenges, table.flag("scavenge"));
  take(queue.packs_nodes, table.flag("pack_nodes"));
  take(queue.warning, table.parsed("warn", parse_warning));
  take(queue.checkpoint, table.parsed("checkpoint", parse_checkpointing));
  read_choice(table, "overrun", kOverrunNames, queue.overrun);
  take(queue.overrun_cap, table.number("overrun_cap", 1, kLargestCap));
}

QueueConfig read_queue(const std::string& name, Settings& table, const QueueConfig& usual) {
  if (const Result<> named = validate_plain_name(name); !named) {
    table.reject("", named.error().message);
  }
  auto routes = read_names(table, "routes");
  // What a routing queue filled in would hide its destinations' own defaults.
  QueueConfig queue = routes ? QueueConfig{} : usual;
  queue.name = name;
  queue.routes = std::move(routes);
  queue.treatment = read_treatment(Credential::queue, table, {});
  read_common(table, queue);
  read_limits_on_jobs(table, queue);
  queue.allow = read_people(table, "allow");
  take(queue.deny, read_people(table, "deny"));
  take(queue.is_enabled, table.flag("enabled"));
  take(queue.is_started, table.flag("started"));
  take(queue.is_routed_only, table.flag("routed_only"));
  skip_notes(table);
  if (queue.routes) {
    queue.is_enabled = queue.is_enabled && queue.is_started;  // It cannot hold jobs meanwhile.
  } else {
    // Or a job could pass a limit by not asking.
    queue.default_memory = queue.default_memory ? queue.default_memory : queue.max_memory;
    queue.default_time = queue.default_time ? queue.default_time : queue.max_time;
  }
  return queue;
}

}  // namespace

void read_queues(Settings& file, Policy& policy) {
  QueueConfig usual{.name = policy.queues.front().name};
  file.with_table("queues", [&](Settings& all) {
    all.with_table(kEveryOther, [&](Settings& table) { read_common(table, usual); });
    all.ignore_other_keys();
  });
  std::vector<QueueConfig> queues;
  file.for_each_table("queues", [&](const std::string& name, Settings& table) {
    if (name == kEveryOther) {
      table.ignore_other_keys();
      return;
    }
    queues.push_back(read_queue(name, table, usual));
    if (queues.size() > limits::kQueues) {
      table.reject("", fmt::format("there may be at most {} queues", limits::kQueues));
    }
  });
  if (queues.empty()) {
    Settings nothing = Settings::parse("", "").value();
    queues.push_back(read_queue(usual.name, nothing, usual));
  }
  const bool is_scheduling = file.flag("scheduling").value_or(true) && !policy.restoration;
  for (QueueConfig& queue : queues) {
    if (!is_scheduling || !queue.is_started) {
      queue.treatment.limits[LimitedResource::jobs] = {0, 0};
    }
  }
  policy.queues = std::move(queues);
}

}  // namespace drover
