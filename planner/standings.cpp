#include "planner/standings.hpp"

#include <algorithm>

#include "planner/board.hpp"

namespace drover {

std::vector<PriorityPart> priority_of(Board& board, const Demand& job) {
  std::vector<PriorityPart> parts =
      board.line.priorities().parts(job, board.predictor.guess(job.who.user, job.needs));
  if (board.policy.has_fairshare()) {
    parts.push_back(
        {"fairshare", board.parties.fairshare_points(board.parties.of(job.who), board.now)});
  }
  return parts;
}

Ranking find_ranking(Planner& planner, Time now) {
  Board& board = planner.board();
  board.now = now;
  board.line.set_time(now);
  std::vector<std::pair<Rank, RankedJob>> jobs;
  board.line.for_each([&](const Candidate& job, uint32_t starts) {
    const bool is_within = load_of(job.needs->footprint).is_within(job.party->headroom(Tier::hard));
    jobs.emplace_back(
        board.line.rank(job),
        RankedJob{job.job, priority_of(board, job.applicant().demand(starts)), !is_within});
  });
  std::ranges::sort(jobs, {}, [](const auto& one) { return one.first; });
  Ranking ranking;
  ranking.jobs.reserve(jobs.size());
  for (auto& [rank, job] : jobs) {
    ranking.jobs.push_back(std::move(job));
  }
  return ranking;
}

FairshareTree find_shares(Planner& planner) {
  const Board& board = planner.board();
  FairshareTree shares = board.parties.fairshare().describe(board.now);
  if (board.policy.weights.fairshare == 0 && board.policy.fairshare.has_flat_targets()) {
    shares.branches.clear();
  }
  std::ranges::move(board.parties.targets().describe(board.now),
                    std::back_inserter(shares.branches));
  return shares;
}

}  // namespace drover
