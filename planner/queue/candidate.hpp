#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "planner/policy/associations.hpp"
#include "planner/policy/priority.hpp"
#include "planner/timeline/cluster_resources.hpp"
#include "planner/timeline/coarse_resources.hpp"

namespace drover {

/// What a job asks for by name and not by amount: node properties, kinds of GPU and licence,
/// reservations, and the right to preempt. Jobs with the same constraints can use the same nodes.
struct ConstraintSet {
  /// A footprint that asks for one of each named resource.
  Footprint sample;
  NodeAccess access;
  TimelineId timeline_id{};
  auto operator<=>(const ConstraintSet&) const = default;
};

/// The amounts of the first few licences and named resources of a footprint, in its order. They can
/// be compared only between jobs with the same constraints.
using LeadingAmounts = std::array<uint64_t, 3>;
LeadingAmounts named_amounts_of(const Footprint& footprint);

/// A lower bound on what each job in a group asks for. If this does not fit, none of them does.
struct MinimumNeeds {
  CoarseResources on_node;
  uint32_t nodes = 0;
  Load load;
  Duration time_limit{};
  Duration guess{};
  const ConstraintSet* constraints = nullptr;  ///< Null if the jobs' constraints differ.
  bool is_empty = true;
  LeadingAmounts named{};
  bool operator==(const MinimumNeeds&) const = default;

  void merge(const MinimumNeeds& other);
  /// The sample of its constraints, with the amounts that the jobs ask for at least. There is none
  /// if the sample has those already.
  [[nodiscard]] std::optional<Footprint> larger_sample() const;
};

/// A job that named several queues has an entry in the pending queue for each. The entry for its
/// present queue goes by the job's number, and the others by numbers that no job can have.
inline constexpr unsigned kEntryShift = 56;
/// `other` is an index into Demand::elsewhere.
constexpr JobNumber entry_elsewhere(JobNumber job, size_t other) {
  return JobNumber{value_of(job) | (uint64_t{other + 1} << kEntryShift)};
}
constexpr JobNumber job_of_entry(JobNumber entry) {
  return JobNumber{value_of(entry) & ((uint64_t{1} << kEntryShift) - 1)};
}

/// A job in the pending queue. The pointers are valid until the queue changes.
struct Candidate {
  JobNumber job{};
  Association* association = nullptr;
  const Needs* needs = nullptr;
  const ConstraintSet* constraints = nullptr;
  Duration guess{};
  Time since;
  PriorityInputs inputs;  ///< Without the association's points for credentials and fairshare.

  [[nodiscard]] PlannedJob planned_job() const {
    return {job, association, *needs, since, constraints->access, constraints->timeline_id};
  }
};

}  // namespace drover
