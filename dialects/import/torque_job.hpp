#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dialects/common/drafting.hpp"

namespace drover::frontend::import {

/// A job, or an array with its members, as Torque's qstat -f -x lists it.
struct TorqueJob {
  JobNumber number{};
  /// The attributes of the job or, for an array, of one member that is waiting. Resources have
  /// names such as "Resource_List.mem".
  std::map<std::string, std::string> attributes;
  bool is_array = false;
  bool has_unlike_members = false;
  std::optional<MemberIndex> index;  ///< The index of the member that `attributes` describes.
  size_t members_listed = 0;
  std::set<MemberIndex> waiting_members;
  std::set<MemberIndex> held_members;

  [[nodiscard]] std::string get(const std::string& name) const;
  [[nodiscard]] bool is_waiting() const;
  /// The hold to carry over: "u" for a user's, "o" for an operator's, or nothing. It ignores the
  /// holds that Torque sets for dependencies and for an array's limit.
  [[nodiscard]] std::string hold() const;
};

Result<std::map<JobNumber, TorqueJob>> read_listing(const std::string& path);

/// Reconstructs the job's owner, host, directory and variables as they were at submission.
Submitter submitter_of(const TorqueJob& job);
/// Translates the job by turning its attributes back into qsub's options. The caller adds its
/// dependencies and holds.
Result<Draft> draft_of(const TorqueJob& job, const Script& script, const Submitter& submitter,
                       Warnings& warnings);

}  // namespace drover::frontend::import
