#include "planner/elastic/wanted_nodes.hpp"

#include <algorithm>
#include <list>
#include <unordered_set>
#include <utility>

namespace drover {
namespace {

class PaperPlacer {
 public:
  PaperPlacer(PlannerState& state, const std::vector<size_t>& usable)
      : state_(&state),
        nodes_(&state.cluster.nodes()),
        timeline_(&state.cluster.timeline()),
        licences_(NamedAmounts(timeline_->licences()) -= timeline_->licences_held()),
        wanted_{std::vector<bool>(nodes_->size())} {
    std::vector<Resources> promised(nodes_->size());
    for (const Promise& promise : state.promises) {
      keep(promise, promised);
    }
    for (const size_t node : usable) {
      Resources room = (*nodes_)[node].capacity.less(timeline_->held(node)).less(promised[node]);
      if (room.cores > 0) {
        free_.push_back({node, std::move(room)});
      }
    }
  }

  PaperPlacer(const PaperPlacer&) = delete;
  PaperPlacer& operator=(const PaperPlacer&) = delete;
  ~PaperPlacer() {
    for (const auto& [association, load] : counted_) {
      Associations::count(*association, load, -1);
    }
  }

  WantedNodes run() {
    const PendingQueue& pending = state_->pending;
    std::vector<std::pair<Rank, SampledJob>> ranked;
    for (const SampledJob& job :
         free_.empty() ? std::vector<SampledJob>{} : pending.sample({}).jobs) {
      ranked.emplace_back(pending.rank(pending.candidate(job.job)), job);
    }
    std::ranges::sort(ranked,
                      [](const auto& one, const auto& other) { return one.first < other.first; });
    wanted_.steps += ranked.size();
    // The jobs of one class share their Needs. Once one does not fit, no later one does.
    std::unordered_set<const Needs*> too_large;
    for (const auto& [rank, job] : ranked) {
      const Candidate candidate = pending.candidate(job.job);
      uint64_t starts =
          (uint64_t{pending.starts(job.job)} * job.weight) - pending.promised_starts(job.job);
      for (; starts > 0 && !too_large.contains(candidate.needs); --starts) {
        if (!place_once(candidate)) {
          too_large.insert(candidate.needs);
        }
      }
    }
    return std::move(wanted_);
  }

 private:
  /// A promise wants its nodes once there is just time left to wake them.
  void keep(const Promise& promise, std::vector<Resources>& promised) {
    constexpr Duration kLead = std::chrono::seconds(2);
    for (const NodePlacement& placement : promise.slot.placements) {
      const NodeRecord& node = (*nodes_)[placement.node];
      if (promise.slot.start <= state_->now + node.power.wake_time + kLead) {
        wanted_.is_wanted[placement.node] = true;
        promised[placement.node] += placement.resources;
      }
    }
  }

  bool place_once(const Candidate& job) {
    const Footprint& footprint = job.needs->footprint;
    const Load load = job.association->load_for(*job.needs);
    if (!load.is_within(job.association->headroom(LimitTier::hard)) ||
        !footprint.licences.fits_in(licences_)) {
      return false;
    }
    const auto search = [&](const Part& /*part*/, const std::function<bool(CandidateNode)>& show) {
      for (auto next = free_.begin(); next != free_.end(); ++next, ++wanted_.steps) {
        if (is_open(next->node, job) && !show(*next)) {
          return;
        }
      }
    };
    const auto placements = place(footprint, *nodes_, search);
    if (!placements) {
      return false;
    }
    for (const NodePlacement& placement : *placements) {
      wanted_.is_wanted[placement.node] = true;
      const auto node = std::ranges::find(free_, placement.node, &CandidateNode::node);
      node->room -= placement.resources;
      if (node->room.cores == 0) {
        free_.erase(node);
      }
    }
    licences_ -= footprint.licences;
    Associations::count(*job.association, load, 1);
    counted_.emplace_back(job.association, load);
    return true;
  }

  [[nodiscard]] bool is_open(size_t node, const Candidate& job) const {
    const NodeRecord& record = (*nodes_)[node];
    const Time from = record.is_powered_down() ? record.awake_at(state_->now) : state_->now;
    return timeline_->is_open(node, job.constraints->access, from, job.needs->time_limit);
  }

  PlannerState* state_;
  const std::vector<NodeRecord>* nodes_;
  Timeline* timeline_;
  NamedAmounts licences_;
  WantedNodes wanted_;
  std::list<CandidateNode> free_;
  /// These count against their limits only for as long as this object lives.
  std::vector<std::pair<Association*, Load>> counted_;
};

}  // namespace

WantedNodes find_wanted_nodes(PlannerState& state, const std::vector<size_t>& usable) {
  return PaperPlacer(state, usable).run();
}

}  // namespace drover
