#include "cli/waiting.hpp"

#include <algorithm>

#include "cli/queries.hpp"
#include "cli/terminal.hpp"
#include "core/limits.hpp"

namespace drover::cli {
namespace {

constexpr Duration kBetweenFrames{200};
/// Drawing takes at most this share of the time, however many jobs there are.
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
    Census live;
    const auto count = [&](const JobView& job) {
      (has_ended(job.status.state) ? ended_ : live) += job.status.census();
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
  Census ended_;
  ProgressBar bar_;
  os::SteadyTime began_ = os::steady_now();
  os::SteadyTime next_frame_ = os::SteadyTime::max();
};

}  // namespace

Result<> await_jobs(Client& client, const std::vector<JobId>& ids) {
  Progress progress(ids);
  return await_jobs(client, ids, [&] { return progress.draw_if_due(client); });
}

Result<> await_jobs(Client& client, const std::vector<JobId>& ids, const Meanwhile& meanwhile) {
  for (auto next = ids.begin(); next != ids.end();) {
    const auto last = next + std::min<ptrdiff_t>(limits::kIdsPerQuery, ids.end() - next);
    DROVER_TRY(const CallTag tag, client.send(Await{{next, last}}));
    next = last;
    std::optional<Response> response;
    while (!response) {
      DROVER_TRY(const os::SteadyTime deadline, meanwhile());
      DROVER_TRY(response, client.poll(tag, deadline));
    }
    DROVER_CHECK(Client::expect<Done>(std::move(*response)));
  }
  return {};
}

}  // namespace drover::cli
