#include "actors/system/actor_registry.hpp"

#include <optional>
#include <utility>

#include "actors/dependencies/dependency_tracker.hpp"
#include "actors/journal/journal_actor.hpp"
#include "actors/planner/planner_actor.hpp"
#include "os/host.hpp"

namespace drover {

template <class Message, class State>
Address<Message> ActorRegistry::spawn(State state, Thread thread) {
  return system_.spawn<Message>(thread,
                                [this, state = std::move(state)](Message&& message) mutable {
                                  if constexpr (requires { state.handle(message, *this); }) {
                                    state.handle(std::move(message), *this);
                                  } else {
                                    state.handle(std::move(message), os::now(), *this);
                                  }
                                });
}

ActorRegistry::ActorRegistry(Store& store, RecoveredState state, Duration history,
                             GatewaySink to_gateway, std::function<void()> wake_scribe,
                             Replicator* replicator)
    : reader_(store.latest()),
      to_gateway_(std::move(to_gateway)),
      wake_scribe_(std::move(wake_scribe)),
      journal_worker_([this](const std::exception& error) {
        to_gateway_(StoreFailed{{Fault::system, error.what()}});
      }),
      system_([this](const Error& error) { to_gateway_(StoreFailed{error}); }),
      policy_(state.planner.policy()) {
  const auto uptime = [start = os::steady_now()] { return os::steady_now() - start; };
  journal_ = spawn<JournalMessage>(
      JournalActor(store, std::move(state.builder), std::move(state.quotas),
                   {history, os::now(), uptime}, policy_, std::move(state.campaigns),
                   {.worker = &journal_worker_, .replicator = replicator}),
      Thread::own);
  planner_ = spawn<PlannerMessage>(PlannerActor(std::move(state.planner)));
  dependency_tracker_ = spawn<DependencyMessage>(DependencyTracker(reader_));
  for (auto& [name, queue] : state.queues) {
    queues_[name] = spawn<QueueMessage>(std::move(queue));
  }
  for (const NodeRecord& record : reader_.nodes()) {
    known_nodes_[record.name] = record;
  }
  for (auto& [name, node] : state.nodes) {
    nodes_[name] = spawn<NodeMessage>(std::move(node));
  }
  for (const std::string& name : state.busy_nodes) {
    to_node(name, Tick{}, kAtOnce);
  }
  {
    const std::scoped_lock lock(nodes_mutex_);
    configure_nodes();
  }
  planner_.send(Tick{});
  dependency_tracker_.send(std::move(state.waiting));
  journal_.send(Tick{});
}

ActorRegistry::~ActorRegistry() {
  system_.halt();
  journal_worker_.finish();
}

void ActorRegistry::add_request_lane(std::function<void(ClientRequest)> serve) {
  request_lanes_.push_back(system_.spawn<RequestMessage>(
      Thread::own, [serve = std::move(serve)](RequestMessage message) {
        serve(std::get<ClientRequest>(std::move(message)));
      }));
}

ActorRegistry::JobAddress ActorRegistry::actor_for(JobNumber job, std::vector<JobAddress>& spare) {
  if (spare.empty()) {
    const auto state = std::make_shared<std::optional<JobActor>>();
    const auto handle = [this, state](const JobMessage& message) {
      state->value().handle(message, os::now(), *this);
    };
    spare.push_back({system_.spawn<JobMessage>(Thread::shared, handle), state});
  }
  JobAddress actor = std::move(spare.back());
  spare.pop_back();
  actor.state->emplace(job, reader_);
  return actor;
}

void ActorRegistry::to_job(JobNumber job, const JobMessage& message) {
  Address<JobMessage> address;
  {
    JobShard& shard = job_shards_.at(value_of(job) % job_shards_.size());
    const std::scoped_lock lock(shard.mutex);
    address = shard.table.count_message(job, [&] { return actor_for(job, shard.spare); }).address;
  }
  address.send(message);
}

void ActorRegistry::passivate(const Passivate& request) {
  constexpr size_t kMostSpareInShard = 64;
  // Declared first so that it outlives the lock, because ending an actor takes time.
  std::optional<JobAddress> passivated;
  auto& [mutex, table, spare] = job_shards_.at(value_of(request.job) % job_shards_.size());
  const std::scoped_lock lock(mutex);
  passivated = table.passivate(request);
  if (passivated && spare.size() < kMostSpareInShard) {
    // The request was the last thing that the actor did, so it no longer uses its state.
    *passivated->state = std::nullopt;
    spare.push_back(std::move(*passivated));
  }
}

void ActorRegistry::to_node(const std::string& node, const NodeMessage& message, Duration delay) {
  Address<NodeMessage> address;
  {
    const std::scoped_lock lock(nodes_mutex_);
    const auto [found, is_new] = nodes_.try_emplace(node);
    if (is_new) {
      found->second = spawn<NodeMessage>(Node({.name = node}, reader_, policy_));
    }
    address = found->second;
  }
  address.send(message, delay);
}

void ActorRegistry::to_queue(const std::string& queue, const QueueMessage& message) {
  const std::scoped_lock lock(queues_mutex_);
  queues_.at(queue).send(message);
}

void ActorRegistry::to_all_queues(const NodeRecord& node) {
  const std::scoped_lock lock(queues_mutex_);
  known_nodes_[node.name] = node;
  for (const auto& [name, queue] : queues_) {
    queue.send(node);
  }
}

void ActorRegistry::configure_nodes() {
  // A node of a pool needs an actor before it has ever joined, in order to be woken.
  for (const NodeConfig& declared : policy_.nodes) {
    if (!nodes_.contains(declared.name) &&
        !policy_.node(declared.name).merged_for(expected_node(declared)).pool.empty()) {
      nodes_[declared.name] = spawn<NodeMessage>(Node({.name = declared.name}, reader_, policy_));
    }
  }
  for (const auto& [name, node] : nodes_) {
    node.send(policy_.node(name));
  }
}

void ActorRegistry::adopt(const Policy& policy) {
  const std::scoped_lock lock(queues_mutex_, nodes_mutex_);
  policy_ = policy;
  configure_nodes();
  for (const auto& [name, queue] : queues_) {
    queue.send(policy);
  }
  for (const QueueConfig& config : policy.queues) {
    if (!queues_.contains(config.name)) {
      Queue queue(config.name, policy);
      for (const auto& [name, node] : known_nodes_) {
        queue.add_node(node);
      }
      queues_[config.name] = spawn<QueueMessage>(std::move(queue));
    }
  }
  journal_.send(policy);
  planner_.send(policy);
}

void ActorRegistry::to_planner(const PlannerMessage& message, Duration delay) {
  planner_.send(message, delay);
}

void ActorRegistry::to_dependency_tracker(const DependencyMessage& message, Duration delay) {
  dependency_tracker_.send(message, delay);
}

void ActorRegistry::to_journal(const JournalMessage& message, Duration delay) {
  journal_.send(message, delay);
}

void ActorRegistry::to_gateway(const GatewayMessage& message) { to_gateway_(message); }

void ActorRegistry::to_request_lane(size_t lane, const RequestMessage& message) {
  request_lanes_.at(lane).send(message);
}

}  // namespace drover
