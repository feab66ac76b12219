#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/job/job_actor_table.hpp"
#include "actors/system/actor_system.hpp"
#include "actors/system/recovery.hpp"
#include "core/protocol/outbox.hpp"

namespace drover {

/// The server's actors, and the addresses by which they reach each other.
///
/// Each actor wraps a plain class. A job has one only while it runs or is being
/// changed: the first message spawns it, and it loads its record. The mutexes here guard addresses.
class ActorRegistry final : public Outbox {
 public:
  using GatewaySink = std::function<void(const GatewayMessage&)>;

  ActorRegistry(Store& store, RecoveredState state, Duration history, GatewaySink to_gateway,
                std::function<void()> wake_scribe);
  ActorRegistry(const ActorRegistry&) = delete;
  ActorRegistry& operator=(const ActorRegistry&) = delete;
  ~ActorRegistry() override;

  void to_job(JobNumber job, const JobMessage& message) override;
  void to_queue(const std::string& queue, const QueueMessage& message) override;
  void to_all_queues(const NodeRecord& node) override;
  void to_node(const std::string& node, const NodeMessage& message, Duration delay) override;
  void to_planner(const PlannerMessage& message, Duration delay) override;
  void to_dependency_tracker(const DependencyMessage& message, Duration delay) override;
  void to_journal(const JournalMessage& message, Duration delay) override;
  void to_gateway(const GatewayMessage& message) override;
  void wake_scribe() override { wake_scribe_(); }
  void passivate(const Passivate& request) override;

  /// Gives a new policy to all that go by it, and spawns the queues that it adds.
  void adopt(const Policy& policy);

  /// Spawns an actor with a thread of its own for clients' requests. Call before any traffic.
  /// Desks are numbered from 0.
  void add_request_lane(std::function<void(ClientRequest)> serve);
  void to_request_lane(size_t lane, const RequestMessage& message);

 private:
  using Thread = ActorSystem::Thread;

  /// An actor that hands each message to `state`, with the time if it asks for that.
  template <class Message, class State>
  Address<Message> spawn(State state, Thread thread = Thread::shared);

  Reader reader_;
  GatewaySink to_gateway_;
  std::function<void()> wake_scribe_;
  ActorSystem system_;  // Declared before the addresses, because it waits for them to go.
  Address<JournalMessage> journal_;
  Address<PlannerMessage> planner_;
  Address<DependencyMessage> dependency_tracker_;
  std::mutex queues_mutex_;
  std::map<std::string, Address<QueueMessage>> queues_;
  std::map<std::string, NodeRecord>
      known_nodes_;  ///< What a queue that is spawned later has missed.
  std::vector<Address<RequestMessage>> request_lanes_;
  std::mutex nodes_mutex_;
  Policy policy_;  ///< For nodes that are spawned later.
  std::unordered_map<std::string, Address<NodeMessage>> nodes_;
  std::mutex jobs_mutex_;
  JobActorTable<Address<JobMessage>> jobs_;
};

}  // namespace drover
