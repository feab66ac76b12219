#pragma once

#include <list>
#include <map>
#include <set>

#include "storage/reader.hpp"
#include "tests/simulation/ensure.hpp"
#include "tests/simulation/hold_rules.hpp"
#include "tests/simulation/simulated_node.hpp"

namespace drover::test {

/// Sees all of a simulated cluster, and checks it against Drover's guarantees. Each check throws if
/// it finds one broken.
class Oracle {
 public:
  Oracle(const Reader& store, const std::list<SimulatedNode>& nodes, NamedAmounts licences)
      : store_(&store), nodes_(&nodes), licences_(std::move(licences)) {}

  void on_acknowledged(JobNumber job, const std::string& name);
  void on_ready(const SimulatedNode& node, const AttemptId& attempt) {
    ready_.emplace(attempt, node.name());
  }
  void on_script_not_started(const AttemptId& attempt) { scripts_started_.erase(attempt); }
  void on_delivered(const AttemptId& attempt) { delivered_.insert(attempt); }
  /// An operator's forced start may exceed an array's limit on running members.
  void on_forced_start(JobNumber job) { forced_.insert(job); }
  /// What has succeeded by now must never run again.
  void note_successes();
  /// `latest` is the latest time that the server's clock has shown, since it may jump back.
  void check_launch(const SimulatedNode& node, const LaunchOrder& order, Time latest);
  static void check_room(const SimulatedNode& node, Resources more = {});
  void check_what_executes() const;
  void check_nothing_is_lost() const;
  void check_the_end() const;
  void check_history_is_gone() const;

  [[nodiscard]] const std::map<JobNumber, std::string>& acknowledged() const {
    return acknowledged_;
  }
  HoldRules& holds() { return holds_; }
  [[nodiscard]] size_t launches() const { return launched_.size(); }
  [[nodiscard]] size_t keys_in(keys::Table table) const;

 private:
  void check_prerequisites(const JobId& id, const JobSpec& spec, Time latest) const;

  const Reader* store_;
  HoldRules holds_{*store_};
  const std::list<SimulatedNode>* nodes_;
  NamedAmounts licences_;
  std::map<JobNumber, std::string> acknowledged_;
  std::map<AttemptId, NamedAmounts> licences_by_attempt_;
  std::set<std::pair<AttemptId, std::string>> launched_;
  std::set<std::pair<AttemptId, std::string>> ready_;
  std::set<JobNumber> forced_;
  std::set<AttemptId> scripts_started_;
  std::set<AttemptId> delivered_;
  std::map<JobId, uint32_t> attempts_at_success_;
};

}  // namespace drover::test
