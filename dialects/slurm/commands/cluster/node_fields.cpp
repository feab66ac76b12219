#include "dialects/slurm/commands/cluster/node_fields.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"
#include "dialects/slurm/commands/listing/formats.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using G = const NodeGroup&;
using N = const NodeView&;

std::pair<std::string, std::string> node_state_names(const NodeView& node) {
  const NodeRecord& record = node.record;
  if (record.reboot.phase > RebootPhase::wanted) {
    return {"boot^", "reboot^"};
  }
  if (record.is_powered_down()) {
    constexpr std::array kMarks = {"", "%", "%", "~", "#"};
    const std::string mark = kMarks.at(value_of(record.power.phase));
    return record.drained_for ? std::pair("drain" + mark, "drained" + mark)
                              : std::pair("idle" + mark, "idle" + mark);
  }
  switch (record.state) {
    case NodeState::down:
    case NodeState::suspect:
      return {"down*", "down*"};
    case NodeState::occupied:
      if (!record.drained_for) {
        return {"resv", "reserved"};
      }
      break;
    case NodeState::up:
    case NodeState::drained:
      break;
    case NodeState::kCount:
      DROVER_UNREACHABLE();
  }
  if (record.drained_for) {
    return node.jobs > 0 ? std::pair("drng", "draining") : std::pair("drain", "drained");
  }
  if (node.used.cores == 0) {
    return {"idle", "idle"};
  }
  return node.used.cores < record.capacity.cores ? std::pair("mix", "mixed")
                                                 : std::pair("alloc", "allocated");
}

/// Counts the group's cores or nodes, as "allocated/idle/other/total".
std::string sums(G group, bool of_cores) {
  uint64_t used = 0;
  uint64_t idle = 0;
  uint64_t total = 0;
  for (const NodeView* node : group.nodes) {
    const uint64_t size = of_cores ? node->record.capacity.cores : 1;
    const uint64_t taken = std::min<uint64_t>(node->used.cores, size);
    used += taken;
    idle += node->record.state == NodeState::up ? size - taken : 0;
    total += size;
  }
  return fmt::format("{}/{}/{}/{}", used, idle, total - used - idle, total);
}

std::string group_node_list(G group) {
  std::vector<std::string> names;
  std::ranges::transform(group.nodes, std::back_inserter(names),
                         [](const NodeView* node) { return node->record.name; });
  return compress_hosts(names);
}

/// For a value that all of a row's nodes have in common.
template <std::string (*kValue)(N)>
std::string shared(G group) {
  return group.nodes.empty() ? "n/a" : kValue(*group.nodes.front());
}

/// Shows the least of the nodes' sizes, with a plus sign if some have more.
template <uint64_t (*kSize)(N)>
std::string least(G group) {
  if (group.nodes.empty()) {
    return "0";
  }
  const auto [smallest, largest] =
      std::ranges::minmax(group.nodes, {}, [](const NodeView* node) { return kSize(*node); });
  return fmt::format("{}{}", kSize(*smallest), kSize(*largest) > kSize(*smallest) ? "+" : "");
}

uint64_t in_megabytes(Bytes size) { return size.count / mebibytes(1).count; }
uint64_t node_cores(N node) { return node.record.capacity.cores; }
uint64_t node_memory(N node) { return in_megabytes(node.record.capacity.memory); }
uint64_t node_disk(N node) { return in_megabytes(node.record.facts.disk); }

/// A node that offers only some of its cores may not have the same number on each socket.
uint64_t node_sockets(N node) {
  const uint32_t sockets = node.record.facts.sockets;
  return sockets > 0 && node_cores(node) % sockets == 0 ? sockets : 1;
}
uint64_t cores_per_socket(N node) { return node_cores(node) / node_sockets(node); }

std::string node_name(N node) { return node.record.name; }
std::string brief_node_state(N node) { return node_state_names(node).first; }
std::string long_node_state(N node) { return node_state_names(node).second; }
std::string complete_state(N node) { return lowercase(join(state_flags(node), "+")); }
std::string used_memory(N node) { return std::to_string(in_megabytes(node.used.memory)); }
std::string features(N node) { return text_or(join(node.record.facts.properties, ",")); }
std::string gres(N node) { return text_or(format_gres(node.record.capacity.others)); }
std::string remark(N node) { return text_or(node.record.remark); }
std::string release(N node) { return text_or(node.record.facts.release, "N/A"); }

/// Names each of the node's resources, even if none of it is in use.
std::string gres_used(N node) {
  std::vector<std::string> items;
  const std::string offered = format_gres(node.record.capacity.others);

  for (const std::string_view item : split(offered, ',')) {
    const std::string kind(item.substr(0, item.rfind(':') + 1));
    const std::string name = kind.starts_with("gpu:") ? "gpus" + kind.substr(3) : kind;
    if (!item.empty()) {
      items.push_back(kind + std::to_string(node.used.others.of(name.substr(0, name.size() - 1))));
    }
  }
  return text_or(join(items, ","));
}

std::string unavailable_for(N node) {
  const NodeRecord& record = node.record;
  if (record.drained_for && !record.drained_by.empty()) {
    // The server puts "drained by USER:" before an operator's own words.
    return text_or(trim(cut(*record.drained_for, ':').second.value_or(*record.drained_for)));
  }
  return text_or(record.drained_for.value_or(record.note),
                 is_responding(node) ? "none" : "Not responding");
}

std::string drainer(N node) { return text_or(node.record.drained_by, "Unknown"); }
std::string drainer_with_number(N node) {
  const std::string& user = node.record.drained_by;
  return user.empty() ? "Unknown" : fmt::format("{}({})", user, user_number(user));
}
std::string drained_at(N node) {
  const NodeRecord& record = node.record;
  const bool is_out = !is_responding(node) && !record.drained_at;
  return time_or(is_out ? record.since : record.drained_at, "Unknown");
}

std::string availability(G group) {
  constexpr std::array kNames = {"inactive", "drain", "down", "up"};
  const QueueConfig& queue = group.queue->config;
  return kNames.at((queue.is_enabled ? 2 : 0) + (queue.is_started ? 1 : 0));
}

std::string job_size(G group) {
  const QueueConfig& queue = group.queue->config;
  if (queue.max_nodes == queue.min_nodes.value_or(1)) {
    return std::to_string(*queue.max_nodes);
  }
  return fmt::format("{}-{}", queue.min_nodes.value_or(1),
                     queue.max_nodes ? std::to_string(*queue.max_nodes) : "infinite");
}

std::string allowed_groups(G group) {
  const std::optional<People>& people = group.queue->config.allow;
  return people ? text_or(replace_all(join(*people, ","), "@", "")) : "all";
}

std::string preempt_mode(G group) {
  const bool suspends = group.queue->config.job_policy.when_preempted == Preemption::suspend;
  const char* mode = suspends ? "SUSPEND" : "REQUEUE";
  const bool is_preempted = std::ranges::any_of(group.cluster->queues, [&](const QueueView& other) {
    return std::ranges::count(other.config.job_policy.preempts, group.queue->config.name) > 0;
  });
  return is_preempted ? mode : "OFF";
}

using NodeField = Field<NodeGroup>;

constexpr auto kNodeFields = std::to_array<NodeField>({
    {'P', "partition", "PARTITION",
     [](G g) { return g.queue->config.name + (g.queue->is_default ? "*" : ""); }, Ordering::text,
     Overflow::keep_star},
    {'R', "partitionname", "PARTITION", [](G g) { return g.queue->config.name; }, Ordering::text},
    {0, "#p", "", [](G g) { return std::to_string(g.queue - g.cluster->queues.data()); }},
    {'a', "available", "AVAIL", availability},
    {'l', "time", "TIMELIMIT", [](G g) { return span_or(g.queue->config.max_time, "infinite"); },
     Ordering::spans},
    {'L', "defaulttime", "DEFAULTTIME",
     [](G g) { return span_or(g.queue->config.default_time, "n/a"); }, Ordering::spans},
    {'s', "size", "JOB_SIZE", job_size},
    {'h', "oversubscribe", "OVERSUBSCRIBE",
     [](G g) -> std::string { return g.queue->config.is_exclusive ? "EXCLUSIVE" : "NO"; }},
    {'g', "groups", "GROUPS", allowed_groups},
    {'M', "preemptmode", "PREEMPT_MODE", preempt_mode},
    {'I', "priorityjobfactor", "PRIO_JOB_FACTOR",
     [](G g) { return std::to_string(g.queue->config.job_policy.priority); }},
    {'D', "nodes", "NODES", [](G g) { return std::to_string(g.nodes.size()); }},
    {'N', "nodelist", "NODELIST", group_node_list},
    {'n', "nodehost", "HOSTNAMES", shared<node_name>},
    {'o', "nodeaddr", "NODE_ADDR", shared<node_name>},
    {'t', "statecompact", "STATE", shared<brief_node_state>, Ordering::node_states},
    {'T', "statelong", "STATE", shared<long_node_state>, Ordering::node_states},
    {0, "statecomplete", "STATECOMPLETE", shared<complete_state>},
    {'c', "cpus", "CPUS", least<node_cores>},
    {'X', "sockets", "SOCKETS", least<node_sockets>},
    {'Y', "cores", "CORES", least<cores_per_socket>},
    {'z', "socketcorethread", "S:C:T",
     [](G g) {
       return fmt::format("{}:{}:1", least<node_sockets>(g), least<cores_per_socket>(g));
     }},
    {'m', "memory", "MEMORY", least<node_memory>},
    {0, "allocmem", "ALLOCMEM", shared<used_memory>},
    {'d', "disk", "TMP_DISK", least<node_disk>},
    {'C', "cpusstate", "CPUS(A/I/O/T)", [](G g) { return sums(g, true); }},
    {'F', "nodeaiot", "NODES(A/I/O/T)", [](G g) { return sums(g, false); }},
    {'A', "nodeai", "NODES(A/I)",
     [](G g) {
       const std::string all = sums(g, false);
       return all.substr(0, all.find('/', all.find('/') + 1));
     }},
    {'f', "features", "AVAIL_FEATURES", shared<features>},
    {'b', "features_act", "ACTIVE_FEATURES", shared<features>},
    {'G', "gres", "GRES", shared<gres>},
    {0, "gresused", "GRES_USED", shared<gres_used>},
    {0, "comment", "COMMENT", shared<remark>},
    {'E', "reason", "REASON", shared<unavailable_for>},
    {'u', "user", "USER", shared<drainer>},
    {'U', "userlong", "USER", shared<drainer_with_number>},
    {'H', "timestamp", "TIMESTAMP", shared<drained_at>},
    {'v', "version", "VERSION", shared<release>},

    NodeField::unused('S', "allocnodes", "ALLOCNODES", "all"),
    NodeField::unused('V', "cluster", "CLUSTER", "N/A"),
    NodeField::unused('O', "cpusload", "CPU_LOAD", "N/A"),
    NodeField::unused(0, "extra", "EXTRA", "(null)"),
    NodeField::unused('e', "freemem", "FREE_MEM", "N/A"),
    NodeField::unused('B', "maxcpuspernode", "MAX_CPUS_PER_NODE", "UNLIMITED"),
    NodeField::unused(0, "port", "PORT", "0"),

    NodeField::unused('p', "prioritytier", "PRIO_TIER", "1"),
    NodeField::unused('r', "root", "ROOT", "no"),
    NodeField::unused('Z', "threads", "THREADS", "1"),
    NodeField::unused('w', "weight", "WEIGHT", "1"),
});

}  // namespace

Result<ClusterView> fetch_cluster(Client& client) {
  DROVER_TRY(ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  std::ranges::sort(cluster.nodes, [](N one, N other) {
    return ::strverscmp(one.record.name.c_str(), other.record.name.c_str()) < 0;
  });
  return cluster;
}

bool is_in_queue(const NodeView& node, const QueueView& queue) {
  return !queue.config.routes && has_properties(node.record, queue.config.properties);
}

bool is_responding(const NodeView& node) {
  return node.record.is_powered_down() ||
         (node.record.state != NodeState::down && node.record.state != NodeState::suspect);
}

std::vector<std::string> state_flags(const NodeView& node) {
  const NodeRecord& record = node.record;
  const char* when_busy = node.used.cores < record.capacity.cores ? "MIXED" : "ALLOCATED";
  const char* when_up = node.used.cores == 0 ? "IDLE" : when_busy;
  std::vector<std::string> flags = {is_responding(node) ? when_up : "DOWN"};
  for (const auto& [is_set, flag] : {std::pair(record.drained_for.has_value(), "DRAIN"),
                                     {record.state == NodeState::occupied, "RESERVED"},
                                     {record.power.phase == PowerPhase::asleep, "POWERED_DOWN"},
                                     {record.power.phase == PowerPhase::waking, "POWERING_UP"},
                                     {!is_responding(node), "NOT_RESPONDING"}}) {
    if (is_set) {
      flags.emplace_back(flag);
    }
  }
  return flags;
}

std::span<const Field<NodeGroup>> node_fields() { return kNodeFields; }

bool is_aggregate(const Field<NodeGroup>& field, bool is_exact) {
  return is_one_of(field.name, "nodes nodelist cpusstate nodeaiot nodeai") ||
         (!is_exact && is_one_of(field.name, "cpus sockets cores socketcorethread memory disk"));
}

std::string field(const NodeGroup& group, std::string_view name) {
  const NodeField* found = find_field(node_fields(), name);
  DROVER_ASSERT(found != nullptr);
  return found->of(group);
}

}  // namespace drover::frontend::slurm
