#include "dialects/pbs/site/table.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace drover::frontend::pbs {
namespace {

using enum ValueForm;

/// Both queues and the server have these attributes. Those of the server apply to every queue.
constexpr auto kForQueuesAndServer = std::to_array<AttributeRule>({
    {"resources_max.mem", size, "max_memory"},
    {"resources_max.ncpus", number, "max_cores"},
    {"resources_max.procs", number, "max_cores"},
    {"resources_max.procct", number, "max_cores"},
    {"resources_max.nodect", number, "max_nodes"},
    {"resources_max.nodes", node_count, "max_nodes"},
    {"resources_max.walltime", clock, "max_time"},
    {"resources_min.mem", size, "min_memory"},
    {"resources_min.ncpus", number, "min_cores"},
    {"resources_min.procs", number, "min_cores"},
    {"resources_min.procct", number, "min_cores"},
    {"resources_min.nodect", number, "min_nodes"},
    {"resources_min.nodes", node_count, "min_nodes"},
    {"resources_min.walltime", clock, "min_time"},
    {"resources_default.mem", size, "default_memory"},
    {"resources_default.ncpus", number, "default_cores"},
    {"resources_default.procs", number, "default_cores"},
    {"resources_default.nodes", node_shape, "default_cores"},
    {"resources_default.neednodes", list, "properties"},
    {"resources_default.walltime", clock, "default_time"},
    {"keep_completed", seconds, "listed_for"},
    {"kill_delay", seconds, "grace"},
    {"resources_default.nodect", no_effect, "a job has one node unless it asks for more"},
});

constexpr std::string_view kRoutesAtOnce = "a job is routed, or refused, as it is submitted";

constexpr auto kForQueues = std::to_array<AttributeRule>({
    {"queue_type", queue_type, "routes"},
    {"Priority", number, "priority"},
    {"max_queuable", number, "max_jobs"},
    {"max_user_queuable", number, "max_jobs_per_user"},
    {"max_running", number, "max_running"},
    {"max_user_run", number, "user_limits.jobs"},
    {"from_route_only", flag, "routed_only"},
    {"route_destinations", list, "routes"},
    {"acl_logic_or", access, ""},
    {"acl_user_enable", access, ""},
    {"acl_users", access, ""},
    {"acl_group_enable", access, ""},
    {"acl_groups", access, ""},
    {"acl_group_sloppy", no_effect, "all of a user's groups always count"},
    {"resources_available.mem", size, "limits.memory"},
    {"resources_available.ncpus", number, "limits.cores"},
    {"resources_available.procs", number, "limits.cores"},
    {"resources_available.procct", number, "limits.cores"},
    {"route_held_jobs", no_effect, kRoutesAtOnce},
    {"route_waiting_jobs", no_effect, kRoutesAtOnce},
    {"route_retry_time", no_effect, kRoutesAtOnce},
    {"route_lifetime", no_effect, kRoutesAtOnce},
    {"enabled", flag, "enabled"},
    {"started", flag, "started"},
});

constexpr std::string_view kNoPolling = "nothing is polled, and no call waits for a node";
constexpr std::string_view kOneLog = "the server has one log, server.log";

constexpr auto kForServer = std::to_array<AttributeRule>({
    {"scheduling", flag, "scheduling"},
    {"acl_host_enable", flag, "hosts.restricted"},
    {"acl_hosts", list, "hosts.allow"},
    {"submit_hosts", list, "hosts.submit"},
    {"allow_node_submit", flag, "hosts.nodes_submit"},
    {"managers", people, "managers"},
    {"operators", people, "operators"},
    {"default_queue", text, "default_queue"},
    {"mail_from", text, "mail.from"},
    {"mail_domain", text, "mail.domain"},
    {"query_other_jobs", opposite_flag, "private_jobs"},
    {"next_job_number", number, "next_job_number"},
    {"max_job_array_size", number, "queues.*.max_array_size"},
    {"max_slot_limit", number, "queues.*.max_array_running"},
    {"max_user_queuable", number, "users.*.limits.queued"},
    {"max_user_run", number, "users.*.limits.jobs"},
    {"max_group_run", number, "groups.*.limits.jobs"},
    {"auto_node_np", no_effect, "a node always offers all its cores, up to its np if it has one"},
    {"down_on_error", no_effect, "a node whose health_check fails always gets no work"},
    {"node_pack", no_effect, "placement, under [planner], decides that"},
    {"nppcu", no_effect, "it is for Cray systems"},
    {"moab_array_compatible", no_effect,
     "members beyond an array's limit always start as others end"},
    {"note_append_on_error", no_effect, "a node's note never replaces an operator's"},
    {"job_force_cancel_time", no_effect,
     "a job on a silent node is given up when the lease is over"},
    {"log_events", no_effect, kOneLog},
    {"log_level", no_effect, kOneLog},
    {"log_file_max_size", no_effect, kOneLog},
    {"log_file_roll_depth", no_effect, kOneLog},
    {"log_keep_days", no_effect, kOneLog},
    {"scheduler_iteration", no_effect, kNoPolling},
    {"node_check_rate", no_effect, kNoPolling},
    {"node_ping_rate", no_effect, kNoPolling},
    {"tcp_timeout", no_effect, kNoPolling},
    {"job_stat_rate", no_effect, kNoPolling},
    {"poll_jobs", no_effect, kNoPolling},
    {"mom_job_sync", no_effect, kNoPolling},
    {"timeout_for_job_delete", no_effect, kNoPolling},
    {"timeout_for_job_requeue", no_effect, kNoPolling},
});

constexpr auto kForNodes = std::to_array<AttributeRule>({
    {"np", number, "cores"},
    {"properties", list, "properties"},
    {"gpus", number, "gpus"},
});

std::vector<AttributeRule> with_shared_rules(std::span<const AttributeRule> own, size_t last_ones) {
  std::vector<AttributeRule> rules(own.begin(), own.end());
  rules.insert(rules.end() - static_cast<ptrdiff_t>(last_ones), kForQueuesAndServer.begin(),
               kForQueuesAndServer.end());
  return rules;
}

}  // namespace

std::span<const AttributeRule> rules_for(Object object) {
  static const std::vector<AttributeRule> kQueue = with_shared_rules(kForQueues, 2);
  static const std::vector<AttributeRule> kServer = with_shared_rules(kForServer, 0);
  if (object == Object::node) {
    return kForNodes;
  }
  return object == Object::queue ? kQueue : kServer;
}

bool is_for_every_queue(const AttributeRule& rule) {
  return std::ranges::count(kForQueuesAndServer, rule.name, &AttributeRule::name) > 0;
}

}  // namespace drover::frontend::pbs
