#include "actors/system/cast.hpp"

#include "actors/dependencies/prerequisites.hpp"
#include "actors/journal/journal.hpp"
#include "actors/system/hosts.hpp"
#include "os/host.hpp"

namespace drover {

template <class Message, class State>
Address<Message> Cast::spawn(State state, Thread thread) {
  return system_.spawn<Message>(thread,
                                [this, state = std::move(state)](Message&& message) mutable {
                                  if constexpr (requires { state.handle(message, *this); }) {
                                    state.handle(std::move(message), *this);
                                  } else {
                                    state.handle(std::move(message), os::now(), *this);
                                  }
                                });
}

Cast::Cast(Store& store, RecoveredState state, Duration history, GatewaySink to_gateway,
           std::function<void()> wake_scribe)
    : reader_(store.latest()),
      to_gateway_(std::move(to_gateway)),
      wake_scribe_(std::move(wake_scribe)),
      system_([this](const Error& error) { to_gateway_(StoreFailed{error}); }),
      policy_(state.planner.policy()) {
  const auto uptime = [start = os::steady_now()] { return os::steady_now() - start; };
  journal_ = spawn<JournalMessage>(Journal(store, std::move(state.ledger), std::move(state.quotas),
                                           {history, os::now(), uptime}),
                                   Thread::own);
  planner_ = spawn<PlannerMessage>(PlannerHost(std::move(state.planner)));
  prerequisites_ = spawn<PrerequisiteMessage>(Prerequisites(reader_));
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
  prerequisites_.send(std::move(state.waiting));
  journal_.send(Tick{});
}

Cast::~Cast() { system_.halt(); }

void Cast::open_desk(std::function<void(Inquiry)> serve) {
  desks_.push_back(
      system_.spawn<DeskMessage>(Thread::own, [serve = std::move(serve)](DeskMessage message) {
        serve(std::get<Inquiry>(std::move(message)));
      }));
}

void Cast::to_job(JobNumber job, const JobMessage& message) {
  Address<JobMessage> address;
  {
    const std::scoped_lock lock(jobs_mutex_);
    JobActor& actor = jobs_[job];
    if (actor.sent++ == 0) {
      actor.address = spawn<JobMessage>(JobHost(job, reader_));
    }
    address = actor.address;
  }
  address.send(message);
}

void Cast::put_to_rest(const Rest& rest) {
  decltype(jobs_)::node_type resting;  // Outlives the lock, because ending an actor takes time.
  const std::scoped_lock lock(jobs_mutex_);
  if (jobs_.at(rest.job).sent == rest.handled) {
    resting = jobs_.extract(rest.job);
  }
}

void Cast::to_node(const std::string& node, const NodeMessage& message, Duration delay) {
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

void Cast::to_queue(const std::string& queue, const QueueMessage& message) {
  const std::scoped_lock lock(queues_mutex_);
  queues_.at(queue).send(message);
}

void Cast::to_all_queues(const NodeRecord& node) {
  const std::scoped_lock lock(queues_mutex_);
  known_nodes_[node.name] = node;
  for (const auto& [name, queue] : queues_) {
    queue.send(node);
  }
}

void Cast::adopt(const Policy& policy) {
  const std::scoped_lock lock(queues_mutex_, nodes_mutex_);
  policy_ = policy;
  for (const auto& [name, node] : nodes_) {
    node.send(policy.node(name));
  }
  for (const auto& [name, queue] : queues_) {
    queue.send(policy);
  }
  for (const QueueConfig& config : policy.queues) {
    if (!queues_.contains(config.name)) {
      Queue queue(config.name, policy);
      for (const auto& [name, node] : known_nodes_) {
        queue.know(node);
      }
      queues_[config.name] = spawn<QueueMessage>(std::move(queue));
    }
  }
  journal_.send(policy);
  planner_.send(policy);
}

void Cast::to_planner(const PlannerMessage& message, Duration delay) {
  planner_.send(message, delay);
}

void Cast::to_prerequisites(const PrerequisiteMessage& message, Duration delay) {
  prerequisites_.send(message, delay);
}

void Cast::to_journal(const JournalMessage& message, Duration delay) {
  journal_.send(message, delay);
}

void Cast::to_gateway(const GatewayMessage& message) { to_gateway_(message); }

void Cast::to_desk(size_t desk, const DeskMessage& message) { desks_.at(desk).send(message); }

}  // namespace drover
