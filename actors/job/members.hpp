#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/model/status/job_reader.hpp"

namespace drover {

/// An array's live members that have records, and the knowledge of which are still untouched.
/// Keeps the array's tally in step with them.
class Members {
 public:
  Members() = default;
  Members(const JobReader& reader, JobNumber array, const ArrayTally& tally);

  /// The member's status, made on first touch. Null if it has ended or does not exist.
  JobStatus* touch(MemberIndex index, const JobSpec& spec, JobStatus& array);

  /// Takes note of a change to a touched member. An ended one is forgotten.
  void account(MemberIndex index, State was, bool had_started, JobStatus& array);

  /// The lowest member that could start.
  [[nodiscard]] std::optional<MemberIndex> next_to_start(const JobSpec& spec,
                                                         const ArrayTally& tally) const;
  [[nodiscard]] std::vector<MemberIndex> live() const;
  [[nodiscard]] std::vector<MemberIndex> on_nodes() const;
  /// Null unless the member is live, and has a record.
  [[nodiscard]] const JobStatus* touched(MemberIndex index) const;
  /// Of one of the array's members, without touching it. Nothing if it has ended by itself.
  [[nodiscard]] std::optional<State> state_of(MemberIndex index, const JobStatus& array) const;
  /// The member that is on nodes under this allocation.
  [[nodiscard]] std::optional<MemberIndex> holder_of(AllocationId allocation) const;

 private:
  std::map<MemberIndex, JobStatus> live_;
  std::set<MemberIndex> queued_;
  std::map<AllocationId, MemberIndex> on_nodes_;
  std::set<MemberIndex> touched_past_frontier_;
};

}  // namespace drover
