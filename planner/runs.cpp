#include "planner/runs.hpp"

#include <algorithm>

namespace drover {

Load Run::load() const {
  Load load;
  load[LimitedResource::jobs] = 1;
  for (const NodePlacement& seat : seats) {
    load.add(seat.resources);
  }
  return load;
}

Time claim_end(Time start, Duration time_limit) {
  return std::min(end_of(start, time_limit), kFarOff);
}

void Runs::count(const Run& run, const Load& load, int64_t times, Time now) {
  Party& party = *run.holder.party;
  Parties::count(party, load, times);
  if (!run.is_suspended()) {
    parties_->charge(party, load, times, now);
    line_->reprice(party);
  }
}

void Runs::enter(Run& run, int64_t times, Time now) {
  estate_->claim({Time::min(), run.end}, run.seats, run.holder.needs.footprint.licences, run.holder,
                 times);
  count(run, run.load(), times, now);
  for (const auto& [some, is_among] :
       {std::pair(&awaiting_, run.phase == Run::Phase::awaiting),
        {&suspended_, run.phase == Run::Phase::suspended},
        {&extending_, run.may_extend},
        {&licensed_, !run.holder.needs.footprint.licences.amounts.empty()}}) {
    if (is_among) {
      times > 0 ? static_cast<void>(some->emplace(run.id, &run))
                : static_cast<void>(some->erase(run.id));
    }
  }
}

Run& Runs::add(Run run, Time now) {
  const AllocationId id = run.id;
  Run& added = runs_[id] = std::move(run);
  by_node_.resize(estate_->nodes().size());
  for (const NodePlacement& seat : added.seats) {
    by_node_[seat.node].push_back(&added);
  }
  enter(added, 1, now);
  return added;
}

void Runs::remove(const Run& run, Time now) {
  auto removed = runs_.extract(run.id);
  enter(removed.mapped(), -1, now);
  for (const NodePlacement& seat : run.seats) {
    std::erase(by_node_[seat.node], &run);
  }
}

void Runs::vacate(Run& run, size_t node, Time now) {
  const auto seat = std::ranges::find(run.seats, node, &NodePlacement::node);
  if (seat == run.seats.end()) {
    return;
  }
  Load load;
  load.add(seat->resources);
  estate_->claim({Time::min(), run.end}, {*seat}, {}, run.holder, -1);
  count(run, load, -1, now);
  std::erase(by_node_[node], &run);
  run.seats.erase(seat);
}

Run* Runs::find(AllocationId id) {
  const auto found = runs_.find(id);
  return found == runs_.end() ? nullptr : &found->second;
}

const std::vector<Run*>& Runs::on_node(size_t node) const {
  static const std::vector<Run*> kNone;
  return node < by_node_.size() ? by_node_[node] : kNone;
}

}  // namespace drover
