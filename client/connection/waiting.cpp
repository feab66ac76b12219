#include "client/connection/waiting.hpp"

#include <algorithm>
#include <utility>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"

namespace drover::frontend {
namespace {

constexpr Duration kBetweenFrames{200};
/// The pause between frames is at least this many times what a frame took, so that a bar for very
/// many jobs does not keep the server busy.
constexpr int kFrameCostRatio = 10;

class Progress {
 public:
  explicit Progress(std::vector<JobId> ids) : live_(std::move(ids)) {
    if (is_terminal(stderr) && os::variable("TERM") != "dumb") {
      next_frame_ = began_ + kBetweenFrames;
    }
  }

  Result<os::SteadyTime> draw_if_due(Client& client) {
    const os::SteadyTime start = os::steady_now();
    if (start < next_frame_) {
      return next_frame_;
    }
    StateCounts live;
    const auto count = [&](const JobView& job) {
      (has_ended(job.status.state) ? ended_ : live) += job.status.state_counts();
      if (!has_ended(job.status.state)) {
        live_.push_back(job.id);
      }
    };
    if (!live_.empty()) {
      DROVER_CHECK(for_each_job(client, {.ids = std::exchange(live_, {})}, count));
    }
    const os::SteadyTime now = os::steady_now();
    bar_.draw(live += ended_, now - began_);
    return next_frame_ = now + std::max(kBetweenFrames, (now - start) * kFrameCostRatio);
  }

 private:
  std::vector<JobId> live_;
  StateCounts ended_;
  ProgressBar bar_;
  os::SteadyTime began_ = os::steady_now();
  os::SteadyTime next_frame_ = os::SteadyTime::max();
};

Result<> await_all(Client& client, const std::vector<JobId>& ids,
                   const WhileWaiting& while_waiting) {
  DROVER_TRY(const CallTag tag, client.send(Await{ids}));
  std::optional<Response> response;
  while (!response) {
    DROVER_TRY(const os::SteadyTime deadline, while_waiting());
    DROVER_TRY(response, client.poll(tag, deadline));
  }
  return Client::expect<Done>(std::move(*response)).map([](const Done& /*done*/) {});
}

}  // namespace

Result<> await_jobs(Client& client, const std::vector<JobId>& ids, os::SteadyTime deadline) {
  Progress progress(ids);
  return await_jobs(client, ids, WhileWaiting([&]() -> Result<os::SteadyTime> {
                      if (os::steady_now() >= deadline) {
                        return fail(Fault::busy, "the time is up");
                      }
                      return progress.draw_if_due(client).map(
                          [&](os::SteadyTime next) { return std::min(next, deadline); });
                    }));
}

Result<> await_jobs(Client& client, const std::vector<JobId>& ids,
                    const WhileWaiting& while_waiting) {
  for (auto next = ids.begin(); next != ids.end();) {
    const auto last = next + std::min<ptrdiff_t>(limits::kIdsPerQuery, ids.end() - next);
    const std::vector<JobId> some(std::exchange(next, last), last);
    Result<> ended = await_all(client, some, while_waiting);
    if (!ended && ended.error().fault == Fault::unknown_job) {
      // Only queries understand the job number that a member may have of its own. Their answers
      // give its usual id, so wait again with that.
      std::vector<JobId> usual;
      DROVER_TRY(const auto unknown, for_each_job(client, {.ids = some}, [&](const JobView& job) {
                   usual.push_back(job.id);
                 }));
      ended =
          unknown.empty() ? await_all(client, usual, while_waiting) : unknown_job(unknown.front());
    }
    DROVER_CHECK(ended);
  }
  return {};
}

}  // namespace drover::frontend
