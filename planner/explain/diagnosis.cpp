#include "planner/explain/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/host_ranges.hpp"
#include "core/base/text.hpp"
#include "planner/explain/ranking.hpp"
#include "planner/explain/remedies.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {
namespace {

std::string from_now(Time time, Time now) {
  return format_duration(std::chrono::ceil<std::chrono::seconds>(time - now));
}

class Diagnoser {
 public:
  Diagnoser(PlannerState& state, const Demand& job)
      : state_(&state),
        job_(&job),
        association_(&state.associations.of(job.who)),
        timeline_(&state.cluster.timeline(state.cluster.timeline_id_of(job.who))),
        access_(state.cluster.calendar().access_of(job.who, job.needs)),
        now_(state.now) {}

  Diagnosis diagnose(bool is_sample) && {
    result_.priority = priority_of(*state_, *job_);
    result_.jobs_ahead = count_starts_ahead(*state_, *job_);
    if (explain_awaiting_victims() || explain_backlog(is_sample)) {
      return std::move(result_);
    }
    // The job's own promise is not in its way, so it is set aside while the cause is found.
    const auto own = std::ranges::find(state_->promises, job_->job, [](const Promise& one) {
      return job_of_entry(one.holder.job);
    });
    PlannerState::Promises set_aside;
    const auto place = own == state_->promises.end() ? own : std::next(own);
    if (own != state_->promises.end()) {
      state_->apply_claim(*own, -1);
      set_aside.splice(set_aside.end(), state_->promises, own);
    }
    result_.cause = cause(!set_aside.empty());
    // Under fcfs, no request would let it pass the job that has the promise.
    if (state_->policy.discipline != Discipline::fcfs || !set_aside.empty() ||
        state_->promises.empty()) {
      result_.remedies = find_remedies(*state_, *job_);
    }
    if (!set_aside.empty()) {
      result_.cause += own->slot.placements.empty()
                           ? " It is promised the next licences that come free."
                           : fmt::format(" It is promised its room on {}.",
                                         counted(own->slot.placements.size(), "node"));
      state_->apply_claim(*own, 1);
      state_->promises.splice(place, set_aside);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Needs& needs() const { return job_->needs; }
  [[nodiscard]] const ReservationCalendar& calendar() const { return state_->cluster.calendar(); }
  [[nodiscard]] FitQuery query() const {
    return {&needs().footprint, &access_, needs().time_limit};
  }

  bool explain_awaiting_victims() {
    const auto is_own = [&](const auto& entry) { return entry.second->holder.job == job_->job; };
    if (state_->pending.starts(job_->job) > 0 ||
        std::ranges::none_of(state_->runs.awaiting(), is_own)) {
      return false;
    }
    result_.cause = "It starts as soon as the jobs that are making way for it have gone.";
    result_.jobs_ahead = 0;
    return true;
  }

  bool explain_backlog(bool is_sample) {
    for (const LimitCounter* counter : association_->counters) {
      if (const auto own = counter->backlog.find(job_->job); own != counter->backlog.end()) {
        const auto before = static_cast<uint64_t>(std::distance(counter->backlog.begin(), own));
        result_.cause = fmt::format(
            "It is not yet in line: {} has a soft limit of {} queued. It is number {}{} of those "
            "that wait for a place.",
            counter->rule.subject(), counted(counter->rule.limits->queued.soft, "job"), before + 1,
            is_sample ? " or later" : "");
        result_.jobs_ahead += before;
        std::erase_if(result_.priority,
                      [](const PriorityPart& part) { return part.name == "wait"; });
        return true;
      }
    }
    return false;
  }

  std::string cause(bool has_promise) {
    Load load = load_of(needs().footprint);
    load[LimitedResource::nodes] = placed_load(needs())[LimitedResource::nodes];
    if (const auto limit = limit_in_the_way(*state_, *association_, load, LimitTier::hard)) {
      for (const LimitCounter* counter : association_->counters) {
        if (std::ranges::any_of(kLimitedResources, [&](LimitedResource one) {
              return load[one] > counter->limit(one, LimitTier::hard);
            })) {
          result_.hopeless = "the limit leaves no room for it at all";
        }
      }
      return fmt::format("It needs {}, but {}.", to_string(needs().footprint), *limit);
    }
    if (auto text = why_not_covered(load)) {
      return std::move(*text);
    }
    if (auto text = why_no_pilot_takes_it()) {
      return std::move(*text);
    }
    std::string text = why_confined().value_or("");
    if (!result_.hopeless && !state_->cluster.idle().can_start(query(), now_) &&
        !state_->cluster.idle().earliest(query(), now_)) {
      if (const NodeRecord* node = find_node_to_restart()) {
        result_.hopeless = "its pool must first stop a node";
        return fmt::format("It waits for the pool {} to start a node afresh.{}", node->power.pool,
                           last_failure_in(node->power.pool));
      }
      result_.hopeless = "reservations leave no gap that is long enough for it";
      const auto own =
          access_.confined_to ? calendar().window(*access_.confined_to, now_) : std::nullopt;
      const auto blocking = reservation_in_the_way(own ? std::max(own->start, now_) : now_);
      text += blocking ? (text.empty() ? "" : " ") + *blocking : "";
    }
    text = text.empty() ? why_it_does_not_fit(has_promise) : text;
    if (const auto limit = limit_in_the_way(*state_, *association_, load, LimitTier::soft)) {
      text += fmt::format(" It gets only what others leave, because {}.", *limit);
    }
    return text;
  }

  /// The load that the job would have if it were placed now, or else the least that it could have.
  [[nodiscard]] Load placed_load(const Needs& other) const {
    const auto placements =
        timeline_->place_now({&other.footprint, &access_, other.time_limit}, now_);
    return placements ? load_of(*placements) : load_of(other.footprint);
  }

  std::optional<std::string> why_not_covered(const Load& load) {
    const BudgetCounter* counter = association_->budget;
    const Cost cost =
        association_
            ->with_cost(needs().footprint.is_exclusive ? placed_load(needs()) : load, needs())
            .cost;
    if (counter == nullptr || cost <= counter->available()) {
      return std::nullopt;
    }
    const Time next = counter->budget.next_deposit(now_);
    if (cost > counter->balance && next == kNever) {
      result_.hopeless = "its account needs a deposit";
    }
    if (cost == kEndlessCost) {
      return fmt::format(
          "Account {} has a budget, so its jobs need a time limit; 'drover alter --time' sets one.",
          job_->who.account);
    }
    return fmt::format("It could cost {}, but the budget of account {} has only {} available{}.{}",
                       to_string(cost), job_->who.account, to_string(counter->available()),
                       counter->set_aside > Cost{} ? ", beside " + to_string(counter->set_aside) +
                                                         " set aside for other jobs"
                                                   : "",
                       next == kNever ? "" : " A deposit begins in " + from_now(next, now_) + ".");
  }

  std::optional<std::string> why_no_pilot_takes_it() {
    Duration longest{};
    for (const NodeRecord& node : state_->cluster.nodes()) {
      if (node.state == NodeState::up || !node.power.pool.empty()) {
        const bool suits =
            pieces_in(node.capacity, node, needs().footprint.parts.front(), false) > 0;
        longest = suits ? std::max(longest, node.power.lifetime.value_or(kNoTimeLimit)) : longest;
      }
    }
    if (longest == Duration(0) || needs().time_limit <= longest) {
      return std::nullopt;
    }
    result_.hopeless = "no pilot lasts long enough";
    return fmt::format(
        "Only pilots could take it, and their jobs need a time limit of at most {}; 'drover alter "
        "--time' sets one.",
        format_duration(longest));
  }

  /// Finds a node that would suit the job once its pool has stopped it and started it again.
  [[nodiscard]] const NodeRecord* find_node_to_restart() const {
    const std::vector<NodeRecord>& nodes = state_->cluster.nodes();
    const auto found = std::ranges::find_if(nodes, [&](const NodeRecord& node) {
      return !node.power.pool.empty() && !node.drained_for &&
             (node.power.phase == PowerPhase::stopping || node.facts.leaves_at) &&
             pieces_in(node.capacity, node, needs().footprint.parts.front(), false) > 0;
    });
    return found == nodes.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::string last_failure_in(const std::string& pool) const {
    const PowerStatus* last = nullptr;
    for (const NodeRecord& node : state_->cluster.nodes()) {
      if (node.power.pool == pool && node.power.failures > 0 && node.is_powered_down() &&
          (last == nullptr || last->since < node.power.since)) {
        last = &node.power;
      }
    }
    return last == nullptr ? "" : fmt::format(" The pool's last failure: {}.", last->failure);
  }

  /// Says which nodes the job waits for, if some of them are not awake.
  [[nodiscard]] std::optional<std::string> why_asleep() const {
    const auto slot =
        state_->policy.pools.empty() ? std::nullopt : timeline_->earliest(query(), now_);
    std::vector<std::string> names;
    std::string pool;
    for (const NodePlacement& placement : slot ? slot->placements : std::vector<NodePlacement>{}) {
      if (const NodeRecord& node = state_->cluster.nodes()[placement.node];
          node.is_powered_down()) {
        names.push_back(node.name);
        pool = node.power.pool;
      }
    }
    if (names.empty()) {
      return std::nullopt;
    }
    return fmt::format("It waits for {} to wake.{}", compress_hosts(names), last_failure_in(pool));
  }

  std::optional<std::string> why_confined() {
    if (!access_.confined_to) {
      return std::nullopt;
    }
    const std::string& name = needs().reservation;
    const auto window = *access_.confined_to < calendar().reservations().size()
                            ? calendar().window(*access_.confined_to, now_)
                            : std::nullopt;
    if (!window || !std::ranges::binary_search(access_.admitted_by, *access_.confined_to)) {
      result_.hopeless = "it can run nowhere else";
      return fmt::format(
          "It may run only in reservation {}, which {}. Cancel it, or have the reservation made "
          "again.",
          name, window ? "no longer lets it in" : "has ended or been removed");
    }
    if (window->start > now_) {
      return fmt::format("It may run only in reservation {}, which starts in {}.", name,
                         from_now(window->start, now_));
    }
    if (window->end < end_of(now_, needs().time_limit)) {
      return fmt::format(
          "It may run only in reservation {}, which ends in {}, before the job's time would be up.",
          name, from_now(window->end, now_));
    }
    return std::nullopt;
  }

  /// Finds the cause by asking whether the job would fit with no promises, and then with no
  /// reservations either.
  std::string why_it_does_not_fit(bool has_promise) {
    NodeAccess everywhere = access_;
    everywhere.admitted_by.resize(calendar().reservations().size());
    std::iota(everywhere.admitted_by.begin(), everywhere.admitted_by.end(), 0);
    const Footprint* footprint = &needs().footprint;
    if (timeline_->can_start(query(), now_) &&
        state_->would_take_spare_cores(
            footprint->cores(), state_->predictor.guess(job_->who.user, needs()), job_->since)) {
      return fmt::format("It would fit now, but the last {} are kept for short jobs for a while.",
                         counted(state_->spare_cores(), "free core"));
    }
    if (timeline_->can_start(query(), now_)) {
      return has_promise || state_->promises.empty()
                 ? "It would fit now, and is about to be looked at."
                 : fmt::format("It would fit now, but under fcfs nothing passes job {}.",
                               value_of(job_of_entry(state_->promises.front().holder.job)));
    }
    if (timeline_->can_start({footprint, &access_, needs().time_limit, Duration(0)}, now_)) {
      return "It would fit now, but " + promise_in_the_way();
    }
    if (auto text = why_asleep()) {
      return std::move(*text);
    }
    if (!state_->cluster.idle().can_start(query(), now_) ||
        timeline_->can_start({footprint, &everywhere, needs().time_limit, Duration(0)}, now_)) {
      if (auto text = reservation_in_the_way(now_)) {
        return std::move(*text);
      }
    }
    return fmt::format("It needs {}, but {}.", to_string(*footprint), shortage());
  }

  [[nodiscard]] std::string promise_in_the_way() const {
    const Promise* first = nullptr;
    size_t nodes = 0;
    for (const Promise& promise : state_->promises) {
      const auto contested = static_cast<size_t>(
          std::ranges::count_if(promise.slot.placements, [&](const NodePlacement& placement) {
            return could_use(placement.node, timeline_->free_now(placement.node, now_, {}));
          }));
      if ((contested > 0 ||
           !least_of(promise.holder.needs.footprint.licences, needs().footprint.licences)
                .amounts.empty()) &&
          (first == nullptr || promise.slot.start < first->slot.start)) {
        first = &promise;
        nodes = contested;
      }
    }
    if (first == nullptr) {
      return "that room is promised to other jobs.";
    }
    const Time start = first->slot.start;
    return fmt::format(
        "job {} is promised {} {}, and this job {}.", value_of(job_of_entry(first->holder.job)),
        nodes == 0 ? "its licences" : "that room on " + counted(nodes, "node"),
        start >= kFarOff ? "once jobs with no time limit end" : "in " + from_now(start, now_),
        needs().time_limit == kNoTimeLimit ? "has no time limit" : "might not end by then");
  }

  [[nodiscard]] bool could_use(size_t node, const Resources& available) const {
    return std::ranges::any_of(needs().footprint.parts, [&](const Part& part) {
      return pieces_in(available, state_->cluster.nodes()[node], part,
                       needs().footprint.is_exclusive) > 0;
    });
  }

  [[nodiscard]] std::optional<std::string> reservation_in_the_way(Time start) const {
    std::map<const Reservation*, std::pair<size_t, Window>> blockers;
    size_t suitable = 0;
    for (size_t node = 0; node < state_->cluster.nodes().size(); ++node) {
      const bool suits = could_use(node, timeline_->capacity(node));
      suitable += suits ? 1 : 0;
      if (const auto blocking = calendar().next_blocking(node, access_, start);
          suits && blocking &&
          blocking->second.start < end_of(start, access_.clear_for(needs().time_limit))) {
        blockers[blocking->first] = {blockers[blocking->first].first + 1, blocking->second};
      }
    }
    if (blockers.empty()) {
      return std::nullopt;
    }
    const auto& [reservation, blocking] =
        *std::ranges::max_element(blockers, {}, [](const auto& one) { return one.second.first; });
    const auto& [nodes, window] = blocking;
    const std::string until =
        window.end == kNever ? "until it is removed" : "for another " + from_now(window.end, now_);
    return fmt::format(
        "Reservation {} keeps it off {} that it could use, {}. That reservation is open "
        "to {}.",
        reservation->name,
        suitable == 1 ? "the only node" : fmt::format("{} of the {} nodes", nodes, suitable),
        window.start <= now_
            ? until
            : fmt::format("starting in {}, and the job {}", from_now(window.start, now_),
                          needs().time_limit == kNoTimeLimit ? "has no time limit"
                                                             : "might not end by then"),
        describe_access(*reservation));
  }

  /// Says which resources are lacking, and on how many nodes.
  [[nodiscard]] std::string shortage() const {
    const Footprint& job = needs().footprint;
    FitChecker free(NamedAmounts(timeline_->licences()) -= timeline_->licences_held());
    std::map<std::string, size_t> lacking;
    for (size_t node = 0; node < state_->cluster.nodes().size(); ++node) {
      const NodeRecord& record = state_->cluster.nodes()[node];
      if (record.state != NodeState::up) {
        continue;
      }
      const Resources available = timeline_->free_now(node, now_, {});
      free.set(record, available);
      const Part& part = job.parts.front();
      if (!could_use(node, record.capacity)) {
        ++lacking["the wrong size or kind"];
      } else if (!calendar().is_open(node, access_, now_, needs().time_limit)) {
        ++lacking[record.facts.leaves_at ? "too little time left" : "a reservation in the way"];
      } else if (!timeline_->is_open(node, access_, now_, needs().time_limit)) {
        ++lacking["another user's job"];
      } else if (!could_use(node, available)) {
        const char* resource = part.each.memory > available.memory
                                   ? "too little memory free"
                                   : "too few GPUs or other resources free";
        ++lacking[part.each.cores > available.cores || job.is_exclusive ? "too few cores free"
                                                                        : resource];
      }
    }
    std::vector<std::string> counts;
    counts.reserve(lacking.size());
    for (const auto& [lack, nodes] : lacking) {
      counts.push_back(fmt::format("{} {} {}", nodes, nodes == 1 ? "has" : "have", lack));
    }
    const std::string text =
        free.has_room_for(job) ? "too few nodes are open to it" : free.shortfall(job, " free");
    return counts.empty()
               ? text
               : fmt::format("{}. Of {} up, {}", text, counted(free.nodes().size(), "node"),
                             join(counts, ", and "));
  }

  PlannerState* state_;
  const Demand* job_;
  Association* association_;
  Timeline* timeline_;
  NodeAccess access_;
  Time now_;
  Diagnosis result_;
};

}  // namespace

Diagnosis diagnose(Planner& planner, const Demand& job, bool is_sample) {
  return Diagnoser(planner.state(), job).diagnose(is_sample);
}

std::optional<std::string> limit_in_the_way(const PlannerState& state,
                                            const Association& association, const Load& load,
                                            LimitTier tier) {
  for (const LimitCounter* counter : association.counters) {
    for (const LimitedResource measure : kLimitedResources) {
      const uint64_t limit = counter->limit(measure, tier);
      if (limit == Limit::kNone ||
          load[measure] <= limit - std::min(limit, counter->load[measure])) {
        continue;
      }
      uint64_t promised = 0;
      for (const Promise& promise : state.promises) {
        promised += std::ranges::count(promise.holder.association->counters, counter) > 0
                        ? load_of(promise.holder.needs.footprint)[measure]
                        : 0;
      }
      return fmt::format(
          "{} has a {} limit of {} at a time, with {} in use{}", counter->rule.subject(),
          tier == LimitTier::soft ? "soft" : "hard", describe(measure, limit),
          describe(measure, counter->load[measure] - promised),
          promised == 0 ? "" : fmt::format(" and {} promised", describe(measure, promised)));
    }
  }
  return std::nullopt;
}

}  // namespace drover
