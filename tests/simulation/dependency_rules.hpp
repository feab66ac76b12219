#pragma once

#include <set>
#include <vector>

#include "storage/reader.hpp"

namespace drover::test {

/// The rules for dependencies, worked out from jobs' plain states and with none of the server's
/// own summaries. Each check throws on a broken rule.
class DependencyRules {
 public:
  explicit DependencyRules(const Reader& store) : store_(&store) {}

  /// `scripts_started` has the attempts whose scripts have really run on a node.
  /// `delivered` has those whose kept files were delivered, which a repeated result may list again.
  void check_may_start(const JobId& id, const std::set<AttemptId>& scripts_started,
                       const std::set<AttemptId>& delivered) const;
  /// Checks that no job was skipped whose dependencies were met. Call it once every job has ended.
  void check_skips_were_due(JobNumber job) const;
  /// The members of an array, or else the job or member itself.
  [[nodiscard]] std::vector<JobId> parts_of(const JobId& id) const;

 private:
  /// The dependencies of a job or member. A member-by-member one is turned into one on the matching
  /// member, and a group of alternatives is left out once one of them is met.
  [[nodiscard]] std::vector<Dependency> dependencies_of(const JobId& part) const;

  void check_parent_ran(const JobId& id, const Dependency& dependency,
                        const std::set<AttemptId>& scripts_started) const;
  [[nodiscard]] bool is_met(const Dependency& dependency) const;
  [[nodiscard]] bool has_failed(const JobId& part) const;
  [[nodiscard]] bool has_halted(const JobId& part) const;
  /// Whether it has ended and, if it was skipped, whether all the jobs that it still waited for
  /// have ended too.
  [[nodiscard]] bool is_over(const JobId& part) const;

  const Reader* store_;
};

}  // namespace drover::test
