#include "planner/openings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/text.hpp"
#include "planner/board.hpp"
#include "planner/diagnosis.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

/// The time limits past which less is free, the longest first.
std::set<Duration, std::greater<>> horizons(Board& board, const Credentials& who,
                                            Duration longest) {
  constexpr size_t kMost = 20;
  const Calendar& calendar = board.estate.calendar();
  std::set<Duration, std::greater<>> limits;
  const auto add = [&](Time time) {
    if (time >= board.now + 1s) {
      limits.insert(std::min<Duration>(std::chrono::floor<std::chrono::seconds>(time - board.now),
                                       limits::kDuration));
    }
  };
  for (const Promise& promise : board.promises) {
    add(promise.blind_from.value_or(promise.slot.start));
  }
  for (size_t i = 0; i < calendar.reservations().size(); ++i) {
    const Reservation& reservation = calendar.reservations()[i];
    if (const auto window = calendar.window(i, board.now);
        window && !admits(reservation, who, kNoTimeLimit)) {
      add(window->start);
      add(board.now + reservation.max_time.value_or(Duration(0)));
    }
  }
  while (limits.size() > kMost) {
    limits.erase(limits.begin());
  }
  limits.erase(limits.begin(), limits.lower_bound(longest));
  limits.insert(longest);
  return limits;
}

BackfillWindow opening_for(Board& board, const Credentials& who, Duration limit) {
  const Timeline& timeline = board.estate.timeline(board.estate.vantage_of(who));
  const Calendar& calendar = board.estate.calendar();
  const Access access = calendar.access_of(who, {.time_limit = limit, .is_rerunnable = false});
  BackfillWindow opening;
  for (size_t node = 0; node < board.estate.nodes().size(); ++node) {
    const Resources room = timeline.room_now(node, board.now, limit);
    if (room.cores > 0 && calendar.is_open(node, access, board.now, limit)) {
      ++opening.nodes;
      opening.cores += room.cores;
      opening.gpus += room.others.of(kGpus);
      opening.largest = std::max(opening.largest, {room.cores, room.memory});
    }
  }
  return opening;
}

void keep_within(BackfillWindow& opening, const Load& headroom, const QueueConfig& queue) {
  opening.cores = std::min(opening.cores, headroom[LimitedResource::cores]);
  opening.gpus = std::min(opening.gpus, headroom[LimitedResource::gpus]);
  opening.nodes = static_cast<uint32_t>(std::min<uint64_t>(opening.nodes, opening.cores));
  Resources& largest = opening.largest;
  const uint64_t most_cores =
      queue.max_cores ? std::min<uint64_t>(*queue.max_cores, opening.cores) : opening.cores;
  const Bytes most_memory =
      std::min(queue.max_memory.value_or(largest.memory), Bytes{headroom[LimitedResource::memory]});
  largest = least_of(largest, {static_cast<uint32_t>(most_cores), most_memory});
}

/// What keeps every new job of the party's from starting, besides its limits on running jobs.
std::optional<std::string> barrier(const Board& board, const Party& party) {
  for (const Tally* tally : party.tallies) {
    if (tally->in_line >= tally->rule.limits->queued.soft) {
      return fmt::format("{} is at its limit of {} in line", tally->rule.subject(),
                         counted(tally->rule.limits->queued.soft, "job"));
    }
  }
  if (board.policy.discipline == Discipline::fcfs && !board.promises.empty()) {
    return fmt::format("under fcfs nothing passes job {}",
                       value_of(board.promises.front().holder.job));
  }
  return std::nullopt;
}

}  // namespace

BackfillWindows find_openings(Planner& planner, const Credentials& who) {
  Board& board = planner.board();
  const Party& party = board.parties.of(who);
  const QueueConfig& queue = *board.policy.queue(who.queue);
  const Load headroom = party.headroom(Tier::hard);
  BackfillWindows found;
  for (const LimitedResource measure : kLimitedResources) {
    Load load;
    load[measure] = Limit::kNone;
    if (auto limit = limit_in_the_way(board, party, load, Tier::hard)) {
      found.caveats.push_back(std::move(*limit));
    }
  }
  if (auto why = barrier(board, party)) {
    found.caveats.push_back(std::move(*why));
    return found;
  }
  BackfillWindow longer;
  for (const Duration limit : horizons(board, who, queue.max_time.value_or(kNoTimeLimit))) {
    BackfillWindow opening = opening_for(board, who, limit);
    keep_within(opening, headroom, queue);
    if (headroom[LimitedResource::jobs] > 0 && opening.cores > 0 &&
        opening != std::exchange(longer, opening)) {
      opening.time_limit = limit == kNoTimeLimit ? std::nullopt : std::optional(limit);
      found.openings.push_back(opening);
    }
  }
  return found;
}

}  // namespace drover
