#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "tests/support/sandbox.hpp"

namespace drover::test {

namespace {

Fields run_scenario(const Sandbox& box, const std::string& scenario,
                    const std::string& options = "") {
  box.write("load.toml", scenario);
  return parse_object(box.ok("drover-bench run load.toml --scratch . --json " + options));
}

double figure(const Fields& report, const std::string& latency, const std::string& key) {
  return std::stod(parse_object(report.at(latency)).at(key));
}

}  // namespace

TEST_CASE("the benchmark suite measures real jobs and cleans up") {
  const Sandbox box;
  const Fields report =
      parse_object(box.ok("drover-bench suite --jobs 20 --depth 2000 --samples 2 --rounds 1 --idle "
                          "1 --scratch . --json"));
  CHECK_THAT(report.at("figures"), Contains("commands_per_second") && Contains("restart_seconds") &&
                                       Contains("Spawn floor"));
  CHECK(box.ok("ls").empty());
}

TEST_CASE("the benchmark suite marks a peer that is not durable") {
  const Sandbox box;
  const std::string table = box.ok(
      "drover-bench suite --jobs 10 --depth 100 --samples 1 --rounds 1 --idle 1 --scratch . "
      "--peer xargs --peer-script " DROVER_TEST_SOURCES "/../bench/peers/measure");
  CHECK_THAT(table, Contains("xargs -P (not durable)") && Contains("5 ms on each sync") &&
                        !Contains("BEST DURABLE PEER"));
  CHECK(box.ok("ls").empty());
}

TEST_CASE("the benchmark of commands runs them all, and lists the worst ratio first") {
  const Sandbox box;
  const Fields report = parse_object(
      box.ok("drover-bench commands --size 1500 --against 150 --samples 1 --scratch . --json"));
  std::map<std::string, Fields> calls;
  std::map<std::string, std::vector<double>> ratios;
  for (const Fields& call : parse_list(report.at("calls"))) {
    INFO(call.at("call"));
    calls[call.at("call")] = call;
    ratios[call.at("answer_grows")].push_back(std::stod(call.at("ratio")));
    if (call.at("call").find("mass cancel") != std::string::npos) {
      // How many jobs had time to start varies, but the 32 nodes hold well under half the queue.
      constexpr int kLineBytes = 80;
      CHECK(std::stoi(call.at("large_answer_bytes")) <= 750 * kLineBytes);
    } else if (call.at("answer_grows") == "false") {
      CHECK(std::stoi(call.at("large_answer_bytes")) <=
            1000 + (3 * std::stoi(call.at("small_answer_bytes"))));
    }
  }
  CHECK(std::ranges::is_sorted(ratios.at("false"), std::greater{}));
  CHECK(std::ranges::is_sorted(ratios.at("true"), std::greater{}));
  CHECK(calls.at("squeue").at("answer_grows") == "true");
  CHECK(calls.at("squeue -t R").at("answer_grows") == "false");
  CHECK(calls.contains("GET /api/v1/plan"));
  CHECK(box.ok("ls").empty());
  CHECK_THAT(box.refused("drover-bench commands --size 10 --against 10"), Contains("less than"));
  CHECK_THAT(box.refused("drover-bench commands --only nonsense"), Contains("no call fits"));
}

TEST_CASE("the benchmark of scale compares each figure with its baseline and cleans up") {
  const Sandbox box;
  std::map<std::string, std::string> baselines;
  for (Fields& row : parse_list(
           box.ok("drover-bench scale --depth 200 --agents 3 --rounds 1 --scratch . --json"))) {
    baselines[row.at("work")] = row["to"];
  }
  CHECK(baselines.at("Drain 200, 3 agents (jobs/s)") == "Spawn floor (jobs/s)");
  CHECK(baselines.at("Drain with 30 agents (jobs/s)") == "Drain 200, 3 agents (jobs/s)");
  CHECK(baselines.at("Status in that drain, p99 (ms)") == "Status, idle, p99 (ms)");
  CHECK(baselines.at("Cancel 2000 (s)") == "Cancel 200 (s)");
  CHECK(baselines.at("Chain of 200 (peak MiB)") == "Chain of 20 (peak MiB)");
  CHECK(box.ok("ls").empty());
}

TEST_CASE("a scenario's jobs end exactly once through the deaths of the server and of nodes") {
  const Cluster bystander;
  bystander.ok("drover drain $(hostname -s) && drover submit -- true");
  const Fields report = run_scenario(bystander, R"(
jobs = 300
users = 7
rate = 100
nodes = 6
cores_per_node = 16
[mix.serial]
weight = 9
run = ["0s", "0.3s"]
[mix.parallel]
nodes = 2
cores = [1, 4]
[faults.crash]
kill = "server"
at = "0.5s"
[faults.rack]
kill = "nodes"
nodes = 2
at = "1.5s"
for = "0.1s"
)",
                                     "--html report.html");
  CHECK(report.at("agents") == "simulated");
  CHECK(std::stod(report.at("faults")) == 2);
  CHECK(figure(report, "start_seconds", "samples") == 300);
  CHECK_THAT(bystander.read("report.html"), Contains("No job really ran") &&
                                                Contains("<polyline") &&
                                                Contains("faults.crash.kill"));
  CHECK(bystander.state("1") == "queued");
  CHECK(bystander.ok("ls | xargs") == "load.toml report.html");
}

TEST_CASE("a scenario whose jobs do not all succeed fails") {
  const Sandbox box;
  // A job fails once it has lost its node five times.
  std::string scenario = "jobs = 1\nnodes = 1\nmix.long.run = '9m'\n";
  for (int second = 1; second <= 100; ++second) {
    scenario += fmt::format("faults.f{0} = {{ kill = 'nodes', at = {0} }}\n", second);
  }
  box.write("load.toml", scenario);
  const Ran ran = box.sh("drover-bench run load.toml --scratch .");
  CHECK(ran.status == 1);
  CHECK_THAT(ran.err, Contains("not every job ended exactly once"));
}

TEST_CASE("latency counts from when a job was due, and a slow disk is really slow") {
  // All are due within a millisecond, and each waits for the sync of the one before.
  const Fields report = run_scenario(
      Sandbox(), "jobs = 20\nnodes = 1\nrate = 1e6\nin_flight = 1\nsync_delay = '0.02s'");
  CHECK(figure(report, "accept_seconds", "max") >= 0.39);
}

TEST_CASE("a scenario keeps no more than its backlog live, even with a short history") {
  // Sent all at once, these jobs would all be live before the first had ended.
  const Fields report = run_scenario(Sandbox(),
                                     "jobs = 2000\nbatch = 50\nbacklog = 200\nnodes = 2\nmix.a.run "
                                     "= '0.1s'\nconfig = 'history = 1'");
  const std::vector<Fields> timeline = parse_list(report.at("timeline"));
  REQUIRE(timeline.size() > 2);
  for (const Fields& point : timeline) {
    CHECK(std::stoi(point.at("accepted")) - std::stoi(point.at("ended")) <= 200);
  }
  CHECK(timeline.back().at("ended") == "2000");
}

TEST_CASE("a scenario replays a log at the speed that it asks for") {
  const Sandbox box;
  box.write("log.swf",
            "; MaxProcs: 16\n1 0 0 100 16 -1 -1 16 200 -1 1 1 1 1 1 1 -1 -1\n"
            "2 500 0 100 1 -1 -1 1 200 -1 1 2 1 1 1 1 -1 -1\n");
  const Fields report =
      run_scenario(box, "log = 'log.swf'\nspeed = 1000\nnodes = 4\ncores_per_node = 4");
  CHECK(report.at("jobs") == "2");
  CHECK(std::stod(report.at("seconds")) >= 0.59);
}

TEST_CASE("a scenario with real agents runs real jobs, and cancels only its own if it is stopped") {
  const std::string signal = GENERATE("TERM", "HUP");
  const Cluster cluster;
  cluster.ok("drover submit --hold -- true");
  CHECK(
      run_scenario(cluster, "agents = 'real'\njobs = 6\nbatch = 2\nlisters = 1\nmix.a.run = '0.1s'")
          .at("agents") == "real");
  CHECK(cluster.job("7").at("state") == "succeeded");

  cluster.write("long.toml", "agents = 'real'\njobs = 8\nmix.a.run = '9m'");
  CHECK_THAT(cluster.refused("env --default-signal drover-bench run long.toml --html r.html "
                             "--scratch . 2>log & bench=$!\n"
                             "until drover jobs 15 >/dev/null 2>&1; do sleep 0.05; done\n"
                             "kill -" +
                             signal + " $bench; wait $bench || { cat log >&2; false; }"),
             Contains("interrupted"));
  CHECK(cluster.state("15") == "cancelled");
  CHECK(parse_list(cluster.ok("drover jobs --json")).size() == 1);
  CHECK(cluster.state("1") == "held");
  CHECK_FALSE(cluster.exists("r.html"));
}

TEST_CASE("a scenario waits for the last nodes of wide jobs to report") {
  const Fields report = run_scenario(
      Sandbox(), "jobs = 5\nnodes = 100\nsync_delay = '0.02s'\nmix.a.nodes = 20\nmix.a.cores = 64");
  CHECK(report.at("failure") == "null");
  CHECK(figure(report, "start_seconds", "samples") == 5);
}

TEST_CASE("a scenario that fails prints the figures that it has") {
  const Sandbox box;
  box.write("load.toml",
            "jobs = 5\nnodes = 1\nin_flight = 1\nconfig = 'queues.batch.max_jobs = 3'");
  const Ran ran = box.sh("drover-bench run load.toml --scratch . --json");
  INFO(ran.err);
  CHECK(ran.status == 1);
  const Fields report = parse_object(ran.out);
  CHECK_THAT(report.at("failure"), Contains("refused submission 4"));
  CHECK(figure(report, "accept_seconds", "samples") == 3);
}

TEST_CASE("a scenario fits its agents to the limit on open files, or is refused at once") {
  const Sandbox box;
  box.write("load.toml", "jobs = 5\nnodes = 200");
  box.ok("ulimit -n 512; drover-bench run load.toml --scratch .");
  CHECK_THAT(box.refused("ulimit -n 256; drover-bench run load.toml --scratch ."),
             Contains("cannot simulate 200 nodes") && Contains("ulimit -Hn"));
  CHECK(box.ok("ls") == "load.toml");
}

TEST_CASE("a mistake in a scenario is named with its line") {
  const auto [scenario, complaint] = GENERATE(table<std::string, std::string>({
      {"jobs = 5\nrates = 3", "load.toml:2"},
      {"agents = 'real'\nusers = 3", "simulated"},
      {"agents = 'real'\n[faults.a]\nkill = 'server'\nat = 1", "simulated"},
      {"rate = 5\nbacklog = 9", "remove one"},
      {"speed = 5", "for a log"},
      {"[mix.a]\nrun = '1h'", "raise time"},
      {"[mix.a]\ncores = [1, 0]", "load.toml:2"},
      {"[faults.a]\nkill = 'disk'\nat = 1", "a fault needs"},
      {"config = \"listen = '127.0.0.1'\"", "cannot have listen"},
      {"nodes = 1\nmix.a.cores = 65", "raise cores_per_node"},
      {"jobs = 2\nconfig = 'histroy = 3'", "load.toml:2"},
      {"config = \"accounting = '/var/log'\"", "outside its folder"},
  }));
  const Sandbox box;
  box.write("load.toml", scenario);
  CHECK_THAT(box.refused("drover-bench run load.toml --scratch ."), Contains(complaint));
  CHECK(box.ok("ls") == "load.toml");
}

TEST_CASE("a load test cancels its own jobs and no others") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- true");
  CHECK_THAT(cluster.ok("drover-bench load --jobs 10 --depth 100 --samples 2 --scratch ."),
             Contains("p99"));
  const std::vector<Fields> live = parse_list(cluster.ok("drover jobs --json"));
  REQUIRE(live.size() == 1);
  CHECK(live[0].at("id") == "1");
}

TEST_CASE("the planner's benchmark times each backfill policy as the queue and the cluster grow") {
  const std::vector<Fields> rows = parse_list(
      Sandbox().ok("drover-bench planner --depth 1000 --many-nodes 600 --events 100 --json"));
  std::map<std::string, std::set<std::string>> sizes;
  for (const Fields& row : rows) {
    sizes[row.at("policy")].insert(row.at("queued") + " on " + row.at("nodes"));
    CHECK(std::stod(row.at("microseconds_per_event")) > 0);
  }
  const std::set<std::string> all = {"10 on 500", "1000 on 500", "1000 on 600"};
  CHECK(rows.size() == 14);
  CHECK(sizes["easy"] == all);
  CHECK(sizes["adaptive"] == all);
  CHECK(sizes["conservative"] == std::set<std::string>{"10 on 500", "1000 on 500"});
}

}  // namespace drover::test
