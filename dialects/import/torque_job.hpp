#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dialects/common/drafting.hpp"

namespace drover::cli::import {

/// A job, or an array with its members, as Torque's qstat -f -x shows it.
struct TorqueJob {
  JobNumber number{};
  /// Of the job, or of a member that waits. Resources go by names such as "Resource_List.mem".
  std::map<std::string, std::string> attributes;
  bool is_array = false;
  bool has_unlike_members = false;
  std::optional<MemberIndex> index;  ///< Of that member.
  size_t members_listed = 0;
  std::set<MemberIndex> waiting_members;
  std::set<MemberIndex> held_members;

  [[nodiscard]] std::string get(const std::string& name) const;
  [[nodiscard]] bool is_waiting() const;
  /// "u", "o" or nothing. The holds of dependencies and array limits are not among them.
  [[nodiscard]] std::string hold() const;
};

Result<std::map<JobNumber, TorqueJob>> read_listing(const std::string& path);

/// Its owner, as when the job was submitted.
Submitter submitter_of(const TorqueJob& job);
/// Without its dependencies and holds.
Result<Draft> draft_of(const TorqueJob& job, const Script& script, const Submitter& submitter,
                       Warnings& warnings);

}  // namespace drover::cli::import
