#include "planner/estate.hpp"

#include <algorithm>

namespace drover {

Estate::Estate(const Policy& policy, std::vector<Reservation> reservations)
    : policy_(&policy),
      calendar_(std::move(reservations)),
      preemptors_(policy.sections),
      idle_(policy, nodes_, calendar_) {
  for (const QueueConfig& queue : policy.queues) {
    preemptors_.push_back({Credential::queue, queue.name, queue.treatment});
  }
  std::erase_if(preemptors_, [](const Section& one) { return one.treatment.preempts.empty(); });
  for (size_t vantage = 0; vantage <= preemptors_.size(); ++vantage) {
    timelines_.emplace_back(policy, nodes_, calendar_);
  }
}

void Estate::touch(size_t node) {
  idle_.touch(node);
  for (Timeline& timeline : timelines_) {
    timeline.touch(node);
  }
}

size_t Estate::node_named(const std::string& name) {
  const auto [found, is_new] = node_by_name_.try_emplace(name, nodes_.size());
  if (is_new) {
    incarnations_.emplace_back();
    calendar_.cover(found->second, nodes_.emplace_back(NodeRecord{.name = name}));
    touch(found->second);
  }
  return found->second;
}

size_t Estate::update(const NodeAvailability& availability) {
  const size_t node = node_named(availability.node.name);
  nodes_[node] = availability.node;
  incarnations_[node] = availability.incarnation;
  calendar_.cover(node, nodes_[node]);
  touch(node);
  return node;
}

void Estate::advance(Time now) {
  for (const size_t node : calendar_.advance(now)) {
    touch(node);
  }
}

void Estate::claim(Window window, const std::vector<NodePlacement>& seats,
                   const NamedAmounts& licences, const Applicant& holder, int64_t times) {
  for (uint32_t vantage = 0; vantage < timelines_.size(); ++vantage) {
    const std::optional<Preemption> how = preemption(Vantage{vantage}, holder);
    if (!how) {
      timelines_[vantage].add(window, seats, licences, times);
    } else if (how == Preemption::suspend) {
      std::vector<NodePlacement> kept = seats;
      for (NodePlacement& seat : kept) {
        seat.resources.cores = 0;
      }
      timelines_[vantage].add(window, kept, licences, times);
    }
  }
}

Vantage Estate::vantage_of(const Credentials& who) const {
  const auto found = std::ranges::find_if(
      preemptors_, [&](const Section& one) { return who.of(one.kind) == one.name; });
  return found == preemptors_.end() ? kOverview
                                    : static_cast<Vantage>(found - preemptors_.begin() + 1);
}

const Treatment& Estate::treatment_as_victim(Vantage vantage, const Credentials& who) const {
  const Credential kind = preemptors_.at(value_of(vantage) - 1).kind;
  return policy_->treatment(kind, who.of(kind));
}

std::optional<Preemption> Estate::preemption(Vantage vantage, const Applicant& victim) const {
  if (vantage == kOverview) {
    return std::nullopt;
  }
  const Section& preemptor = preemptors_.at(value_of(vantage) - 1);
  const Credentials& who = *victim.party->who;
  if (std::ranges::count(preemptor.treatment.preempts, who.of(preemptor.kind)) == 0) {
    return std::nullopt;
  }
  // Stopping a job that cannot run again would lose it.
  return victim.needs.is_rerunnable ? treatment_as_victim(vantage, who).when_preempted
                                    : Preemption::suspend;
}

bool Estate::is_open(const std::vector<NodePlacement>& seats, const Access& access, Time from,
                     Duration length) const {
  return std::ranges::all_of(seats, [&](const NodePlacement& seat) {
    return calendar_.is_open(seat.node, access, from, length);
  });
}

}  // namespace drover
