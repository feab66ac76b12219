#include "planner/queue/candidate.hpp"

#include <algorithm>

namespace drover {

namespace {

/// Calls `visit` with the position and the value of each of the leading amounts.
template <class AnyFootprint, class Visit>
void for_each_leading_amount(AnyFootprint& footprint, Visit visit) {
  size_t position = 0;
  for (auto* named : {&footprint.licences, &footprint.parts.at(0).each.others}) {
    for (auto& amount : named->amounts) {
      if (position < std::tuple_size_v<LeadingAmounts>) {
        visit(position++, amount.value);
      }
    }
  }
}

}  // namespace

LeadingAmounts named_amounts_of(const Footprint& footprint) {
  LeadingAmounts amounts{};
  for_each_leading_amount(footprint,
                          [&](size_t position, uint64_t value) { amounts.at(position) = value; });
  return amounts;
}

std::optional<Footprint> MinimumNeeds::larger_sample() const {
  if (constraints == nullptr || std::ranges::max(named) <= 1) {
    return std::nullopt;
  }
  Footprint sample = constraints->sample;
  for_each_leading_amount(sample,
                          [&](size_t position, uint64_t& value) { value = named.at(position); });
  return sample;
}

void MinimumNeeds::merge(const MinimumNeeds& other) {
  if (is_empty || other.is_empty) {
    *this = is_empty ? other : *this;
    return;
  }
  on_node = least_of(on_node, other.on_node);
  nodes = std::min(nodes, other.nodes);
  std::ranges::transform(load.amounts, other.load.amounts, load.amounts.begin(), std::ranges::min);
  load.cost = std::min(load.cost, other.load.cost);
  std::ranges::transform(named, other.named, named.begin(), std::ranges::min);
  time_limit = std::min(time_limit, other.time_limit);
  guess = std::min(guess, other.guess);
  constraints = constraints == other.constraints ? constraints : nullptr;
}

}  // namespace drover
