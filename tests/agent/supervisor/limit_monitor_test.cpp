#include "agent/supervisor/limit_monitor.hpp"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace drover::test {
namespace {

using namespace std::chrono_literals;
using Obeys = LimitMonitor::Obeys;
using Actions = std::vector<std::string>;

constexpr AttemptId kMonitored{JobId{JobNumber{1}}, 1};

/// A program and its agent, on a clock that jumps to the next deadline or planned event.
class ScriptedJob final : public AgentConnection, public ProcessTree {
 public:
  ScriptedJob() { begin({.order = {.attempt = kMonitored}, .lease = {std::nullopt}}); }

  Outcome run(LimitMonitor::Rules rules) {
    assignment().order.node_role.time_limit = rules.time_limit;
    LimitMonitor monitor(*this, *this, std::move(rules));
    Outcome outcome = monitor.run();
    notices = monitor.notices();
    return outcome;
  }

  void order_at(Duration time, const ToSupervisor& order) {
    events_.emplace(time, [this, order] { obey(order); });
  }
  void exit_at(Duration time, int32_t code) {
    events_.emplace(time, [this, code] { end({code}); });
  }

  [[nodiscard]] os::SteadyTime now() const override { return os::SteadyTime(elapsed_); }
  void wait_until(os::SteadyTime deadline) override {
    if (unreaped_ || !is_any_left()) {
      return;
    }
    if (!events_.empty() && os::SteadyTime(events_.begin()->first) <= deadline) {
      const auto event = events_.extract(events_.begin());
      elapsed_ = event.key();
      event.mapped()();
      return;
    }
    REQUIRE(deadline < os::SteadyTime(24h));  // The monitor would wait for ever.
    elapsed_ = std::max(elapsed_, deadline.time_since_epoch());
  }
  void report_sample(const UsageSample& sample) override { samples.push_back(sample); }

  Changes reap() override {
    return {std::exchange(unreaped_, std::nullopt), std::nullopt, is_any_left()};
  }
  void freeze() override { note("freeze"); }
  void thaw(const std::vector<uint32_t>& /*cpus*/) override { note("thaw"); }
  void signal_all(Signal /*signal*/) override { note("signal all"); }
  bool signal_listeners(Signal /*signal*/) override {
    note("signal handlers");
    return has_handler;
  }
  void signal_shell(Signal /*signal*/) override { note("signal shell"); }
  void signal_steps(const SignalOrder& /*order*/) override { note("signal steps"); }
  void ask_to_end() override {
    note("term");
    if (!ignores_term) {
      end_by_signal(15);
    }
  }
  void kill() override {
    note("kill");
    end_by_signal(9);
  }
  bool start_checkpointer() override { return false; }
  Sample sample() override { return {total(), memory, has_too_many_processes}; }
  [[nodiscard]] Usage total() const override { return {elapsed_, memory}; }
  [[nodiscard]] bool has_run_out_of_memory() const override { return false; }
  [[nodiscard]] std::optional<Outcome> failure() const override { return std::nullopt; }

  bool ignores_term = false;
  bool has_handler = true;
  bool has_background_process = false;
  bool has_too_many_processes = false;
  Bytes memory;

  Actions actions;  ///< What the monitor did to the program, and after how many milliseconds.
  std::vector<UsageSample> samples;
  std::vector<std::string> notices;

 private:
  void note(const char* action) {
    actions.push_back(fmt::format("{} {}", elapsed_.count(), action));
  }
  [[nodiscard]] bool is_any_left() const { return is_running_ || has_background_process; }
  void end(const ExitStatus& status) {
    if (std::exchange(is_running_, false)) {
      unreaped_ = status;
    }
  }
  void end_by_signal(int32_t signal) {
    has_background_process = false;
    end({128 + signal, signal});
  }

  Duration elapsed_{};
  std::multimap<Duration, std::function<void()>> events_;
  bool is_running_ = true;
  std::optional<ExitStatus> unreaped_;
};

PreemptionUpdate evicting(Eviction eviction) {
  return {{kMonitored, {.eviction = eviction, .grace = 30s, .beneficiary = "job 2"}}};
}

}  // namespace

TEST_CASE("limit monitor: a job within its limits is left alone") {
  ScriptedJob job;
  job.exit_at(59s, 3);
  const Outcome outcome = job.run({.obeys = Obeys::everything, .time_limit = 60s});
  CHECK(outcome.reason == Reason::exited);
  CHECK(outcome.exit_code == 3);
  CHECK(job.actions.empty());
}

TEST_CASE("limit monitor: a job is warned and then asked to end and then killed") {
  ScriptedJob job;
  job.ignores_term = true;
  const Outcome outcome = job.run({.obeys = Obeys::everything,
                                   .time_limit = 60s,
                                   .grace = 5s,
                                   .warning = Warning{.lead = 10s}});
  CHECK(job.actions == Actions{"50000 signal handlers", "60000 term", "65000 kill"});
  CHECK(outcome.reason == Reason::time_limit);
  CHECK(job.notices == Actions{"job killed: walltime 60 exceeded limit 60"});
}

TEST_CASE("limit monitor: suspended time does not count against the limit") {
  ScriptedJob job;
  job.order_at(10s, PreemptionUpdate{{kMonitored, {.is_suspended = true}, 60s}});
  job.order_at(110s, PreemptionUpdate{{kMonitored, {}, 60s}});
  CHECK(job.run({.obeys = Obeys::everything, .time_limit = 60s, .grace = 5s}).reason ==
        Reason::time_limit);
  CHECK(job.actions == Actions{"10000 freeze", "110000 thaw", "160000 term"});
}

TEST_CASE("limit monitor: the server can change the time limit") {
  ScriptedJob job;
  job.order_at(10s, PreemptionUpdate{{kMonitored, {}, 90s}});
  job.run({.obeys = Obeys::everything, .time_limit = 60s, .is_timed_by_server = true, .grace = 5s});
  CHECK(job.actions == Actions{"90000 term"});
}

TEST_CASE("limit monitor: a job runs past its limit until another needs its room") {
  ScriptedJob job;
  const bool is_needed = GENERATE(false, true);
  if (is_needed) {
    job.order_at(70s, evicting(Eviction::overtime));
  }
  job.run({.obeys = Obeys::everything, .time_limit = 60s, .grace = 5s, .extended_limit = 120s});
  CHECK(job.actions == Actions{is_needed ? "70000 term" : "120000 term"});
}

TEST_CASE("limit monitor: a sample that shows too much use stops the job") {
  ScriptedJob job;
  job.memory = mebibytes(200);
  LimitMonitor::Rules rules{.obeys = Obeys::everything, .grace = 5s, .is_sampled = true};
  SECTION("memory") {
    rules.memory_limit = mebibytes(100);
    CHECK(job.run(rules).reason == Reason::memory_limit);
    CHECK(job.actions == Actions{"1000 term"});
    // The last report tells the agent that the memory is free again.
    REQUIRE(job.samples.size() == 2);
    CHECK(job.samples[0].memory == mebibytes(200));
    CHECK(job.samples[1].memory == Bytes{});
  }
  SECTION("processor time") {
    rules.cpu_limit = 2s;
    CHECK(job.run(rules).reason == Reason::cpu_limit);
    CHECK(job.actions == Actions{"3000 term"});
  }
  SECTION("processes, which get no grace") {
    job.assignment().order.node_role.shares = {{.resources = {1}}};
    job.has_too_many_processes = job.ignores_term = true;
    CHECK(job.run(rules).reason == Reason::signalled);
    CHECK(job.actions == Actions{"1000 term", "1000 kill"});
  }
  SECTION("spooled output") {
    rules.check_output = []() -> Result<> { return fail(Fault::over_limit, "too much"); };
    const Outcome outcome = job.run(rules);
    CHECK(outcome.reason == Reason::bad_output);
    CHECK(outcome.detail == "too much");
  }
}

TEST_CASE("limit monitor: a cancellation stops the job but not its delivery") {
  ScriptedJob job;
  job.ignores_term = true;
  job.order_at(1s, StopOrder{{kMonitored.job, 2}});  // It is meant for another attempt.
  job.order_at(2s, StopOrder{kMonitored, 3s});
  job.exit_at(20s, 0);
  SECTION("job") {
    CHECK(job.run({.obeys = Obeys::everything, .grace = 60s}).reason == Reason::cancelled);
    CHECK(job.actions == Actions{"2000 term", "5000 kill"});
  }
  SECTION("delivery") {
    CHECK(job.run({.obeys = Obeys::lease}).is_success());
    CHECK(job.actions.empty());
  }
}

TEST_CASE("limit monitor: an attempt that has lost its lease is frozen and killed unthawed") {
  ScriptedJob job;
  job.order_at(1s, Lease{Uptime{}});
  job.order_at(9s, StopOrder{.attempt = kMonitored, .is_superseded = true});
  job.run({.obeys = Obeys::everything, .grace = 60s});
  CHECK(job.actions == Actions{"1000 freeze", "9000 kill"});
}

TEST_CASE("limit monitor: a preempted job's exit code tells whether it saved its state") {
  const auto [code, reason] =
      GENERATE(std::pair(85, Reason::checkpointed), std::pair(0, Reason::exited),
               std::pair(1, Reason::preempted));
  ScriptedJob job;
  job.order_at(1s, evicting(Eviction::checkpoint));
  job.exit_at(4s, code);
  CHECK(
      job.run({.obeys = Obeys::everything, .checkpoint = Checkpointing{.exit_code = 85}}).reason ==
      reason);
  CHECK(job.actions == Actions{"1000 signal handlers"});
}

TEST_CASE("limit monitor: a job that cannot checkpoint is asked to end when it is preempted") {
  ScriptedJob job;
  job.ignores_term = true;
  job.order_at(1s, evicting(Eviction::checkpoint));
  const Outcome outcome = job.run({.obeys = Obeys::everything});
  CHECK(job.actions == Actions{"1000 term", "31000 kill"});
  CHECK(outcome.reason == Reason::preempted);
  CHECK(outcome.detail == "job 2");
}

TEST_CASE("limit monitor: what a script leaves running is stopped without failing the job") {
  ScriptedJob job;
  job.has_background_process = true;
  job.exit_at(1s, 0);
  CHECK(job.run({.obeys = Obeys::everything, .grace = 5s}).is_success());
  CHECK(job.actions == Actions{"1250 term"});
}

TEST_CASE("limit monitor: a signal goes to all processes only if none has a handler for it") {
  ScriptedJob job;
  job.has_handler = GENERATE(false, true);
  job.order_at(1s, SignalOrder{.attempt = kMonitored, .signal = Signal::usr1});
  job.exit_at(2s, 0);
  job.run({.obeys = Obeys::everything});
  CHECK(job.actions == (job.has_handler ? Actions{"1000 signal handlers"}
                                        : Actions{"1000 signal handlers", "1000 signal all"}));
}

}  // namespace drover::test
