#include <deque>
#include <map>
#include <ranges>

#include "bench/harness/cleanup.hpp"
#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/scenario_run/backend.hpp"

namespace drover::bench {
namespace {

class RealBackend final : public Backend {
 public:
  explicit RealBackend(ScratchFolder scratch)
      : scratch_(std::move(scratch)), target_(ClusterFolder::default_path(), scratch_) {}
  RealBackend(const RealBackend&) = delete;
  RealBackend& operator=(const RealBackend&) = delete;

  /// A submission that is under way may yet be accepted, and its jobs must be cancelled too.
  ~RealBackend() override {  // NOLINT(bugprone-exception-escape): only for lack of memory.
    for (const auto& [tag, sent] : submissions_) {
      if (const auto submitted = client_->receive<Submitted>(tag)) {
        adopt(submitted->first, sent.jobs);
      }
    }
  }

  Result<> connect() {
    DROVER_TRY(Client client, target_.connect());
    DROVER_CHECK(client_.emplace(std::move(client)).call<JobPage>(ListJobs{.ids = {{}}}));
    return {};
  }

  ClusterUnderTest& target() override { return target_; }
  void begin(const Stopwatch& /*clock*/) override { began_ = os::now(); }
  Seconds open_nodes() override { return {}; }
  [[nodiscard]] uint64_t jobs_ended() const override { return jobs_ended_; }
  void describe(ScenarioResults::TimelinePoint& /*moment*/) const override {}

  Result<> submit(uint32_t ticket, const std::string& /*user*/, Submit submit) override {
    const auto jobs = static_cast<uint32_t>(submit.jobs.size());
    DROVER_TRY(const CallTag tag, client_.value().send(std::move(submit)));
    submissions_[tag] = {ticket, jobs};
    return {};
  }

  Result<std::vector<Acceptance>> advance(os::SteadyTime deadline) override {
    Client& client = client_.value();
    DROVER_CHECK(client.wait({}, deadline));
    std::vector<Acceptance> accepted;
    for (auto next = submissions_.begin(); next != submissions_.end();) {
      const auto [tag, sent] = *next++;
      if (auto response = client.take(tag)) {
        submissions_.erase(tag);
        DROVER_TRY(const Submitted submitted, Client::expect<Submitted>(std::move(*response)));
        adopt(submitted.first, sent.jobs);
        accepted.push_back({sent.ticket, submitted.first});
      }
    }
    DROVER_CHECK(follow_ends());
    return accepted;
  }

  Result<> verify(const std::vector<Batch>& batches, ScenarioResults& results) override {
    std::map<JobId, Seconds> due;
    for (const Batch& batch : batches) {
      for (uint32_t i = 0; i < batch.jobs; ++i) {
        due[{JobNumber{value_of(batch.first) + i}}] = batch.due;
      }
    }
    const auto ids = std::views::keys(due);
    target_.disown_jobs();
    return check_ran_once(client_.value(), {ids.begin(), ids.end()}, [&](const JobView& job) {
      const Seconds started = job.status.started.value() - began_;
      results.starts.push_back(std::max(started - due.at(job.id), Seconds{}));
    });
  }

 private:
  struct Sent {
    uint32_t ticket = 0;
    uint32_t jobs = 0;
  };

  void adopt(JobNumber first, uint32_t jobs) {
    for (uint32_t i = 0; i < jobs; ++i) {
      target_.adopt(unwatched_.emplace_back(JobNumber{value_of(first) + i}));
    }
  }

  /// Keeps a separate wait open for each of the oldest jobs, so that each end is counted when it
  /// happens.
  Result<> follow_ends() {
    Client& client = client_.value();
    jobs_ended_ += std::erase_if(waits_, [&](CallTag tag) { return client.take(tag).has_value(); });
    for (; !unwatched_.empty() && waits_.size() < kMostWaits; unwatched_.pop_front()) {
      DROVER_TRY(waits_.emplace_back(), client.send(Await{{unwatched_.front()}}));
    }
    return {};
  }

  static constexpr size_t kMostWaits = 1024;

  ScratchFolder scratch_;
  ClusterUnderTest target_;
  std::optional<Client> client_;
  Time began_;
  std::map<CallTag, Sent> submissions_;
  std::deque<JobId> unwatched_;
  std::vector<CallTag> waits_;
  uint64_t jobs_ended_ = 0;
};

}  // namespace

Result<std::unique_ptr<Backend>> real_backend(const os::Path& scratch_parent) {
  DROVER_TRY(ScratchFolder scratch, ScratchFolder::create(scratch_parent));
  auto backend = std::make_unique<RealBackend>(std::move(scratch));
  DROVER_CHECK(backend->connect());
  return backend;
}

}  // namespace drover::bench
