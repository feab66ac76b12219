#include "planner/pass/victim_selector.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <tuple>

#include "core/base/assert.hpp"

namespace drover {
namespace {

/// How many nodes are compared beyond the number that the job needs. The bound keeps the cost from
/// growing with the cluster.
constexpr size_t kMostChoices = 1000;

template <class Victims>
double loss_of(const Victims& victims) {
  return std::accumulate(victims.begin(), victims.end(), 0.0,
                         [](double sum, const auto& one) { return sum + one.loss; });
}

}  // namespace

bool VictimSelector::is_overdue(const Run& run) const {
  const bool is_worth_waiting_for = now_ < run.end + kLongestWaitForVictims;
  switch (run.phase) {
    case Run::Phase::running:
      return run.end <= now_ && (run.may_extend ? is_due_ : is_worth_waiting_for);
    case Run::Phase::leaving:
      return is_worth_waiting_for;
    case Run::Phase::awaiting:
    case Run::Phase::suspending:
    case Run::Phase::suspended:
      return false;
  }
  DROVER_UNREACHABLE();
}

std::optional<Victim> VictimSelector::as_victim(Run& run, Resources held) const {
  if (!run.followers.empty()) {
    return std::nullopt;  // The planner does not know which job of the chain is running.
  }
  const auto cores = static_cast<double>(run.holder.needs.footprint.cores());
  const double ran = std::max(Seconds(now_ - run.start).count(), 0.0);
  const std::optional<Preemption> how = cluster_->preemption(job_->timeline_id, run.holder);
  const bool is_extended = run.may_extend && run.phase == Run::Phase::running;
  // Ending a job's overtime makes it fail. So one that could be requeued by preemption is treated
  // as an ordinary victim instead.
  if (is_overdue(run) &&
      (!is_extended || how.value_or(Preemption::suspend) == Preemption::suspend)) {
    return Victim{&run, std::move(held), is_extended ? cores * (1 + ran) : 0, true};
  }
  if (!how || run.phase == Run::Phase::leaving) {
    return std::nullopt;
  }
  if (run.is_suspended()) {
    return Victim{&run, {held.cores}, 0};
  }
  // Suspension frees only cores, and loses no work. A requeue loses all the time that the job has
  // run, and a checkpoint at most the grace period.
  switch (*how) {
    case Preemption::suspend:
      return Victim{&run, {held.cores}, cores};
    case Preemption::requeue:
      return Victim{&run, std::move(held), cores * (1 + ran)};
    case Preemption::checkpoint: {
      const Seconds grace =
          cluster_->policy_as_victim(job_->timeline_id, *run.holder.association->who).preempt_grace;
      return Victim{&run, std::move(held), cores * (1 + std::min(ran, grace.count()))};
    }
    case Preemption::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::vector<Victim> VictimSelector::victims_on(size_t node) const {
  std::vector<Victim> victims;
  for (Run* run : runs_->on_node(node)) {
    if (auto victim = as_victim(
            *run, std::ranges::find(run->placements, node, &NodePlacement::node)->resources)) {
      victims.push_back(std::move(*victim));
    }
  }
  return victims;
}

std::optional<std::vector<Victim>> VictimSelector::cheapest(std::vector<Victim> victims,
                                                            const Resources& wanted,
                                                            const Resources& capacity,
                                                            Resources held) {
  const auto is_enough = [&](const Resources& left) { return wanted.fits_in(capacity.less(left)); };
  // Among victims that lose the same, the one that started last goes first.
  std::ranges::sort(victims, {},
                    [](const Victim& one) { return std::pair(one.loss, ~value_of(one.run->id)); });
  std::optional<std::vector<Victim>> best;
  std::vector<Victim> taken;
  // Finding the best set is a knapsack problem, so this is a heuristic. It takes victims in order
  // of loss. At each step it finds the cheapest single victim that would complete the set, drops
  // the earlier ones that are then not needed, and keeps the best set so far. The search for that
  // single victim is bounded to the first few steps.
  constexpr size_t kMostTries = 16;
  for (auto next = victims.begin(); !is_enough(held) && next != victims.end(); ++next) {
    const auto last = taken.size() > kMostTries && !is_enough(held.less(next->freed))
                          ? victims.end()
                          : std::find_if(next, victims.end(), [&](const Victim& one) {
                              return is_enough(held.less(one.freed));
                            });
    if (last != victims.end()) {
      std::vector<Victim> needed = {*last};
      Resources left = held.less(last->freed);
      for (const Victim& dearest : taken | std::views::reverse) {
        Resources if_spared = left;
        if_spared += dearest.freed;
        if (is_enough(if_spared)) {
          left = std::move(if_spared);
        } else {
          needed.push_back(dearest);
        }
      }
      best = best && loss_of(*best) <= loss_of(needed) ? std::move(best) : std::move(needed);
    }
    held -= next->freed;
    taken.push_back(*next);
  }
  return taken.empty() && is_enough(held) ? std::vector<Victim>{} : best;
}

std::optional<StartPlan> VictimSelector::select(const CandidateSearch& search) const {
  const Timeline& timeline = cluster_->timeline();
  const Footprint& job = job_->needs.footprint;
  const auto by_loss = [&](const Part& part, const std::function<bool(CandidateNode)>& show) {
    std::vector<std::pair<double, CandidateNode>> choices;
    search(part, [&](CandidateNode candidate) {
      const Resources& capacity = timeline.capacity(candidate.node);
      const Resources held = timeline.held(candidate.node);
      std::vector<Victim> victims = victims_on(candidate.node);
      Resources staying = held;
      for (const Victim& victim : victims) {
        staying -= victim.freed;
      }
      candidate.room = least_of(candidate.room, capacity.less(staying));
      if (const uint32_t pieces =
              pieces_in(candidate.room, cluster_->nodes()[candidate.node], part, job.is_exclusive);
          pieces > 0) {
        Resources wanted = job.is_exclusive ? capacity : part.each;
        for (uint32_t piece = 1; piece < pieces && !job.is_exclusive; ++piece) {
          wanted += part.each;
        }
        choices.emplace_back(
            loss_of(cheapest(std::move(victims), wanted, capacity, held).value()) / pieces,
            std::move(candidate));
      }
      return choices.size() < part.count + kMostChoices;
    });
    std::ranges::sort(choices, {}, [](const auto& choice) {
      return std::pair(choice.first, choice.second.node);
    });
    std::ignore = std::ranges::all_of(choices, show, &std::pair<double, CandidateNode>::second);
  };
  auto placements = place(job, cluster_->nodes(), by_loss);
  return placements ? select(std::move(*placements)) : std::nullopt;
}

std::optional<StartPlan> VictimSelector::select(std::vector<NodePlacement> placements) const {
  const Timeline& timeline = cluster_->timeline();
  StartPlan start_plan{std::move(placements)};
  std::set<const Run*> chosen;
  const auto take = [&](std::vector<Victim> victims, const Resources& wanted,
                        const Resources& capacity, Resources held) {
    // A parallel job that is already a victim on another node frees this node too, at no extra
    // loss.
    std::erase_if(victims, [&](const Victim& victim) {
      held -= chosen.contains(victim.run) ? victim.freed : Resources{};
      return chosen.contains(victim.run);
    });
    const auto taken = cheapest(std::move(victims), wanted, capacity, std::move(held));
    for (const Victim& victim : taken.value_or(std::vector<Victim>{})) {
      chosen.insert(victim.run);
      start_plan.victims.push_back(victim);
    }
    return taken.has_value();
  };
  for (const auto& [node, resources, slots] : start_plan.placements) {
    if (!take(victims_on(node), resources, timeline.capacity(node), timeline.held(node))) {
      return std::nullopt;
    }
  }
  const Resources wanted{.others = job_->needs.footprint.licences};
  const Resources capacity{.others = timeline.licences()};
  const Resources held{.others = timeline.licences_held()};
  if (wanted.fits_in(capacity.less(held))) {
    return start_plan;
  }
  std::vector<Victim> holders;
  for (Run* run : runs_->licensed() | std::views::values) {
    if (auto victim = as_victim(*run, {.others = run->holder.needs.footprint.licences})) {
      holders.push_back(std::move(*victim));
    }
  }
  return take(std::move(holders), wanted, capacity, held) ? std::optional(std::move(start_plan))
                                                          : std::nullopt;
}

}  // namespace drover
