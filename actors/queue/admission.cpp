#include "actors/queue/admission.hpp"

#include <algorithm>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/node/owner_presence.hpp"
#include "core/model/policy/demand.hpp"

namespace drover {
namespace {

void apply_node_rules(const QueueConfig& queue, JobSpec& spec) {
  ResourceRequest& request = spec.resources;
  request.is_exclusive = request.is_exclusive || queue.is_exclusive;
  for (const std::string& property : queue.properties) {
    request.add_property(property);
  }
  if (queue.scavenges && spec.rerunnable && request.nodes() <= 1) {
    request.add_property(kScavenge);
  }
  for (Chunk& chunk : request.chunks) {
    chunk.may_share_node = chunk.may_share_node ||
                           (request.may_pack && queue.packs_nodes && !request.needs_idle_nodes());
  }
  // A queue's bound on memory would mean nothing if its jobs could use more than they ask for.
  if (queue.max_memory && request.memory_rule == MemoryRule::reservation) {
    request.memory_rule = MemoryRule::limit;
  }
}

bool asks_for_memory(const ResourceRequest& request) {
  return request.total(kMemory) || request.memory_rule == MemoryRule::whole_node;
}

void give_default_memory(const QueueConfig& queue, ResourceRequest& request) {
  if (asks_for_memory(request)) {
    return;
  }
  if (queue.default_memory_per_core > Bytes{}) {
    const uint64_t cores = std::max<uint64_t>(request.total(kCores).value_or(1), 1);
    request.set_total(
        kMemory, std::min(queue.default_memory_per_core->count, limits::kAmount / cores) * cores);
  } else if (queue.default_memory > Bytes{}) {
    request.set_per_node(kMemory, queue.default_memory->count);
  }
  if (queue.max_memory && request.totals().memory > *queue.max_memory) {
    request.set_total(kMemory, queue.max_memory->count);
  }
}

/// Checks the rules for desktops and Windows nodes. A queue can add those properties, so this
/// cannot be done before the job has its queue.
Result<> check_kind_of_node(const QueueConfig& queue, const JobSpec& spec) {
  const bool is_for_windows = spec.resources.lists(kWindows);
  if (spec.resources.lists(kScavenge) && (!spec.rerunnable || spec.resources.nodes() > 1)) {
    return fail(
        Fault::conflict,
        "a desktop's owner may send a job away, so it must be one that may run again, on one node");
  }
  if (is_for_windows && !spec.command.shares_no_files) {
    return fail(Fault::conflict, "jobs of queue {} run on Windows; submit with --os windows",
                queue.name);
  }
  if (is_for_windows && spec.command.container) {
    return fail(Fault::unsupported, "a Windows job cannot run in a container");
  }
  if (is_for_windows && (spec.resources.nodes() > 1 || spec.command.is_interactive)) {
    return fail(Fault::unsupported,
                "a Windows job is a batch job on one node; ask for cores with --cores or ppn");
  }
  return {};
}

/// A value that the job does not ask for passes every bound.
template <class Value, class Bound, class Format>
Result<> check_bounds(const QueueConfig& queue, std::optional<Value> asked,
                      const std::optional<Bound>& least, const std::optional<Bound>& most,
                      Format format) {
  if (asked && most && *asked > *most) {
    return fail(Fault::over_limit,
                "the job asks for {} but queue {} allows {}; ask for less or use another queue",
                format(*asked), queue.name, format(*most));
  }
  if (asked && least && *asked < *least) {
    return fail(Fault::over_limit,
                "the job asks for {} but queue {} needs at least {}; use another queue",
                format(*asked), queue.name, format(*least));
  }
  return {};
}

/// The fewest nodes that the job could take. Chunks that may share a node with others add nothing.
uint64_t least_nodes(const ResourceRequest& request) {
  uint64_t nodes = 0;
  for (const Chunk& chunk : request.chunks) {
    nodes += chunk.may_share_node && !request.may_pack ? 0 : chunk.count;
  }
  return std::max<uint64_t>(nodes, 1);
}

/// Searches the destinations of routing queues, depth first, for a queue that accepts a job.
class Router {
 public:
  Router(const Policy& policy, const Caller& caller) : policy_(&policy), caller_(&caller) {}

  /// Returns the job as it arrives in the queue that accepts it, or nothing if none does.
  std::optional<JobSpec> send(JobSpec spec, const QueueConfig& queue) {
    if (!visited_.insert(queue.name).second) {
      return std::nullopt;
    }
    spec.queue = queue.name;
    JobSpec filled = spec;
    queue.routes ? give_defaults(queue, filled) : apply_defaults(queue, policy_->licences, filled);
    if (const Result<> admitted =
            check_access(queue, *caller_).and_then([&] { return check_size(queue, filled); });
        !admitted) {
      refusals_.push_back(admitted.error());
      return std::nullopt;
    }
    if (!queue.routes) {
      return spec;
    }
    for (const std::string& name : *queue.routes) {
      const QueueConfig* next = policy_->queue(name);
      if (auto routed = next == nullptr ? std::nullopt : send(filled, *next)) {
        return routed;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Error why_not(const std::string& first) const {
    if (visited_.size() == 1 && !refusals_.empty()) {
      return refusals_.front();
    }
    std::vector<std::string> causes;
    std::ranges::transform(refusals_, std::back_inserter(causes), [](const Error& one) {
      return std::string(cut(one.message, ';').first);
    });
    return {Fault::no_route, fmt::format("no destination of queue {} takes the job: {}", first,
                                         causes.empty() ? "it has none" : join(causes, "; "))};
  }

 private:
  /// Applies only the defaults that a routing queue sets itself, so that its destinations can
  /// supply the rest.
  static void give_defaults(const QueueConfig& queue, JobSpec& spec) {
    if (!spec.resources.total(kCores) && queue.default_cores > 1) {
      spec.resources.set_per_node(kCores, queue.default_cores);
    }
    if (!asks_for_memory(spec.resources) && queue.default_memory) {
      spec.resources.set_per_node(kMemory, queue.default_memory->count);
    } else if (queue.default_memory_per_core) {
      give_default_memory(queue, spec.resources);
    }
    spec.time_limit = spec.time_limit ? spec.time_limit : queue.default_time;
    apply_node_rules(queue, spec);
  }

  const Policy* policy_;
  const Caller* caller_;
  std::set<std::string> visited_;
  std::vector<Error> refusals_;
};

}  // namespace

void apply_defaults(const QueueConfig& queue, const NamedAmounts& licences, JobSpec& spec) {
  // Dialects write a licence like any other resource, and only the server knows which names are
  // licences.
  const auto move_licences = [&](std::vector<Amount>& amounts, uint64_t times) {
    std::erase_if(amounts, [&](const Amount& amount) {
      const bool is_licence = licences.of(amount.resource) > 0;
      if (is_licence) {
        spec.resources.licences.push_back(
            {amount.resource, std::min(amount.value, limits::kAmount / times) * times});
      }
      return is_licence;
    });
  };
  move_licences(spec.resources.job_wide, 1);
  for (Chunk& chunk : spec.resources.chunks) {
    move_licences(chunk.amounts, chunk.count);
  }
  apply_node_rules(queue, spec);
  if (spec.array && !spec.array->max_running) {
    spec.array->max_running = queue.max_array_running;
  }
  if (!spec.resources.total(kCores)) {
    spec.resources.set_per_node(kCores, queue.default_cores);
  }
  give_default_memory(queue, spec.resources);
  if (!spec.time_limit) {
    spec.time_limit = queue.default_time;
  }
  spec.grace = spec.grace.value_or(queue.sets_grace ? queue.grace
                                                    : spec.default_grace.value_or(queue.grace));
  if (spec.retry_rules) {
    spec.retry_rules->most_memory = queue.max_memory;
  }
  if (!spec.checkpoint && spec.rerunnable) {
    spec.checkpoint = queue.checkpoint;
  }
  if (!spec.warning && queue.warning && spec.time_limit) {
    spec.warning = {queue.warning->signal, std::min(queue.warning->lead, *spec.time_limit / 2)};
  }
}

Result<> settle_overrun(const QueueConfig& queue, JobSpec& spec) {
  const bool has_asked = spec.overrun.value_or(Overrun::kill) != Overrun::kill;
  if (!spec.time_limit && (has_asked || spec.warning)) {
    return fail(Fault::conflict, "a warning or an overrun needs a time limit; give the job one");
  }
  if (spec.warning && spec.warning->lead >= spec.time_limit) {
    return fail(Fault::conflict,
                "a warning {} before the limit would come before the job starts; shorten it",
                format_duration(spec.warning->lead));
  }
  spec.overrun = spec.overrun.value_or(queue.overrun);
  if (!spec.time_limit || spec.overrun == Overrun::kill ||
      (spec.overrun == Overrun::requeue && !spec.rerunnable)) {
    spec.overrun.reset();
    spec.longest_time.reset();
    return {};
  }
  spec.longest_time = queue.longest_time(*spec.time_limit);
  if (has_asked && spec.longest_time <= spec.time_limit) {
    return fail(
        Fault::over_limit,
        "queue {} lets this job run no longer than {}, so it cannot overrun; use another queue",
        queue.name, format_duration(*spec.time_limit));
  }
  return {};
}

namespace {

Result<> check_least_row(const QueueConfig& queue, const JobSpec& spec) {
  if (!spec.varies_by_row()) {
    return {};
  }
  const JobSpec least{
      .resources = spec.sweep->least.applied_to(spec.resources),
      .time_limit = spec.sweep->least.time_limit ? spec.sweep->least.time_limit : spec.time_limit,
      .rerunnable = spec.rerunnable,
      .command = spec.command};
  return check_size(queue, least);
}

}  // namespace

Result<> check_size(const QueueConfig& queue, const JobSpec& spec) {
  const auto count_of = [](const char* noun) {
    return [noun](uint64_t count) { return counted(count, noun); };
  };
  const ResourceRequest& request = spec.resources;
  const std::optional<uint64_t> memory = request.total(kMemory);
  DROVER_CHECK(check_kind_of_node(queue, spec));
  DROVER_CHECK(check_least_row(queue, spec));
  if (spec.retry_rules && spec.retry_rules->memory_factor && memory.value_or(0) == 0) {
    return fail(Fault::conflict,
                "memory can grow only from an amount to start with; give --mem too");
  }
  DROVER_CHECK(check_bounds(queue, request.total(kCores), queue.min_cores, queue.max_cores,
                            count_of("core")));
  DROVER_CHECK(check_bounds(queue, memory ? std::optional(Bytes{*memory}) : std::nullopt,
                            queue.min_memory, queue.max_memory,
                            [](Bytes size) { return format_size(size) + " of memory"; }));
  DROVER_CHECK(check_bounds(queue, spec.time_limit, queue.min_time, queue.max_time,
                            [](Duration limit) { return format_duration(limit) + " of time"; }));
  DROVER_CHECK(check_bounds(queue, std::optional(least_nodes(request)), queue.min_nodes,
                            queue.max_nodes, count_of("node")));
  if (!spec.array) {
    return {};
  }
  DROVER_CHECK(check_bounds(queue, std::optional(spec.size()), {}, queue.max_array_size,
                            count_of("array member")));
  return check_bounds(queue, spec.array->max_running, {}, queue.max_array_running,
                      count_of("running member"));
}

Result<> check_has_cost(const Policy& policy, const JobSpec& spec) {
  if (!spec.time_limit && policy.has_budget(spec.account) &&
      policy.prices_in(spec.queue).cost_of(1, mebibytes(1024), kWholeGpu, kNoTimeLimit) > Cost{}) {
    return fail(Fault::invalid, "account {} has a budget, so its jobs need a time limit; give one",
                spec.account);
  }
  return {};
}

Result<> check_access(const QueueConfig& queue, const Caller& caller) {
  if (!queue.is_enabled) {
    return fail(Fault::queue_closed, "queue {} accepts no jobs at present; use another",
                queue.name);
  }
  if (is_among(caller, queue.deny) || (queue.allow && !is_among(caller, *queue.allow))) {
    return fail(Fault::queue_denied, "queue {} is not open to {}; 'drover queues' shows which are",
                queue.name, caller.user);
  }
  return {};
}

Result<> route(const Policy& policy, const Caller& caller, JobSpec& spec) {
  const QueueConfig& first = *policy.queue(spec.queue);
  if (first.is_routed_only) {
    return fail(Fault::queue_denied,
                "queue {} takes jobs only from a routing queue; name that, or no queue",
                first.name);
  }
  if (!first.routes) {
    return {};
  }
  Router router(policy, caller);
  std::optional<JobSpec> routed = router.send(spec, first);
  if (!routed) {
    return tl::unexpected(router.why_not(first.name));
  }
  spec = std::move(*routed);
  return {};
}

}  // namespace drover
