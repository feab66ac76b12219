#pragma once

#include <map>
#include <optional>
#include <set>

#include "actors/job/members_by_request.hpp"
#include "core/model/status/job_reader.hpp"

namespace drover {

/// The live members of one array. A member gets a status of its own when it is first "touched",
/// that is, started or changed. Until then it is only a count in the array's tally, which this
/// class keeps up to date.
class Members {
 public:
  Members() = default;
  Members(const JobReader& reader, JobNumber array, const ArrayTally& tally);

  /// Returns the member's status, and creates it if the member was untouched. It is null if the
  /// member has ended or does not exist.
  JobStatus* touch(MemberIndex index, const JobSpec& spec, JobStatus& array);

  /// Updates the tally after a change to a touched member. A member that has ended is forgotten.
  void account(MemberIndex index, State was, bool had_started, JobStatus& array);

  /// Takes back a member that has ended, in order to retry it. It keeps its state until it is
  /// changed.
  JobStatus& take_back(MemberIndex index, JobStatus member, ArrayTally& tally);
  /// Like touch(), but also for an untouched member that has been cancelled.
  JobStatus* touch_even_if_cancelled(MemberIndex index, const JobSpec& spec, JobStatus& array);

  /// Works out ArrayTally::next. It stays with one request for as long as members have that.
  void choose_next(const JobSpec& spec, ArrayTally& tally);
  /// Call it when the parts of the rows' requests that count have changed.
  void forget_rows() { upcoming_ = {}; }
  /// The member with the lowest index that could start with the request that was chosen.
  [[nodiscard]] std::optional<MemberIndex> next_to_start(const JobSpec& spec,
                                                         const ArrayTally& tally);

  [[nodiscard]] bool is_loaded() const { return rows_.has_value(); }
  [[nodiscard]] std::vector<MemberIndex> live() const;
  [[nodiscard]] std::vector<MemberIndex> on_nodes() const;
  [[nodiscard]] const std::set<MemberIndex>& launched_ahead() const { return launched_ahead_; }
  /// Returns null unless the member is live and has been touched.
  [[nodiscard]] const JobStatus* touched(MemberIndex index) const;
  /// The state of a member, which stays untouched. There is none if the member was touched and has
  /// ended.
  [[nodiscard]] std::optional<State> state_of(MemberIndex index, const JobStatus& array) const;
  /// The member that runs under this allocation.
  [[nodiscard]] std::optional<MemberIndex> holder_of(AllocationId allocation) const;

 private:
  void look_ahead(const JobSpec& spec, const ArrayTally& tally);

  std::optional<RowReader> rows_;
  std::map<MemberIndex, JobStatus> live_;
  /// The next few untouched members of a sweep whose rows have requests.
  MembersByRequest upcoming_;
  MembersByRequest queued_;  ///< Without those that have been launched ahead.
  std::set<MemberIndex> launched_ahead_;
  std::map<AllocationId, MemberIndex> on_nodes_;
  /// Every member below the tally's frontier has been touched. These are the touched ones above it.
  std::set<MemberIndex> touched_past_frontier_;
};

}  // namespace drover
