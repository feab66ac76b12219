#include "tests/simulation/simulated_server.hpp"

namespace drover::test {
namespace {

RecoveredState recover_next(const Reader& reader, const Policy& policy, Time now, PlantedBug bug) {
  StoreMeta meta = reader.meta().value_or(StoreMeta{});
  meta.epoch = Epoch{value_of(meta.epoch) + 1};
  RecoveredState state = recover(reader, meta, policy, now);
  if (bug == PlantedBug::forgotten_allocation) {
    reader.for_each_running([&](const JobId& /*id*/, const JobStatus& attempt) {
      state.planner.release({attempt.allocation.value().id}, now);
    });
  }
  return state;
}

}  // namespace

SimulatedServer::SimulatedServer(Store& store, const Clocks& clocks, const Policy& policy,
                                 Duration history, GatewaySink to_gateway, PlantedBug bug)
    : clocks_(&clocks),
      policy_(policy),
      bug_(bug),
      to_gateway_(std::move(to_gateway)),
      reader_(store.latest()),
      state_(recover_next(reader_, policy, clocks.wall(), bug)),
      planner_(std::move(state_.planner)),
      dependency_tracker_(reader_) {
  store.commit(state_.builder.close_batch()).map_error([](const Error& error) {
    throw std::runtime_error(error.message);
  });
  const auto uptime = [&clocks, start = clocks.steady] { return clocks.steady - start; };
  journal_.emplace(store, std::move(state_.builder), std::move(state_.quotas),
                   Retention{history, clocks.wall(), uptime}, policy, std::move(state_.campaigns),
                   Journal::Writers{this, Bytes{400}});
  for (const std::string& node : state_.busy_nodes) {
    to_node(node, Tick{}, kAtOnce);
  }
  to_dependency_tracker(state_.waiting, kAtOnce);
  to_journal(Tick{}, kAtOnce);
}

bool SimulatedServer::step(Random& random) {
  while (!timers_.empty() && timers_.begin()->first <= clocks_->steady) {
    auto [mailbox, handling] = std::move(timers_.extract(timers_.begin()).mapped());
    post(mailbox, kAtOnce, std::move(handling));
  }
  if (mailboxes_.empty()) {
    return false;
  }
  const auto mailbox = random.pick(mailboxes_);
  const Handling handle = std::move(mailbox->second.front());
  mailbox->second.pop_front();
  if (mailbox->second.empty()) {
    mailboxes_.erase(mailbox);
  }
  handle();
  return true;
}

void SimulatedServer::start(std::function<void()> task) {
  journal_task_ = std::move(task);
  post("journal's worker", kAtOnce, [this] { finish(); });
}

void SimulatedServer::finish() {
  if (const std::function<void()> task = std::exchange(journal_task_, nullptr)) {
    task();
  }
}

void SimulatedServer::post(const std::string& mailbox, Duration delay, Handling handling) {
  if (delay > kAtOnce) {
    timers_.emplace(clocks_->steady + delay, std::pair(mailbox, std::move(handling)));
  } else {
    mailboxes_[mailbox].push_back(std::move(handling));
  }
}

void SimulatedServer::to_job(JobNumber job, const JobMessage& message) {
  jobs_.count_message(job, [&] {
    ++jobs_in_memory_;
    return JobActor(job, reader_);
  });
  post(to_string(JobId{job}), kAtOnce,
       [this, job, message] { jobs_.at(job).handle(message, clocks_->wall(), *this); });
}

void SimulatedServer::passivate(const Passivate& request) {
  if (jobs_.passivate(request)) {
    --jobs_in_memory_;
  }
}

void SimulatedServer::to_all_queues(const NodeRecord& node) {
  for (const auto& [name, queue] : state_.queues) {
    to_queue(name, node);
  }
}

void SimulatedServer::to_queue(const std::string& queue, const QueueMessage& message) {
  post(queue, kAtOnce, [this, queue, message] { state_.queues.at(queue).handle(message, *this); });
}

void SimulatedServer::to_node(const std::string& node, const NodeMessage& message, Duration delay) {
  if (bug_ == PlantedBug::early_requeue && std::holds_alternative<Tick>(message)) {
    delay /= 3;
  }
  post(node, delay, [this, node, message] {
    state_.nodes.try_emplace(node, NodeRecord{.name = node}, reader_, policy_)
        .first->second.handle(message, clocks_->wall(), *this);
  });
}

void SimulatedServer::to_planner(const PlannerMessage& message, Duration delay) {
  post("planner", delay, [this, message] { planner_.handle(message, clocks_->wall(), *this); });
}

void SimulatedServer::to_dependency_tracker(const DependencyMessage& message, Duration delay) {
  // Mailboxes are picked by their order, so another name here would change what every seed does.
  post("prerequisites", delay,
       [this, message] { dependency_tracker_.handle(message, clocks_->wall(), *this); });
}

void SimulatedServer::to_journal(const JournalMessage& message, Duration delay) {
  post("journal", delay,
       [this, message] { journal_.value().handle(message, clocks_->wall(), *this); });
}

void SimulatedServer::to_gateway(const GatewayMessage& message) {
  post("gateway", kAtOnce, [this, message] { to_gateway_(message); });
}

}  // namespace drover::test
