#include "bench/scenario_run/runner.hpp"

#include <list>

#include "bench/harness/cleanup.hpp"
#include "bench/harness/command_timer.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/scenario_run/arrivals.hpp"
#include "bench/scenario_run/backend.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPollInterval = 5ms;
constexpr Duration kBetweenPoints = 250ms;
constexpr Duration kBetweenLines = 10s;
constexpr Duration kBetweenProbes = 20ms;
constexpr size_t kIdleProbes = 200;
/// Keeps the jobs that wait in messages to a few tens of megabytes.
constexpr uint64_t kMostJobsInFlight = 100'000;

class ScenarioRun {
 public:
  ScenarioRun(const Scenario& scenario, Arrivals arrivals, Backend& backend)
      : scenario_(&scenario),
        arrivals_(std::move(arrivals)),
        backend_(&backend),
        next_(arrivals_.next()) {
    results_.jobs = arrivals_.jobs();
  }

  Result<ScenarioResults> run() && {
    backend_->begin(clock_ = {});
    Result<> outcome = run_jobs();
    results_.all_ended = clock_.elapsed();
    record_point();
    outcome = outcome.and_then([this] { return finish(); });
    if (!outcome) {
      DROVER_CHECK(accepted_ == 0 ? outcome : check_not_interrupted());
      results_.failure = outcome.error();
    }
    return std::move(results_);
  }

 private:
  Result<> run_jobs() {
    while (accepted_ < results_.jobs || ended_ < results_.jobs) {
      DROVER_CHECK(check_not_interrupted());
      DROVER_CHECK(open_if_due());
      DROVER_CHECK(send_what_is_due());
      DROVER_TRY(const auto acceptances, backend_->advance(next_poll()));
      std::ranges::for_each(acceptances, [this](const auto& one) { on_accepted(one); });
      observe();
    }
    return {};
  }

  Result<> finish() {
    if (prober_ && !prober_->finish(results_.busy_statuses)) {
      DROVER_CHECK(check_not_interrupted());
      return fail(Fault::system,
                  "probe_status lost sight of its job; history must outlast the run");
    }
    for (CommandTimer& lister : listers_) {
      DROVER_CHECK(lister.finish(results_.listings));
    }
    return backend_->verify(batches_, results_);
  }

  /// Lets the nodes take work, and starts the timed clients. If all jobs are sent at once, that
  /// waits until all are queued, so that queueing and draining are measured apart.
  Result<> open_if_due() {
    if (scenario_->probes_status && probed_job_ && !prober_ && (is_open_ || may_open())) {
      DROVER_CHECK(is_open_ || !scenario_->simulation ? Result<>{} : probe_while_idle());
      prober_.emplace(backend_->target(), status_command(), kBetweenProbes);
    }
    if (!is_open_ && may_open()) {
      is_open_ = true;
      results_.opened = backend_->open_nodes();
      last_end_ = clock_.elapsed();
    }
    while (is_open_ && accepted_ > 0 && listers_.size() < scenario_->listers) {
      listers_.emplace_back(backend_->target(), std::vector<std::string>{"jobs", "--all"}, 0s);
    }
    return {};
  }

  [[nodiscard]] bool may_open() const {
    return !scenario_->simulation || !scenario_->sends_all_at_once() || accepted_ == results_.jobs;
  }

  [[nodiscard]] std::vector<std::string> status_command() const {
    return {"jobs", to_string(probed_job_.value())};
  }

  Result<> probe_while_idle() {
    CommandTimer prober(backend_->target(), status_command(), kBetweenProbes);
    while (prober.runs() < kIdleProbes && !prober.has_failed()) {
      std::this_thread::sleep_for(kBetweenPoints);
    }
    return prober.finish(results_.idle_statuses);
  }

  [[nodiscard]] bool has_room() const {
    return batches_.size() - results_.acceptances.size() < scenario_->most_in_flight &&
           sent_ - accepted_ < kMostJobsInFlight &&
           (!scenario_->backlog ||
            sent_ + next_.value().submit.jobs.size() <= ended_ + *scenario_->backlog);
  }

  Result<> send_what_is_due() {
    // Sending stops after a short time. Otherwise answers would wait unread, and seem slow.
    for (const Seconds began = clock_.elapsed();
         next_ && next_->due <= began && has_room() && clock_.elapsed() < began + kPollInterval;
         next_ = arrivals_.next()) {
      const auto jobs = static_cast<uint32_t>(next_->submit.jobs.size());
      const auto ticket = static_cast<uint32_t>(batches_.size());
      batches_.push_back({scenario_->backlog ? began : next_->due, jobs});
      sent_ += jobs;
      DROVER_CHECK(backend_->submit(ticket, next_->user, std::move(next_->submit)));
    }
    return {};
  }

  [[nodiscard]] os::SteadyTime next_poll() const {
    const Seconds until_due = next_ && has_room() ? next_->due - clock_.elapsed() : kPollInterval;
    return os::steady_now() +
           std::clamp(std::chrono::ceil<Duration>(until_due), 0ms, kPollInterval);
  }

  void on_accepted(const Backend::Acceptance& acceptance) {
    Batch& batch = batches_.at(acceptance.ticket);
    batch.first = acceptance.first;
    probed_job_ = probed_job_.value_or(JobId{batch.first});
    accepted_ += batch.jobs;
    results_.all_accepted = clock_.elapsed();
    results_.acceptances.push_back(results_.all_accepted - batch.due);
  }

  void observe() {
    const Seconds now = clock_.elapsed();
    const uint64_t before = std::exchange(ended_, backend_->jobs_ended());
    if (is_open_ && now - last_end_ > results_.longest_stall) {
      results_.longest_stall = now - last_end_;
      results_.longest_stall_from = last_end_;
    }
    last_end_ = ended_ > before || ended_ >= accepted_ ? now : last_end_;
    if (results_.timeline.empty() || now >= results_.timeline.back().at + kBetweenPoints) {
      record_point();
      show_progress(now);
    }
  }

  void record_point() {
    backend_->describe(results_.timeline.emplace_back(clock_.elapsed(), accepted_, ended_));
  }

  void show_progress(Seconds now) {
    if (frontend::is_terminal(stderr)) {
      bar_.draw(ended_, results_.jobs, std::chrono::round<Duration>(now),
                fmt::format("ended; {} accepted", accepted_));
    } else if (now >= last_line_ + kBetweenLines) {
      last_line_ = now;
      frontend::report(
          fmt::format("{} of {} jobs accepted, and {} ended", accepted_, results_.jobs, ended_));
    }
  }

  const Scenario* scenario_;
  Arrivals arrivals_;
  Backend* backend_;
  std::optional<Arrivals::Arrival> next_;
  Stopwatch clock_;
  std::vector<Batch> batches_;
  uint64_t sent_ = 0;
  uint64_t accepted_ = 0;
  uint64_t ended_ = 0;
  bool is_open_ = false;
  Seconds last_end_{};
  Seconds last_line_{};
  std::optional<JobId> probed_job_;
  std::optional<CommandTimer> prober_;
  std::list<CommandTimer> listers_;
  frontend::ProgressBar bar_;
  ScenarioResults results_;
};

}  // namespace

Result<ScenarioResults> measure_scenario(const Scenario& scenario, const os::Path& scratch_parent) {
  DROVER_TRY(Arrivals arrivals, Arrivals::of(scenario));
  DROVER_TRY(const std::unique_ptr<Backend> backend,
             scenario.simulation
                 ? simulated_backend(scratch_parent, *scenario.simulation, arrivals.jobs())
                 : real_backend(scratch_parent));
  return ScenarioRun(scenario, std::move(arrivals), *backend).run();
}

Result<ScenarioResults> measure_scenario_or_fail(const Scenario& scenario,
                                                 const os::Path& scratch_parent) {
  DROVER_TRY(ScenarioResults results, measure_scenario(scenario, scratch_parent));
  if (results.failure) {
    return tl::unexpected(*results.failure);
  }
  return results;
}

}  // namespace drover::bench
