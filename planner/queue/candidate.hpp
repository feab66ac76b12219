#pragma once

#include <cstdint>

#include "planner/policy/associations.hpp"
#include "planner/policy/priority.hpp"
#include "planner/timeline/cluster_resources.hpp"
#include "planner/timeline/coarse_resources.hpp"

namespace drover {

/// What jobs ask for that is a matter of names, and not of amounts.
struct ConstraintSet {
  Footprint sample;
  NodeAccess access;
  TimelineId timeline_id{};
  auto operator<=>(const ConstraintSet&) const = default;
};

/// The least that any of some jobs asks for.
struct MinimumNeeds {
  CoarseResources on_node;
  uint32_t nodes = 0;
  Load load;
  Duration time_limit{};
  Duration guess{};
  const ConstraintSet* constraints = nullptr;  ///< Null if they differ.
  bool is_empty = true;
  bool operator==(const MinimumNeeds&) const = default;

  void merge(const MinimumNeeds& other);
};

/// A job in line. The pointers last until the line changes.
struct Candidate {
  JobNumber job{};
  Association* association = nullptr;
  const Needs* needs = nullptr;
  const ConstraintSet* constraints = nullptr;
  Duration guess{};
  Time since;
  PriorityInputs inputs;  ///< Without the parts that go by credential.

  [[nodiscard]] PlannedJob planned_job() const {
    return {job, association, *needs, since, constraints->access, constraints->timeline_id};
  }
};

}  // namespace drover
