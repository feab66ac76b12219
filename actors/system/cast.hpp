#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/system/actor_system.hpp"
#include "actors/system/recovery.hpp"
#include "core/protocol/outbox.hpp"

namespace drover {

/// The server's actors, and the addresses by which they reach each other.
///
/// Each actor wraps a plain class. A job has one only while it runs or is being
/// changed: the first message spawns it, and it loads its record. The mutexes here guard addresses.
class Cast final : public Outbox {
 public:
  using GatewaySink = std::function<void(const GatewayMessage&)>;

  Cast(Store& store, RecoveredState state, Duration history, GatewaySink to_gateway,
       std::function<void()> wake_scribe);
  Cast(const Cast&) = delete;
  Cast& operator=(const Cast&) = delete;
  ~Cast() override;

  void to_job(JobNumber job, const JobMessage& message) override;
  void to_queue(const std::string& queue, const QueueMessage& message) override;
  void to_all_queues(const NodeRecord& node) override;
  void to_node(const std::string& node, const NodeMessage& message, Duration delay) override;
  void to_planner(const PlannerMessage& message, Duration delay) override;
  void to_prerequisites(const PrerequisiteMessage& message, Duration delay) override;
  void to_journal(const JournalMessage& message, Duration delay) override;
  void to_gateway(const GatewayMessage& message) override;
  void wake_scribe() override { wake_scribe_(); }
  void put_to_rest(const Rest& rest) override;

  /// Gives a new policy to all that go by it, and spawns the queues that it adds.
  void adopt(const Policy& policy);

  /// Spawns an actor with a thread of its own for clients' requests. Call before any traffic.
  /// Desks are numbered from 0.
  void open_desk(std::function<void(Inquiry)> serve);
  void to_desk(size_t desk, const DeskMessage& message);

 private:
  using Thread = ActorSystem::Thread;
  struct JobActor {
    Address<JobMessage> address;
    uint64_t sent = 0;
  };

  /// An actor that hands each message to `state`, with the time if it asks for that.
  template <class Message, class State>
  Address<Message> spawn(State state, Thread thread = Thread::shared);

  Reader reader_;
  GatewaySink to_gateway_;
  std::function<void()> wake_scribe_;
  ActorSystem system_;  // Declared before the addresses, because it waits for them to go.
  Address<JournalMessage> journal_;
  Address<PlannerMessage> planner_;
  Address<PrerequisiteMessage> prerequisites_;
  std::mutex queues_mutex_;
  std::map<std::string, Address<QueueMessage>> queues_;
  std::map<std::string, NodeRecord>
      known_nodes_;  ///< What a queue that is spawned later has missed.
  std::vector<Address<DeskMessage>> desks_;
  std::mutex nodes_mutex_;
  Policy policy_;  ///< For nodes that are spawned later.
  std::unordered_map<std::string, Address<NodeMessage>> nodes_;
  std::mutex jobs_mutex_;
  std::unordered_map<JobNumber, JobActor> jobs_;
};

}  // namespace drover
