#include "tests/planner/random_cases.hpp"

#include <array>

namespace drover::test {
namespace {

constexpr std::array kUsers = {"ann", "bob", "cy"};

Duration minutes(Random& random, uint32_t least, uint32_t most) {
  return random.between(least, most) * 1min;
}

}  // namespace

Resources random_node(Random& random) {
  Resources node{random.between(2, 8), {random.between(4, 16)}};
  node.add("gpus:a", random.one_in(2) ? random.between(1, 2) : 0);
  return node;
}

Policy random_policy(Random& random) {
  // These weights are far from round, so two priorities tie only if all their parts do.
  constexpr double kExpansion = 7.318309886;
  constexpr double kDeadline = 2718.281828;
  Policy policy{
      .licences = {{{"solver", 3}}},
      .discipline = static_cast<Discipline>(std::min(random.between(0, 3), random.between(1, 2))),
      .depth = random.one_in(2) ? std::optional(random.between(0, 4)) : std::nullopt,
      .placement = random.one_in(2) ? PlacementPolicy::pack : PlacementPolicy::spread,
      .weights = {.wait = 1.0 * random.between(0, 2),
                  .expansion = random.one_in(2) ? kExpansion : 0,
                  .credentials = {5},
                  .size = random.between(0, 4) - 2.0,
                  .fairshare = 0,
                  .deadline = kDeadline}};
  policy.depth = policy.discipline == Discipline::fcfs ? std::nullopt : policy.depth;
  for (const auto& [kind, name] : {std::pair(Credential::user, "ann"),
                                   {Credential::user, "bob"},
                                   {Credential::group, "staff"}}) {
    JobPolicy& job_policy = policy.sections.emplace_back(Section{kind, name}).job_policy;
    job_policy.priority = kind == Credential::user ? static_cast<int32_t>(random.between(0, 2)) : 0;
    if (const uint32_t soft = random.between(1, 12); random.one_in(2)) {
      // A limit on nodes depends on the placement, and has a test of its own.
      constexpr std::array kCompared = {LimitedResource::jobs, LimitedResource::cores,
                                        LimitedResource::memory, LimitedResource::gpus};
      job_policy.limits[*random.pick(kCompared)] = {soft, soft + random.between(0, 6)};
    }
  }
  while (random.one_in(2)) {
    const Time start = kOrigin + minutes(random, 0, 150);
    policy.reservations.push_back(
        {.nodes = {std::to_string(random.between(0, 2)), std::to_string(random.between(0, 5))},
         .start = start,
         .end = start + minutes(random, 1, 60),
         .people = {*random.pick(kUsers)}});
  }
  return policy;
}

Demand random_job(Random& random, uint64_t number, Time now) {
  Part part{.count = random.one_in(3) ? random.between(2, 4) : 1,
            .each = {random.between(1, 5), {random.between(0, 8)}},
            .may_share_node = random.one_in(4)};
  part.each.add("gpus:a", random.one_in(5) ? 1 : 0);
  Needs needs{.footprint = {.parts = {part}, .is_exclusive = random.one_in(12)},
              .time_limit = random.one_in(15) ? kNoTimeLimit : minutes(random, 1, 30),
              .boost = random.one_in(8) ? random.between(1, 30) : 0};
  needs.footprint.licences.set("solver", random.one_in(5) ? random.between(1, 3) : 0);
  if (needs.time_limit != kNoTimeLimit && random.one_in(8)) {
    needs.deadline = now + minutes(random, 1400, 1500);
  }
  const std::string& user = *random.pick(kUsers);
  return {JobNumber{number},
          {.user = user, .group = user == "ann" ? "" : "staff", .queue = "batch"},
          needs,
          now,
          random.between(1, 2)};
}

}  // namespace drover::test
