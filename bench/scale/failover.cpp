#include "bench/scale/failover.hpp"

#include <csignal>
#include <thread>

#include "bench/scenario_run/arrivals.hpp"
#include "bench/simulated/scratch_cluster.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

Result<Arrivals> stream_of(uint32_t jobs, uint32_t per_submission, Duration run) {
  JobKind kind = hundred_shapes();
  kind.run_times = {run};
  return Arrivals::of(
      {.jobs = jobs, .users = kUsers, .jobs_per_submission = per_submission, .mix = {kind}});
}

Result<> submit_next(ScratchCluster& cluster, Arrivals::Arrival arrival) {
  DROVER_CHECK(cluster.client()
                   .call(arrival.user, std::move(arrival.submit))
                   .and_then(Client::expect<Submitted>));
  return {};
}

Result<Seconds> time_death(ScratchCluster& cluster, int signal) {
  DROVER_TRY(const ServersView before, cluster.servers().view());
  const ClusterUnderTest& leader = cluster.servers().named(before.servers.at(0).name);
  DROVER_TRY(const pid_t pid, leader.pid_of(Daemon::server));
  const Stopwatch watch;
  ::kill(pid, signal);
  // Launches that were already on their way must not count.
  std::this_thread::sleep_for(250ms);
  const std::atomic<uint64_t>& started = cluster.scoreboard().totals().started;
  const Result<> resumed =
      cluster.await("a job to start", [&, then = started.load()] { return started > then; });
  const Seconds took = watch.elapsed();
  ::kill(pid, SIGKILL);
  DROVER_CHECK(resumed);
  DROVER_CHECK(
      cluster.await("the old leader to end", [&] { return !leader.pid_of(Daemon::server); }));
  DROVER_CHECK(leader.drover_quietly({"up"}));
  return cluster.servers().await_all_in_step().map([&] { return took; });
}

Result<Time> start_of_leader(ScratchCluster& cluster) {
  DROVER_TRY(Client client, cluster.target().connect());
  return client.call<ClusterView>(DescribeCluster{}).map([](const ClusterView& view) {
    return view.server_started;
  });
}

}  // namespace

Result<FailoverTimes> time_failovers(const os::Path& scratch_parent, uint32_t jobs, uint32_t agents,
                                     uint32_t deaths) {
  // The limit keeps the queue full. No launch is sent ahead, since it could start without a leader.
  const std::string config = "launch_ahead = \"off\"\n[queues.batch]\nmax_running = 100\n";
  DROVER_TRY(const std::unique_ptr<ScratchCluster> cluster,
             ScratchCluster::create(scratch_parent,
                                    {.nodes = agents, .config = config, .standbys = 2}, jobs));
  DROVER_TRY(Arrivals arrivals, stream_of(jobs, std::clamp(jobs / kUsers, 1U, 10'000U), 500ms));
  while (std::optional<Arrivals::Arrival> arrival = arrivals.next()) {
    DROVER_CHECK(submit_next(*cluster, std::move(*arrival)));
  }
  cluster->agents().open_nodes();
  DROVER_CHECK(cluster->servers().await_all_in_step());
  FailoverTimes times;
  for (uint32_t death = 0; death < deaths; ++death) {
    DROVER_TRY(times.after_death.emplace_back(),
               time_death(*cluster, death % 2 == 0 ? SIGSTOP : SIGKILL));
  }
  const Stopwatch watch;
  DROVER_CHECK(cluster->target().drover_quietly({"server", "switch"}));
  times.switching = watch.elapsed();
  if (const Scoreboard::Totals& totals = cluster->scoreboard().totals();
      totals.repeats + totals.reruns > 0) {
    return fail(Fault::system, "{} jobs were started twice", totals.repeats + totals.reruns);
  }
  return times;
}

Result<std::vector<Seconds>> submit_with_stopped_standby(const os::Path& scratch_parent) {
  constexpr uint32_t kJobs = 1'000'000;
  DROVER_TRY(const std::unique_ptr<ScratchCluster> cluster,
             ScratchCluster::create(scratch_parent, {.nodes = 1, .standbys = 1}, kJobs));
  DROVER_TRY(Arrivals arrivals, stream_of(kJobs, 1, 0s));
  DROVER_TRY(const ServersView view, cluster->servers().view());
  DROVER_TRY(const pid_t standby,
             cluster->servers().named(view.servers.at(1).name).pid_of(Daemon::server));
  std::vector<Seconds> times;
  Result<> submitted;
  // The standby is stopped for a while, and then has as long to get in step again.
  for (const int signal : {SIGSTOP, SIGCONT}) {
    ::kill(standby, signal);
    for (const Stopwatch phase; submitted && phase.elapsed() < 5s;) {
      const Stopwatch watch;
      submitted = submit_next(*cluster, arrivals.next().value());
      times.push_back(watch.elapsed());
    }
  }
  return submitted.and_then([&] { return cluster->servers().await_all_in_step(); }).map([&] {
    return times;
  });
}

Result<uint64_t> overload_with_standby(const os::Path& scratch_parent, uint32_t agents,
                                       Duration length, uint32_t bulk) {
  constexpr size_t kInFlight = 20'000;
  constexpr uint32_t kMostPerSecond = 50'000;
  const auto jobs = static_cast<uint32_t>(whole_seconds(length) * kMostPerSecond);
  DROVER_TRY(const std::unique_ptr<ScratchCluster> cluster,
             ScratchCluster::create(scratch_parent,
                                    {.nodes = agents, .config = "history = 20\n", .standbys = 1},
                                    jobs + bulk));
  DROVER_TRY(const Time started, start_of_leader(*cluster));
  DROVER_TRY(Arrivals arrivals, stream_of(jobs, 1, 0s));
  cluster->agents().open_nodes();
  MultiUserClient& client = cluster->client();
  uint32_t sent = 0;
  for (const Stopwatch watch; watch.elapsed() < length || client.in_flight() > 0;) {
    while (watch.elapsed() < length && sent < jobs && client.in_flight() < kInFlight) {
      Arrivals::Arrival arrival = arrivals.next().value();
      client.send(sent++, arrival.user, std::move(arrival.submit));
    }
    DROVER_CHECK(client.receive(os::steady_now() + 100ms));
  }
  std::string lines;
  for (uint32_t line = 0; line < bulk; ++line) {
    lines += fmt::format("{{\"command\":[\"echo\",\"{}\"],\"hold\":true}}\n", line);
  }
  DROVER_TRY(const os::Path file, cluster->target().scratch().write("bulk.jsonl", lines));
  DROVER_CHECK(cluster->target().drover_quietly({"submit", "--from", file}));
  DROVER_TRY(const Time started_now, start_of_leader(*cluster));
  if (started_now != started) {
    return fail(Fault::system, "the leader has changed under overload");
  }
  return cluster->scoreboard().totals().ended.load();
}

}  // namespace drover::bench
