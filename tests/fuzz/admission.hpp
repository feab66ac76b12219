#pragma once

#include <algorithm>
#include <cstdlib>

#include "core/model/job/job_spec.hpp"
#include "core/model/node/placement.hpp"
#include "core/model/status/job_status.hpp"

namespace drover::test {

inline void check_invariant(bool holds) {
  if (!holds) {
    std::abort();
  }
}

/// Does with a job what the server would do. A valid job must get no more than the nodes have, and
/// no less than it asked for.
inline void admit(JobSpec spec) {
  if (!validate(spec)) {
    return;
  }
  if (!spec.resources.total(kCores)) {
    spec.resources.set_per_node(kCores, 1);
  }
  check_invariant(initial_status({.spec = spec}).state_counts().total() == spec.size());
  const Footprint job = footprint_of(spec.resources);
  if (std::ranges::any_of(job.parts, [](const Part& part) { return part.each.cores == 0; })) {
    return;
  }
  Resources size{8, mebibytes(8192), {{{"scratch", 100}}}};
  size.add("gpus:a100", 2);
  FitChecker checker({{{"matlab", 2}}});
  for (const char* name : {"n1", "n2", "n3"}) {
    checker.set({.name = name, .capacity = size, .facts = {.properties = {"fast"}}}, size);
  }
  const std::vector<CandidateNode> candidates = {{0, size}, {1, size}, {2, size}};
  const auto placements = place(job, checker.nodes(), search_among(candidates));
  if (!checker.has_room_for(job)) {
    check_invariant(!to_string(job).empty() && !checker.shortfall(job).empty());
    return;
  }
  Resources given;
  for (const NodePlacement& placement : placements.value()) {
    check_invariant(placement.resources.fits_in(size));
    given += placement.resources;
  }
  check_invariant(given.cores >= spec.resources.total(kCores) &&
                  given.others.of(kGpus) >= spec.resources.total(kGpus));
}

}  // namespace drover::test
