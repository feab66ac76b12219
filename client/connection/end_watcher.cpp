#include "client/connection/end_watcher.hpp"

#include <algorithm>

#include "core/base/limits.hpp"

namespace drover::frontend {

Result<> EndWatcher::watch() {
  constexpr size_t kLeastInGroup = 32;
  // This leaves most of a user's requests to other commands.
  constexpr size_t kMostGroups = 1024;
  while (!unwatched_.empty() && groups_.size() < kMostGroups) {
    const size_t room = std::max<size_t>((kMostGroups - groups_.size()) / 4, 1);
    const size_t size = std::min(
        std::clamp((unwatched_.size() + room - 1) / room, kLeastInGroup, limits::kIdsPerQuery),
        unwatched_.size());
    const auto last = unwatched_.begin() + static_cast<ptrdiff_t>(size);
    std::vector<JobId> ids(unwatched_.begin(), last);
    unwatched_.erase(unwatched_.begin(), last);
    DROVER_TRY(const CallTag tag, client_->send(Await{.jobs = ids, .is_for_any = true}));
    groups_[tag] = std::move(ids);
  }
  return {};
}

Result<> EndWatcher::wait(std::span<pollfd> others, os::SteadyTime deadline,
                          const JobVisitor& visit) {
  DROVER_CHECK(watch());
  std::vector<JobId> woken;
  const auto take_answers = [&] {
    std::erase_if(groups_, [&](const auto& group) {
      // If the wait has failed, looking its jobs up gives the cause.
      const bool is_over = client_->take(group.first).has_value();
      woken.insert(woken.end(), group.second.begin(),
                   is_over ? group.second.end() : group.second.begin());
      return is_over;
    });
  };
  // Answers may have arrived during other calls.
  take_answers();
  DROVER_CHECK(client_->wait(others, woken.empty() ? deadline : os::steady_now()));
  take_answers();
  if (woken.empty()) {
    return {};
  }
  DROVER_TRY(const std::vector<JobId> unknown,
             for_each_job(*client_, {.ids = std::move(woken)}, [&](JobView& job) {
               has_ended(job.status.state) ? visit(job) : add(job.id);
             }));
  return unknown.empty() ? Result<>{} : unknown_job(unknown.front());
}

}  // namespace drover::frontend
