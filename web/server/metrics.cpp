// Serves /metrics in the text format of Prometheus.

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "client/connection/cluster_totals.hpp"
#include "web/server/api_call.hpp"

namespace drover::frontend::web {
namespace {

class MetricList {
 public:
  /// Starts a new metric. By Prometheus's convention, it is a counter if its name ends in _total,
  /// and otherwise a gauge.
  MetricList& family(const std::string& name, const std::string& help) {
    using enum prometheus::MetricType;
    families_.push_back({"drover_" + name, help, name.ends_with("_total") ? Counter : Gauge, {}});
    return *this;
  }

  template <class Number>
  void add(Number value, std::vector<prometheus::ClientMetric::Label> labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

double seconds_of(Duration duration) { return std::chrono::duration<double>(duration).count(); }

void add_jobs(MetricList& list, const ClusterView& cluster, bool ended) {
  for (const QueueView& queue : cluster.queues) {
    for (const State state : kStates) {
      if (has_ended(state) == ended) {
        list.add(queue.jobs[state],
                 {{"queue", queue.config.name}, {"state", std::string(to_string(state))}});
      }
    }
  }
}

void add_nodes(MetricList& list, const ClusterView& cluster) {
  list.family("nodes", "Nodes, by state.");
  // A node that its pool has stopped must set off no alert.
  const auto state_of = [](const NodeView& node) {
    return node.record.is_powered_down() ? "asleep" : std::string(to_string(node.record.state));
  };
  for (const char* state : {"up", "suspect", "drained", "occupied", "down", "asleep"}) {
    list.add(std::ranges::count(cluster.nodes, state, state_of), {{"state", state}});
  }
  list.family("node_state", "1 for the state that each node is in.");
  for (const NodeView& node : cluster.nodes) {
    list.add(1, {{"node", node.record.name}, {"state", state_of(node)}});
  }
}

void add_servers(MetricList& list, const ServersView& view) {
  list.family("store_copies", "Servers that have every confirmed change.").add(view.copies());
  if (view.servers.empty()) {
    return;
  }
  list.family("store_copies_required", "With fewer copies, changes wait.").add(view.least_copies);
  list.family("etcd_up", "1 while etcd answers the leader.").add(!view.etcd_problem);
  list.family("server_state", "1 for the state that each server is in.");
  for (const ServerView& server : view.servers) {
    list.add(1, {{"server", server.name}, {"state", std::string(to_string(server.state))}});
  }
  list.family("standby_lag_seconds", "The age of the oldest commit that a standby lacks.");
  for (const ServerView& server : view.servers) {
    if (server.lag) {
      list.add(seconds_of(*server.lag), {{"server", server.name}});
    }
  }
}

void add_resources(MetricList& list, const std::string& suffix, const std::string& help,
                   const Resources& amount, const NamedAmounts& licences,
                   const NamedAmounts& all_licences) {
  list.family("cores" + suffix, "Cores " + help).add(amount.cores);
  list.family("memory" + suffix + "_bytes", "Memory " + help).add(amount.memory.count);
  list.family("gpus" + suffix, "GPUs " + help).add(amount.others.of(kGpus));
  list.family("licences" + suffix, "Licences " + help);
  for (const Amount& one : all_licences.amounts) {
    list.add(licences.of(one.resource), {{"licence", one.resource}});
  }
}

}  // namespace

Result<HttpResponse> metrics(const ApiCall& call) {
  DROVER_TRY(const ClusterView cluster, call.ask<ClusterView>(DescribeCluster{}));
  DROVER_TRY(const MetricsHistory present, call.ask<MetricsHistory>(ReadMetrics{}));
  const ActivityTotals& activity = present.metrics_samples.at(0).activity;
  const ClusterTotals totals = totals_of(cluster);
  MetricList list;
  list.family("build_info", "The server's release.").add(1, {{"release", cluster.release}});
  list.family("server_start_time_seconds", "When the server started.")
      .add(seconds_of(cluster.server_started.time_since_epoch()));
  list.family("accepting_jobs", "0 while the server's disk is too full for new jobs.")
      .add(!cluster.refusal);
  list.family("awaiting_review", "1 while a restored server starts no job.")
      .add(cluster.restoration.has_value());
  add_jobs(list.family("jobs", "Live jobs and array members."), cluster, false);
  add_jobs(list.family("jobs_ended_total", "Jobs and array members that have ended."), cluster,
           true);
  list.family("jobs_started_total", "First starts of jobs and array members.")
      .add(activity.first_starts);
  list.family("wait_seconds_total", "The waits for those starts, once free to run.")
      .add(seconds_of(activity.waited));
  add_servers(list, cluster.servers);
  add_nodes(list, cluster);
  add_resources(list, "", "in service.", totals.capacity, cluster.licences, cluster.licences);
  add_resources(list, "_used", "in service that jobs hold.", totals.used, cluster.licences_used,
                cluster.licences);
  return HttpResponse{.body = list.text(), .type = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace drover::frontend::web
