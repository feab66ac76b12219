#include <map>
#include <thread>

#include "bench/stage.hpp"
#include "bench/venue.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestStandstill = 2min;

class SimulatedVenue final : public Venue {
 public:
  SimulatedVenue(std::unique_ptr<Stage> stage, std::vector<Mishap> mishaps)
      : stage_(std::move(stage)),
        totals_(&stage_->board().totals()),
        mishaps_(std::move(mishaps)) {}

  Target& target() override { return stage_->target(); }
  void begin(const Stopwatch& clock) override { totals_->clock = clock; }

  Seconds open_nodes() override {
    const Seconds now = last_at_work_ = totals_->clock.elapsed();
    for (const Mishap& mishap : mishaps_) {
      agenda_.emplace(now + mishap.at, [this, mishap] { return strike(mishap); });
    }
    stage_->fleet().open_nodes();
    return now;
  }

  Result<> submit(uint32_t ticket, const std::string& user, Submit submit) override {
    stage_->crowd().send(ticket, user, std::move(submit));
    return {};
  }

  Result<std::vector<Acceptance>> advance(os::SteadyTime deadline) override {
    DROVER_CHECK(carry_out_agenda());
    DROVER_CHECK(count_unseen_ends());
    DROVER_TRY(std::vector<Crowd::Answer> answers, stage_->crowd().receive(deadline));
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

  void describe(Findings::Moment& moment) const override {
    moment.server_memory = stage_->server_memory().value_or(Memory{}).resident;
    moment.store = stage_->store_size();
  }

  Result<> audit(const std::vector<Batch>& batches, Findings& findings) override {
    DROVER_TRY(const StateCounts state_counts, census_after_last_reports());
    for (const Batch& batch : batches) {
      for (const auto& job :
           stage_->board().jobs().subspan(value_of(batch.first) - 1, batch.jobs)) {
        if (job.attempts > 0) {
          findings.starts.push_back(job.started - batch.due);
        }
      }
    }
    DROVER_TRY(const Memory memory, stage_->server_memory());
    findings.simulation = {totals_->reruns, stage_->crowd().times_told_to_wait(),
                           totals_->slowest_renewal, memory.peak, mishaps_struck_};
    if (std::cmp_not_equal(state_counts[State::succeeded], findings.jobs) ||
        std::cmp_not_equal(state_counts.total(), findings.jobs) ||
        totals_->started != findings.jobs || totals_->repeats > 0 ||
        (totals_->reruns > 0 && !have_nodes_failed_)) {
      return fail(
          Fault::system,
          "not every job ended exactly once: of {} sent, the server has {} and says that {} "
          "succeeded; agents started {}, with {} run again and {} launched twice",
          findings.jobs, state_counts.total(), state_counts[State::succeeded],
          totals_->started.load(), totals_->reruns.load(), totals_->repeats.load());
    }
    return {};
  }

 private:
  /// The scoreboard has a job's end from its first node, and the server from its last.
  Result<StateCounts> census_after_last_reports() {
    for (const auto deadline = os::steady_now() + kLongestStandstill;;) {
      DROVER_CHECK(check_not_interrupted());
      DROVER_CHECK(carry_out_agenda());
      DROVER_TRY(const StateCounts state_counts, stage_->state_counts());
      if (state_counts.on_nodes() == 0 || os::steady_now() > deadline) {
        return state_counts;
      }
      std::this_thread::sleep_for(10ms);
    }
  }

  Result<> carry_out_agenda() {
    DROVER_CHECK(stage_->fleet().check_is_running());
    while (!agenda_.empty() && agenda_.begin()->first <= totals_->clock.elapsed()) {
      DROVER_CHECK(agenda_.extract(agenda_.begin()).mapped()());
    }
    return {};
  }

  Result<> strike(const Mishap& mishap) {
    ++mishaps_struck_;
    if (mishap.victim == Mishap::Victim::server) {
      return stage_->target().restart_server();
    }
    have_nodes_failed_ = true;
    stage_->fleet().cut_power(mishap.nodes);
    agenda_.emplace(totals_->clock.elapsed() + mishap.lasts,
                    [this, nodes = mishap.nodes] { return stage_->fleet().boot(nodes); });
    return {};
  }

  /// A node that dies misses its acknowledgements, and a job may fail. So in a lull the server is
  /// asked.
  Result<> count_unseen_ends() {
    const Seconds now = totals_->clock.elapsed();
    if (totals_->are_nodes_open && now > std::max(last_asked_, totals_->last_end.load()) + 2s) {
      last_asked_ = now;
      DROVER_TRY(const StateCounts state_counts, stage_->state_counts());
      ended_at_server_ = static_cast<uint64_t>(state_counts.ended());
      if (state_counts.live() == 0 || state_counts.on_nodes() > 0 || !agenda_.empty()) {
        last_at_work_ = now;
      } else if (now > std::max(last_at_work_, totals_->last_end.load()) + kLongestStandstill) {
        return fail(Fault::system,
                    "{} jobs wait, and none has run for {}; see whether config lets them start",
                    state_counts.live(), format_duration(kLongestStandstill));
      }
    }
    return {};
  }

  std::unique_ptr<Stage> stage_;
  Scoreboard::Totals* totals_;
  std::vector<Mishap> mishaps_;
  std::multimap<Seconds, std::function<Result<>()>> agenda_;
  uint32_t mishaps_struck_ = 0;
  bool have_nodes_failed_ = false;
  uint64_t ended_at_server_ = 0;
  Seconds last_asked_{};
  Seconds last_at_work_{};
};

}  // namespace

Result<std::unique_ptr<Venue>> simulated_venue(const os::Path& scratch_parent,
                                               const Simulation& simulation, uint32_t jobs) {
  DROVER_TRY(std::unique_ptr<Stage> stage, Stage::create(scratch_parent, simulation, jobs));
  return std::make_unique<SimulatedVenue>(std::move(stage), simulation.mishaps);
}

}  // namespace drover::bench
