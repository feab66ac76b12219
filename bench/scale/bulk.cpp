#include "bench/scale/bulk.hpp"

#include <fcntl.h>

#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/scenario_run/arrivals.hpp"
#include "bench/simulated/scratch_cluster.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kLargestSubmission = 10'000;

Result<Arrivals> arrivals_of(uint32_t jobs, uint32_t per_submission, Duration run) {
  JobKind kind = hundred_shapes();
  kind.run_times = {run};
  return Arrivals::of(
      {.jobs = jobs, .users = kUsers, .jobs_per_submission = per_submission, .mix = {kind}});
}

class BulkRun {
 public:
  explicit BulkRun(std::unique_ptr<ScratchCluster> cluster) : cluster_(std::move(cluster)) {}

  static Result<BulkRun> create(const os::Path& scratch_parent, uint32_t jobs) {
    DROVER_TRY(std::unique_ptr<ScratchCluster> cluster,
               ScratchCluster::create(scratch_parent, {.nodes = 1}, jobs));
    return BulkRun(std::move(cluster));
  }

  ScratchCluster& cluster() { return *cluster_; }
  std::vector<StepCost> take_costs() { return std::move(costs_); }

  Result<> time(std::string step, const std::function<Result<>()>& work) {
    constexpr std::string_view kResetPeak = "5";
    DROVER_TRY(const pid_t server, cluster_->target().pid_of(Daemon::server));
    DROVER_TRY(const os::Fd peak, os::open(fmt::format("/proc/{}/clear_refs", server), O_WRONLY));
    DROVER_CHECK(os::write_all(peak.get(), "clear_refs", kResetPeak));
    const Stopwatch watch;
    DROVER_CHECK(work());
    const Seconds took = watch.elapsed();
    DROVER_TRY(const Memory memory, cluster_->server_memory());
    costs_.push_back({std::move(step), took, memory});
    return {};
  }

  /// Submits the jobs, with several submissions in flight, and records who owns each job.
  Result<> submit(uint32_t jobs, Duration run) {
    constexpr size_t kAtOnce = 4;
    DROVER_TRY(Arrivals arrivals,
               arrivals_of(jobs, std::clamp(jobs / kUsers, 1U, kLargestSubmission), run));
    std::vector<std::string> users;
    return pipeline(
        kAtOnce,
        [&]() -> std::optional<Call> {
          auto arrival = arrivals.next();
          return arrival ? std::optional(
                               Call{users.emplace_back(arrival->user), std::move(arrival->submit)})
                         : std::nullopt;
        },
        [&](MultiUserClient::Answer answer) {
          return Client::expect<Submitted>(std::move(answer.response))
              .map([&](const Submitted& batch) {
                owner_from_[batch.first] = users.at(answer.ticket);
              });
        });
  }

  /// Applies the action to each job in its owner's name. Like `drover hold --all`, it goes from the
  /// newest to the oldest, with a window of requests in flight.
  Result<> control(Action action, uint32_t jobs) {
    return pipeline(
        Client::kWindow,
        [&]() -> std::optional<Call> {
          if (jobs == 0) {
            return std::nullopt;
          }
          const JobNumber job{jobs--};
          return Call{std::prev(owner_from_.upper_bound(job))->second, Control{action, {job}}};
        },
        [&](MultiUserClient::Answer answer) {
          const Result<Done> done = Client::expect<Done>(std::move(answer.response));
          const bool has_started = !done && done.error().fault == Fault::wrong_state;
          return done || has_started ? Result<>{} : tl::unexpected(done.error());
        });
  }

  Result<> await_ends(uint32_t jobs) {
    cluster_->agents().open_nodes();
    return cluster_->await("the jobs to end",
                           [&] { return cluster_->scoreboard().totals().ended == jobs; });
  }

  Result<> check_none_is(State state) {
    DROVER_TRY(const StateCounts state_counts, cluster_->state_counts());
    return state_counts[state] == 0
               ? Result<>{}
               : fail(Fault::system, "{} jobs are still {}", state_counts[state], to_string(state));
  }

 private:
  struct Call {
    std::string user;
    Request request;
  };

  Result<> pipeline(size_t window, const std::function<std::optional<Call>()>& next,
                    const std::function<Result<>(MultiUserClient::Answer)>& on_answer) {
    MultiUserClient& client = cluster_->client();
    uint32_t ticket = 0;
    for (std::optional<Call> call = next(); call || client.in_flight() > 0;) {
      for (; call && client.in_flight() < window; call = next()) {
        client.send(ticket++, call->user, call->request);
      }
      DROVER_TRY(std::vector<MultiUserClient::Answer> answers,
                 client.receive(os::steady_now() + 1s));
      for (MultiUserClient::Answer& answer : answers) {
        DROVER_CHECK(on_answer(std::move(answer)));
      }
    }
    return {};
  }

  std::unique_ptr<ScratchCluster> cluster_;
  std::map<JobNumber, std::string> owner_from_;
  std::vector<StepCost> costs_;
};

Result<JobId> submit_one(ScratchCluster& cluster, Arrivals::Arrival arrival,
                         std::vector<Dependency> parents) {
  arrival.submit.jobs.front().dependencies = std::move(parents);
  return cluster.client()
      .call(arrival.user, std::move(arrival.submit))
      .and_then(Client::expect<Submitted>)
      .map([](const Submitted& submitted) { return JobId{submitted.first}; });
}

Result<std::vector<StepCost>> run_chain(const os::Path& scratch_parent, uint32_t jobs) {
  DROVER_TRY(BulkRun bench, BulkRun::create(scratch_parent, jobs));
  DROVER_TRY(Arrivals arrivals, arrivals_of(jobs, 1, 0s));
  DROVER_CHECK(bench.time("Chain of", [&]() -> Result<> {
    for (std::vector<Dependency> parents; auto arrival = arrivals.next();) {
      DROVER_TRY(const JobId id, submit_one(bench.cluster(), std::move(*arrival), parents));
      parents = {{Condition::succeeded, id}};
    }
    return bench.await_ends(jobs);
  }));
  if (!std::ranges::is_sorted(bench.cluster().scoreboard().jobs(), {}, &Scoreboard::Job::started)) {
    return fail(Fault::system, "the jobs of a chain started out of order");
  }
  return bench.take_costs();
}

Result<std::vector<StepCost>> run_fan_in(const os::Path& scratch_parent, uint32_t parents) {
  DROVER_TRY(BulkRun bench, BulkRun::create(scratch_parent, parents + 1));
  DROVER_TRY(Arrivals child, arrivals_of(1, 1, 0s));
  std::vector<Dependency> dependencies;
  for (uint64_t parent = 1; parent <= parents; ++parent) {
    dependencies.push_back({Condition::succeeded, {JobNumber{parent}}});
  }
  DROVER_CHECK(bench.time("Fan-in of", [&]() -> Result<> {
    DROVER_CHECK(bench.submit(parents, 0s));
    DROVER_CHECK(submit_one(bench.cluster(), child.next().value(), dependencies));
    return bench.await_ends(parents + 1);
  }));
  if (const auto jobs = bench.cluster().scoreboard().jobs();
      std::ranges::max_element(jobs, {}, &Scoreboard::Job::started) != jobs.end() - 1) {
    return fail(Fault::system, "a job started before all those that it waited for");
  }
  return bench.take_costs();
}

Result<> list_all(const ClusterUnderTest& target, uint32_t jobs) {
  DROVER_TRY(const std::string table, target.drover({"jobs"}));
  const ptrdiff_t rows = std::ranges::count(table, '\n') - 1;
  return std::cmp_equal(rows, jobs)
             ? Result<>{}
             : fail(Fault::system, "the listing has {} rows for {} jobs", rows, jobs);
}

}  // namespace

Result<std::vector<StepCost>> work_in_bulk(const os::Path& scratch_parent, uint32_t jobs,
                                           bool changes) {
  DROVER_TRY(BulkRun bench, BulkRun::create(scratch_parent, jobs));
  ScratchCluster& cluster = bench.cluster();
  DROVER_CHECK(bench.time("Submit", [&] { return bench.submit(jobs, 9min); }));
  DROVER_CHECK(bench.time("List", [&] { return list_all(cluster.target(), jobs); }));
  DROVER_CHECK(bench.time("Restart with", [&]() -> Result<> {
    DROVER_CHECK(cluster.target().restart_server());
    cluster.agents().open_nodes();
    return cluster.await("a job to start",
                         [&] { return cluster.scoreboard().totals().started > 0; });
  }));
  if (changes) {
    DROVER_CHECK(bench.time("Hold", [&] { return bench.control(Action::hold, jobs); }));
    DROVER_CHECK(bench.check_none_is(State::queued));
    DROVER_CHECK(bench.time("Cancel", [&] { return bench.control(Action::cancel, jobs); }));
    DROVER_CHECK(bench.check_none_is(State::held));
  }
  return bench.take_costs();
}

Result<std::vector<StepCost>> work_with_dependencies(const os::Path& scratch_parent,
                                                     uint32_t jobs) {
  DROVER_TRY(const auto chain, run_chain(scratch_parent, jobs));
  DROVER_TRY(const auto fan_in, run_fan_in(scratch_parent, jobs));
  return std::vector{chain.front(), fan_in.front()};
}

Result<Bytes> memory_of_array(const os::Path& scratch_parent, uint32_t members) {
  DROVER_TRY(BulkRun bench, BulkRun::create(scratch_parent, 2));
  DROVER_TRY(Arrivals arrivals, arrivals_of(2, 1, 0s));
  // A plain job goes first, because the first job of any kind makes the server load code and
  // allocate buffers.
  DROVER_CHECK(submit_one(bench.cluster(), arrivals.next().value(), {}));
  DROVER_TRY(const Memory before, bench.cluster().server_memory());
  Arrivals::Arrival array = arrivals.next().value();
  DROVER_TRY(array.submit.jobs.front().array, parse_array(fmt::format("1-{}", members)));
  DROVER_CHECK(submit_one(bench.cluster(), std::move(array), {}));
  DROVER_CHECK(bench.cluster().state_counts());
  DROVER_TRY(const Memory after, bench.cluster().server_memory());
  return Bytes{std::max(after.resident, before.resident).count - before.resident.count};
}

}  // namespace drover::bench
