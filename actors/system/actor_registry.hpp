#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/job/job_actor.hpp"
#include "actors/job/job_actor_table.hpp"
#include "actors/journal/replicator.hpp"
#include "actors/system/actor_system.hpp"
#include "actors/system/recovery.hpp"
#include "actors/system/worker_thread.hpp"
#include "core/protocol/messages/outbox.hpp"

namespace drover {

/// Spawns the server's actors and holds their addresses. It is the Outbox through which they reach
/// each other.
///
/// Each actor wraps a plain class. A job has an actor only while it runs or is being changed; see
/// JobActorTable. The mutexes here guard the addresses, never an actor's state.
class ActorRegistry final : public Outbox {
 public:
  using GatewaySink = std::function<void(const GatewayMessage&)>;

  ActorRegistry(Store& store, RecoveredState state, Duration history, GatewaySink to_gateway,
                std::function<void()> wake_scribe, Replicator* replicator = nullptr);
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

  /// Sends a new policy to every actor that uses it, and spawns the queues that it adds.
  void adopt(const Policy& policy);

  /// Spawns an actor with a thread of its own that serves clients' requests. Lanes are numbered
  /// from 0 in the order of these calls, which must all come before the first request.
  void add_request_lane(std::function<void(ClientRequest)> serve);
  void to_request_lane(size_t lane, const RequestMessage& message);

 private:
  using Thread = ActorSystem::Thread;

  struct JobAddress {
    Address<JobMessage> address;
    std::shared_ptr<std::optional<JobActor>> state;  ///< It is empty while the actor is spare.
  };
  /// Every worker sends to jobs, so their table is divided to keep the workers from one lock.
  struct JobShard {
    std::mutex mutex;
    JobActorTable<JobAddress> table;
    /// Passivated actors, for other jobs to use. Ending one in CAF has to wake its clock's thread.
    std::vector<JobAddress> spare;
  };

  /// Spawns an actor that passes each message to `state.handle()`, with the time if that takes one.
  template <class Message, class State>
  Address<Message> spawn(State state, Thread thread = Thread::shared);
  /// The caller holds the nodes' mutex.
  void configure_nodes();
  JobAddress actor_for(JobNumber job, std::vector<JobAddress>& spare);

  Reader reader_;
  GatewaySink to_gateway_;
  std::function<void()> wake_scribe_;
  WorkerThread journal_worker_;
  // Its destructor waits for the addresses to go, so it is declared before them.
  ActorSystem system_;
  Address<JournalMessage> journal_;
  Address<PlannerMessage> planner_;
  Address<DependencyMessage> dependency_tracker_;
  std::mutex queues_mutex_;
  std::map<std::string, Address<QueueMessage>> queues_;
  std::map<std::string, NodeRecord> known_nodes_;  ///< Kept for the queues that a new policy adds.
  std::vector<Address<RequestMessage>> request_lanes_;
  std::mutex nodes_mutex_;
  Policy policy_;  ///< Kept for the nodes that join later.
  std::unordered_map<std::string, Address<NodeMessage>> nodes_;
  std::array<JobShard, 64> job_shards_;
};

}  // namespace drover
