#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "actors/dependencies/dependency_tracker.hpp"
#include "actors/job/job_actor.hpp"
#include "actors/job/job_actor_table.hpp"
#include "actors/journal/journal_actor.hpp"
#include "actors/planner/planner_actor.hpp"
#include "actors/system/recovery.hpp"
#include "tests/simulation/planted_bug.hpp"
#include "tests/support/random.hpp"

namespace drover::test {

struct Clocks {
  Duration steady{};
  Duration error{};  ///< How wrong the server's wall clock is. It may jump.

  [[nodiscard]] Time wall() const { return Time(std::chrono::years(50)) + steady + error; }
};

/// The server's classes on a store, with no threads: each step delivers one message from a
/// mailbox picked at random. Destroying it is a crash, and making another is the recovery.
class SimulatedServer final : public Outbox, public Worker {
 public:
  using GatewaySink = std::function<void(const GatewayMessage&)>;

  SimulatedServer(Store& store, const Clocks& clocks, const Policy& policy, Duration history,
                  GatewaySink to_gateway, PlantedBug bug);

  /// Returns false if no message is waiting.
  bool step(Random& random);
  [[nodiscard]] Epoch epoch() const { return reader_.meta().value().epoch; }
  [[nodiscard]] size_t jobs_in_memory() const { return jobs_in_memory_; }

  void to_job(JobNumber job, const JobMessage& message) override;
  void to_queue(const std::string& queue, const QueueMessage& message) override;
  void to_all_queues(const NodeRecord& node) override;
  void to_node(const std::string& node, const NodeMessage& message, Duration delay) override;
  void to_planner(const PlannerMessage& message, Duration delay) override;
  void to_dependency_tracker(const DependencyMessage& message, Duration delay) override;
  void to_journal(const JournalMessage& message, Duration delay) override;
  void to_gateway(const GatewayMessage& message) override;
  void wake_scribe() override {}
  void passivate(const Passivate& request) override;

  /// The task runs at some later step, unless the journal waits for it or the server crashes first.
  void start(std::function<void()> task) override;
  void finish() override;

 private:
  using Handling = std::function<void()>;

  void post(const std::string& mailbox, Duration delay, Handling handling);

  const Clocks* clocks_;
  Policy policy_;
  PlantedBug bug_;
  GatewaySink to_gateway_;
  Reader reader_;
  RecoveredState state_;
  std::optional<JournalActor> journal_;
  std::function<void()> journal_task_;
  PlannerActor planner_;
  DependencyTracker dependency_tracker_;
  JobActorTable<JobActor> jobs_;
  size_t jobs_in_memory_ = 0;
  std::map<std::string, std::deque<Handling>> mailboxes_;
  std::multimap<Duration, std::pair<std::string, Handling>> timers_;
};

}  // namespace drover::test
