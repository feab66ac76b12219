#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/archive.hpp"
#include "core/outbox.hpp"

namespace drover {

/// Owns what waiting jobs wait for, and tells each when its wait is over or hopeless.
///
/// It reads a parent's committed status once and then follows committed events. The two may
/// overlap, which is harmless because a verdict never changes.
class Prerequisites {
 public:
  explicit Prerequisites(const Archive& archive) : archive_(&archive) {}

  void handle(const PrerequisiteMessage& message, Time now, Outbox& out);

 private:
  struct Edge {
    JobNumber child;
    Condition condition;
  };
  struct MemberwiseEdge {
    JobNumber child;
    Condition condition;
    std::vector<bool> is_settled;  ///< By position among the child's members.
  };
  /// An array that waits member by member.
  struct MemberwiseChild {
    std::vector<MemberIndex> indexes;
    std::vector<uint8_t> unmet;
  };
  /// Verdicts on one child's members, sent together so that they cost one commit.
  struct Rulings {
    DependenciesMet met;
    DependencyImpossible impossible;
  };

  void watch(JobNumber number, Outbox& out);
  void watch_memberwise(const JobDefinition& child, Outbox& out);
  void on_event(const Event& event, Outbox& out);
  /// Returns whether the edge is settled.
  bool judge(const Edge& edge, const JobId& parent, const Standing& standing, Outbox& out);
  void judge_member(MemberwiseEdge& edge, MemberIndex index, const Standing& standing,
                    Rulings& rulings);
  void judge_untouched(MemberwiseEdge& edge, Rulings& rulings);
  static void announce(const MemberwiseEdge& edge, JobNumber parent, Rulings rulings, Outbox& out);
  void ring_alarms(Time now, Outbox& out);

  const Archive* archive_;
  std::multimap<JobId, Edge> edges_by_parent_;
  std::unordered_map<JobNumber, size_t> unmet_by_child_;
  std::multimap<JobNumber, MemberwiseEdge> memberwise_by_parent_;
  std::unordered_map<JobNumber, MemberwiseChild> memberwise_children_;
  std::set<std::pair<Time, JobNumber>> alarms_;
  Time next_tick_ = kNever;
};

/// Whether Prerequisites has anything to do for this job.
bool has_prerequisites(const JobSpec& spec, const JobStatus& status);

}  // namespace drover
