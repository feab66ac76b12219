// The checks that use the server's view of the cluster.

#include <functional>

#include "cli/doctor/checks.hpp"
#include "core/base/text.hpp"

namespace drover::frontend::doctor {
namespace {

/// Drover does not need the hosts' clocks to agree, but people compare the times in their logs.
constexpr Duration kNoticeableSkew = std::chrono::seconds(5);

std::string skew_of(Duration ahead) {
  return format_duration(std::chrono::abs(ahead)) + (ahead > Duration(0) ? " ahead" : " behind");
}

/// Lists the first few nodes for which `remark` returns something, each with its remark.
std::string remarks_on(const ClusterView& cluster,
                       const std::function<std::optional<std::string>(const NodeRecord&)>& remark) {
  constexpr size_t kNamed = 8;
  std::vector<std::string> remarks;
  size_t count = 0;
  for (const NodeView& node : cluster.nodes) {
    if (const auto text = remark(node.record); text && ++count <= kNamed) {
      remarks.push_back(text->empty() ? node.record.name
                                      : fmt::format("{} ({})", node.record.name, *text));
    }
  }
  return join(remarks, ", ") + (count > kNamed ? fmt::format(" and {} more", count - kNamed) : "");
}

std::optional<std::string> only_if(bool is_so, std::string text) {
  return is_so ? std::optional(std::move(text)) : std::nullopt;
}

void check_nodes(const ClusterView& cluster, Findings& findings) {
  const auto in_state = [&](NodeState state) {
    return remarks_on(cluster, [&](const NodeRecord& node) {
      return only_if(node.state == state && !node.is_powered_down(), node.note);
    });
  };
  if (const std::string nodes = in_state(NodeState::down); !nodes.empty()) {
    findings.problem("nodes", "not connected: " + nodes,
                     "Run 'drover doctor' there. 'drover remove' takes one off the list");
  }
  if (const std::string nodes = in_state(NodeState::suspect); !nodes.empty()) {
    findings.problem("nodes", "suspect: " + nodes,
                     "Mend the cause; a node then recovers by itself");
  }
  if (const std::string nodes = in_state(NodeState::drained); !nodes.empty()) {
    findings.warning("nodes", "drained: " + nodes, "'drover resume' puts a node back in service");
  }
  const auto warn_of = [&](const std::string& what, const std::string& remedy, auto remark) {
    if (const std::string nodes = remarks_on(cluster, remark); !nodes.empty()) {
      findings.warning("nodes", what + ": " + nodes, remedy);
    }
  };
  warn_of("host.toml has changed since the agent read it", "Run 'drover reload --host' there",
          [](const NodeRecord& node) {
            return only_if(node.facts.has_stale_settings && node.state != NodeState::down, "");
          });
  warn_of("their pools have failed to start or stop them",
          "See the server's log. They are tried again by themselves", [](const NodeRecord& node) {
            return only_if(node.is_powered_down() && node.power.failures > 0, node.power.failure);
          });
  warn_of("jobs can open each other's GPUs",
          "Run the agent as root with cgroups, or list gpu_devices in host.toml",
          [&](const NodeRecord& node) {
            return only_if(node.state != NodeState::down && node.facts.enforcement.has_cgroups &&
                               node.capacity.others.of(kGpus) > 0 &&
                               !node.facts.enforcement.fences_gpus,
                           "");
          });
  if (cluster.nodes.empty()) {
    findings.warning("nodes", "there are none", "'drover token' lets one join");
  }
  findings.otherwise("nodes", counted(cluster.nodes.size(), "node") + " up");
}

void check_cgroups(const ClusterView& cluster, Findings& findings) {
  const std::string nodes = remarks_on(cluster, [](const NodeRecord& node) {
    const Enforcement& enforcement = node.facts.enforcement;
    return only_if(node.state != NodeState::down && !enforcement.has_memory_limit,
                   enforcement.has_cgroups ? "no memory controller" : "no cgroup");
  });
  nodes.empty()
      ? findings.ok("cgroups", "the kernel enforces memory limits on every connected node")
      : findings.warning("cgroups", "memory is only sampled on " + nodes,
                         "Run the agent as root, with the memory controller of cgroup v1, or of v2 "
                         "on Linux 5.14 or later");
}

void check_clocks(const ClusterView& cluster, Time asked, Time answered, Findings& findings) {
  constexpr std::string_view kRemedy = "Run an NTP client, such as chrony, on every host";
  const Duration ahead = std::clamp(cluster.now, asked, std::max(asked, answered)) - cluster.now;
  if (std::chrono::abs(ahead) >= kNoticeableSkew) {
    findings.warning("clocks", "this host's is " + skew_of(ahead), std::string(kRemedy));
  }
  const std::string nodes = remarks_on(cluster, [](const NodeRecord& node) {
    return only_if(std::chrono::abs(node.facts.clock_ahead) >= kNoticeableSkew,
                   skew_of(node.facts.clock_ahead));
  });
  if (!nodes.empty()) {
    findings.warning("clocks", "off when they last connected: " + nodes, std::string(kRemedy));
  }
  findings.otherwise("clocks", "within " + format_duration(kNoticeableSkew) + " of the server's");
}

void check_versions(const ClusterView& cluster, Findings& findings) {
  constexpr std::string_view kRemedy = "Install one release everywhere, and restart the daemons";
  if (cluster.release != DROVER_VERSION) {
    findings.warning("versions",
                     "this host has " DROVER_VERSION ", and the server " + cluster.release,
                     std::string(kRemedy));
  }
  const std::string nodes = remarks_on(cluster, [&](const NodeRecord& node) {
    return only_if(node.state != NodeState::down && node.facts.release != cluster.release,
                   node.facts.release);
  });
  if (!nodes.empty()) {
    findings.warning("versions",
                     fmt::format("the server has {}, unlike {}", cluster.release, nodes),
                     std::string(kRemedy));
  }
  findings.otherwise("versions", cluster.release + " throughout");
}

void check_scheduling(const ClusterView& cluster, Findings& findings) {
  if (cluster.refusal) {
    findings.problem("disk", cluster.refusal->message, "Make room on the server");
  }
  if (cluster.restoration) {
    findings.problem("queues", "the server was restored from a backup, and starts no job",
                     "Have an operator run 'drover review'");
    return;
  }
  for (const auto& [queue, is_default, jobs] : cluster.queues) {
    if (queue.max_running() == 0 && jobs[State::queued] > 0) {
      findings.warning(
          "queues", fmt::format("{} is stopped, with {} queued", queue.name, jobs[State::queued]),
          "'drover config' shows by which setting");
    }
  }
}

void check_standbys(const ServersView& view, Findings& findings) {
  constexpr std::string_view kRemedy =
      "See 'drover server list', and run 'drover doctor' on each server";
  std::vector<std::string> lagging;
  for (const ServerView& server : view.servers) {
    if (server.state < ServerState::in_step) {
      lagging.push_back(fmt::format("{} is {}", server.name, to_string(server.state)));
    }
  }
  if (view.copies() < view.least_copies) {
    findings.problem("standbys", "changes wait, because " + join(lagging, ", "),
                     "Bring a standby back, or run 'drover config set min_copies 1'");
  } else if (view.servers.size() == 1) {
    findings.warning("standbys", "there are none, so the jobs have only one copy",
                     "'drover token --role server' lets one join");
  } else if (view.copies() == 1) {
    findings.problem("standbys", "only one copy of the jobs is left: " + join(lagging, ", "),
                     std::string(kRemedy));
  } else if (!lagging.empty()) {
    findings.warning("standbys", join(lagging, ", "), std::string(kRemedy));
  }
  findings.otherwise("standbys", fmt::format("{} leads, with {} in step", view.servers.front().name,
                                             counted(view.copies() - 1, "standby")));
  view.etcd_problem ? findings.problem("etcd", *view.etcd_problem,
                                       "Mend it soon. Until then no server can take over, and "
                                       "losing a standby stops all changes")
                    : findings.ok("etcd", "it answers the leader");
}

}  // namespace

void check_cluster(const ClusterView& cluster, const HostSettings& host, Time asked, Time answered,
                   Findings& findings) {
  check_scheduling(cluster, findings);
  if (!cluster.servers.servers.empty()) {
    check_standbys(cluster.servers, findings);
  }
  check_nodes(cluster, findings);
  if (host.is_shared()) {  // A personal cluster uses no cgroups, on purpose.
    check_cgroups(cluster, findings);
  }
  check_clocks(cluster, asked, answered, findings);
  check_versions(cluster, findings);
}

}  // namespace drover::frontend::doctor
