#include "planner/policy/priority.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using Minutes = std::chrono::duration<double, std::ratio<60>>;

/// A shorter time limit counts as this in the expansion factor, which would otherwise outweigh
/// every other part for very short jobs.
constexpr Duration kShortestLimit = 2min;
/// A deadline's points start to rise this long before the last start that would meet it.
constexpr Duration kDeadlineRamp = 24h;
/// In a job's length, no duration counts as more than this, even if there is no time limit.
constexpr Duration kLongest = std::chrono::days(30);

// A job's length is a sum of logarithms, with these weights.
constexpr double kCoresWeight = 0.05;
constexpr double kLimitWeight = 0.135;
constexpr double kGuessWeight = 0.865;

double log_of(Duration duration) {
  return std::log(Seconds(std::clamp<Duration>(duration, 1s, kLongest)).count());
}

}  // namespace

void PriorityInputs::merge(const PriorityInputs& other) {
  points = std::max(points, other.points);
  points_until_aged = std::max(points_until_aged, other.points_until_aged);
  since = std::min(since, other.since);
  time_limit = std::min(time_limit, other.time_limit);
  latest_start = std::min(latest_start, other.latest_start);
  order = std::min(order, other.order);
}

PriorityInputs PriorityInputs::plus(double more) const {
  PriorityInputs sum = *this;
  sum.points += more;
  sum.points_until_aged += more;
  return sum;
}

Priorities::Priorities(const Policy& policy, Time now, Duration aging_time)
    : policy_(&policy), now_(now), aged_since_(now - aging_time) {}

double Priorities::length_points(const Needs& needs, Duration guess) const {
  if (policy_->discipline != Discipline::adaptive) {
    return 0;
  }
  const auto cores = static_cast<double>(std::max<uint64_t>(needs.footprint.cores(), 1));
  return -policy_->weights.prediction *
         ((kCoresWeight * std::log(cores)) + (kLimitWeight * log_of(needs.time_limit)) +
          (kGuessWeight * log_of(guess)));
}

double Priorities::expansion_points(const PriorityInputs& inputs) const {
  const double weight = policy_->weights.expansion;
  return weight == 0 ? 0
                     : weight * (1 + (Minutes(now_ - std::min(inputs.since, now_)) /
                                      Minutes(std::max(inputs.time_limit, kShortestLimit))));
}

double Priorities::deadline_points(const PriorityInputs& inputs) const {
  if (inputs.latest_start == kNever) {
    return 0;
  }
  return policy_->weights.deadline *
         std::clamp(1 - (Minutes(inputs.latest_start - now_) / kDeadlineRamp), 0.0, 1.0);
}

PriorityInputs Priorities::inputs_of(const Needs& needs, Duration guess, Time since,
                                     uint64_t order) const {
  const Weights& weights = policy_->weights;
  const double points = (weights.size * static_cast<double>(needs.footprint.cores())) +
                        (weights.boost * static_cast<double>(needs.boost)) -
                        (weights.wait * Minutes(since.time_since_epoch()).count());
  const bool has_lead = needs.deadline != kNever && needs.time_limit != kNoTimeLimit;
  return {points,
          points + length_points(needs, guess),
          since,
          needs.time_limit,
          has_lead ? needs.deadline - needs.time_limit : needs.deadline,
          order};
}

Rank Priorities::rank(const PriorityInputs& inputs) const {
  const double fixed = is_aged(inputs.since) ? inputs.points : inputs.points_until_aged;
  return {-(fixed + expansion_points(inputs) + deadline_points(inputs)), inputs.order};
}

std::vector<PriorityPart> Priorities::parts(const Demand& demand, Duration guess) const {
  const Weights& weights = policy_->weights;
  const Needs& needs = demand.needs;
  const PriorityInputs inputs = inputs_of(needs, guess, demand.since, 0);
  std::vector<PriorityPart> parts = {
      {"wait", weights.wait * Minutes(now_ - std::min(demand.since, now_)).count()},
      {"expansion", expansion_points(inputs)},
      {"size", weights.size * static_cast<double>(needs.footprint.cores())},
      {"boost", weights.boost * static_cast<double>(needs.boost)},
      {"deadline", deadline_points(inputs)},
      {"prediction", is_aged(demand.since) ? 0 : length_points(needs, guess)}};
  for (const Credential kind : kCredentials) {
    parts.push_back(
        {lowercase(to_string(kind)), weights.credentials.at(value_of(kind)) *
                                         policy_->job_policy(kind, demand.who.of(kind)).priority});
  }
  std::erase_if(parts, [](const PriorityPart& part) { return part.points == 0; });
  return parts;
}

}  // namespace drover
