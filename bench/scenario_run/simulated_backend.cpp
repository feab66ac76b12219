#include <map>
#include <thread>

#include "bench/harness/cleanup.hpp"
#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/scenario_run/backend.hpp"
#include "bench/simulated/scratch_cluster.hpp"
#include "core/base/assert.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestStandstill = 2min;

class SimulatedBackend final : public Backend {
 public:
  SimulatedBackend(std::unique_ptr<ScratchCluster> cluster, std::vector<InjectedFault> faults)
      : cluster_(std::move(cluster)),
        totals_(&cluster_->scoreboard().totals()),
        faults_(std::move(faults)) {}

  ClusterUnderTest& target() override { return cluster_->target(); }
  void begin(const Stopwatch& clock) override { totals_->clock = clock; }

  Seconds open_nodes() override {
    const Seconds now = last_at_work_ = totals_->clock.elapsed();
    for (const InjectedFault& injected : faults_) {
      scheduled_actions_.emplace(now + injected.at, [this, injected] { return inject(injected); });
    }
    cluster_->agents().open_nodes();
    return now;
  }

  Result<> submit(uint32_t ticket, const std::string& user, Submit submit) override {
    cluster_->client().send(ticket, user, std::move(submit));
    return {};
  }

  Result<std::vector<Acceptance>> advance(os::SteadyTime deadline) override {
    DROVER_CHECK(run_due_actions());
    DROVER_CHECK(count_unseen_ends());
    DROVER_TRY(std::vector<MultiUserClient::Answer> answers, cluster_->client().receive(deadline));
    std::vector<Acceptance> accepted;
    for (auto& [ticket, response] : answers) {
      const Result<Submitted> submitted = Client::expect<Submitted>(std::move(response));
      if (!submitted) {
        return fail_at(fmt::format("the scratch cluster refused submission {}, so the scenario's "
                                   "jobs do not suit its nodes or config",
                                   ticket + 1),
                       submitted.error());
      }
      accepted.push_back({ticket, submitted->first});
    }
    return accepted;
  }

  [[nodiscard]] uint64_t jobs_ended() const override {
    return std::max<uint64_t>(totals_->ended, ended_at_server_);
  }

  void describe(ScenarioResults::TimelinePoint& point) const override {
    point.server_memory = cluster_->server_memory().value_or(Memory{}).resident;
    point.store = cluster_->store_size();
  }

  Result<> verify(const std::vector<Batch>& batches, ScenarioResults& results) override {
    DROVER_TRY(const StateCounts state_counts, counts_after_last_reports());
    for (const Batch& batch : batches) {
      for (const auto& job :
           cluster_->scoreboard().jobs().subspan(value_of(batch.first) - 1, batch.jobs)) {
        if (job.attempts > 0) {
          results.starts.push_back(job.started - batch.due);
        }
      }
    }
    DROVER_TRY(const Memory memory, cluster_->server_memory());
    results.simulation = {totals_->reruns, cluster_->client().times_told_to_wait(),
                          totals_->slowest_renewal, memory.peak, faults_injected_};
    if (std::cmp_not_equal(state_counts[State::succeeded], results.jobs) ||
        std::cmp_not_equal(state_counts.total(), results.jobs) ||
        totals_->started != results.jobs || totals_->repeats > 0 ||
        (totals_->reruns > 0 && !have_nodes_failed_)) {
      return fail(
          Fault::system,
          "not every job ended exactly once: of {} sent, the server has {} and says that {} "
          "succeeded; agents started {}, with {} run again and {} launched twice",
          results.jobs, state_counts.total(), state_counts[State::succeeded],
          totals_->started.load(), totals_->reruns.load(), totals_->repeats.load());
    }
    return {};
  }

 private:
  /// Waits until no job is on a node. The scoreboard counts a parallel job's end when its first
  /// node reports, but the server only when its last node has.
  Result<StateCounts> counts_after_last_reports() {
    for (const auto deadline = os::steady_now() + kLongestStandstill;;) {
      DROVER_CHECK(check_not_interrupted());
      DROVER_CHECK(run_due_actions());
      DROVER_TRY(const StateCounts state_counts, cluster_->state_counts());
      if (state_counts.on_nodes() == 0 || os::steady_now() > deadline) {
        return state_counts;
      }
      std::this_thread::sleep_for(10ms);
    }
  }

  Result<> run_due_actions() {
    DROVER_CHECK(cluster_->agents().check_is_running());
    while (!scheduled_actions_.empty() &&
           scheduled_actions_.begin()->first <= totals_->clock.elapsed()) {
      DROVER_CHECK(scheduled_actions_.extract(scheduled_actions_.begin()).mapped()());
    }
    return {};
  }

  Result<> inject(const InjectedFault& injected) {
    ++faults_injected_;
    switch (injected.victim) {
      case InjectedFault::Victim::server:
        return cluster_->target().restart_server();
      case InjectedFault::Victim::nodes:
        have_nodes_failed_ = true;
        cluster_->agents().cut_power(injected.nodes);
        scheduled_actions_.emplace(
            totals_->clock.elapsed() + injected.lasts,
            [this, nodes = injected.nodes] { return cluster_->agents().boot(nodes); });
        return {};
    }
    DROVER_UNREACHABLE();
  }

  /// The scoreboard misses some ends: a node that dies gets no acknowledgements, and a job may
  /// fail. So when no job has ended for a while, the server is asked for its count.
  Result<> count_unseen_ends() {
    const Seconds now = totals_->clock.elapsed();
    if (totals_->are_nodes_open && now > std::max(last_asked_, totals_->last_end.load()) + 2s) {
      last_asked_ = now;
      DROVER_TRY(const StateCounts state_counts, cluster_->state_counts());
      ended_at_server_ = static_cast<uint64_t>(state_counts.ended());
      if (state_counts.live() == 0 || state_counts.on_nodes() > 0 || !scheduled_actions_.empty()) {
        last_at_work_ = now;
      } else if (now > std::max(last_at_work_, totals_->last_end.load()) + kLongestStandstill) {
        return fail(Fault::system,
                    "{} jobs wait, and none has run for {}; see whether config lets them start",
                    state_counts.live(), format_duration(kLongestStandstill));
      }
    }
    return {};
  }

  std::unique_ptr<ScratchCluster> cluster_;
  Scoreboard::Totals* totals_;
  std::vector<InjectedFault> faults_;
  std::multimap<Seconds, std::function<Result<>()>> scheduled_actions_;
  uint32_t faults_injected_ = 0;
  bool have_nodes_failed_ = false;
  uint64_t ended_at_server_ = 0;
  Seconds last_asked_{};
  Seconds last_at_work_{};
};

}  // namespace

Result<std::unique_ptr<Backend>> simulated_backend(const os::Path& scratch_parent,
                                                   const Simulation& simulation, uint32_t jobs) {
  DROVER_TRY(std::unique_ptr<ScratchCluster> cluster,
             ScratchCluster::create(scratch_parent, simulation, jobs));
  return std::make_unique<SimulatedBackend>(std::move(cluster), simulation.faults);
}

}  // namespace drover::bench
