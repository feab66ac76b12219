#pragma once

#include <algorithm>
#include <cstdlib>

#include "core/model/job_status.hpp"
#include "core/model/placement.hpp"

namespace drover::test {

inline void insist(bool holds) {
  if (!holds) {
    std::abort();
  }
}

/// Does with a job what the server would. Whatever is valid must get no more than there is, and no
/// less than it asked for.
inline void admit(JobSpec spec) {
  if (!validate(spec)) {
    return;
  }
  if (!spec.resources.total(kCores)) {
    spec.resources.set_per_node(kCores, 1);
  }
  insist(initial_status({.spec = spec}).state_counts().total() == spec.size());
  const Footprint job = footprint_of(spec.resources);
  if (std::ranges::any_of(job.parts, [](const Part& part) { return part.each.cores == 0; })) {
    return;
  }
  Resources size{8, mebibytes(8192), {{{"scratch", 100}}}};
  size.add("gpus:a100", 2);
  FitChecker floor({{{"matlab", 2}}});
  for (const char* name : {"n1", "n2", "n3"}) {
    floor.set({.name = name, .capacity = size, .facts = {.properties = {"fast"}}}, size);
  }
  const std::vector<CandidateNode> vacancies = {{0, size}, {1, size}, {2, size}};
  const auto seats = place(job, floor.nodes(), search_among(vacancies));
  if (!floor.has_room_for(job)) {
    insist(!to_string(job).empty() && !floor.shortfall(job).empty());
    return;
  }
  Resources given;
  for (const NodePlacement& seat : seats.value()) {
    insist(seat.resources.fits_in(size));
    given += seat.resources;
  }
  insist(given.cores >= spec.resources.total(kCores) &&
         given.others.of(kGpus) >= spec.resources.total(kGpus));
}

}  // namespace drover::test
