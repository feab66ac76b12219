// The part of Node that delivers the launches of chains, and finds out which of them have started.
// docs/contributing/launching-ahead.md describes the whole exchange.

#include <chrono>
#include <utility>

#include "actors/node/launch_order.hpp"
#include "actors/node/node.hpp"

namespace drover {
namespace {

/// A user's command waits for the answer to a recall. After this, the launch counts as started.
constexpr Duration kLongestRecall = std::chrono::seconds(2);

}  // namespace

void Node::launch_in_chain(Attempt& attempt, Outbox& out) {
  const AttemptId id = attempt.launch.attempt;
  const ChainLink link = attempt.launch.link.value();
  // An agent of release 0.1.0 knows no chains.
  if (session_ && record_.state == NodeState::up && record_.facts.revision > 0 &&
      attempt.launch.node_role.own().incarnation == incarnation_ && superseded_.empty() &&
      !has_unknown_attempt_of(id.job)) {
    ChainedLaunchOrder chained{make_launch_order(*reader_, attempt.launch), std::nullopt,
                               link.allocation, link.patience};
    if (add_owner_uid(chained.order, out)) {
      std::vector<AttemptId>& chain = chains_[link.chain];
      chained.after = chain.empty() ? std::nullopt : std::optional(chain.back());
      chain.push_back(id);
      attempt.is_with_agent = true;
      tell_agent(std::move(chained), out);
      return;
    }
  }
  on(LaunchOutcome{id, link.allocation, false}, out);
}

void Node::on(const LaunchOutcome& outcome, Outbox& out) {
  Attempt* attempt = find_in_chain(outcome.attempt, outcome.allocation);
  if (attempt == nullptr || (outcome.has_started && !std::exchange(attempt->is_ahead, false))) {
    return;
  }
  out.to_job(outcome.attempt.job.number, outcome);
  if (!outcome.has_started) {
    out.to_gateway(NodeOccupancy{record_.name, attempt->launch.owner, outcome.attempt.job, false});
    leave_chain(*attempt);
    attempts_.erase(outcome.attempt);
  }
}

void Node::on(const RecallOrder& recall, Outbox& out) {
  if (find_in_chain(recall.attempt, recall.allocation) != nullptr) {
    tell_agent(recall, out);
    out.to_node(record_.name, RecallOverdue{recall}, session_ ? kLongestRecall : kAtOnce);
  }
}

void Node::on(const RecallOverdue& overdue, Outbox& out) {
  // The attempt stays marked as ahead, so that the agent is asked again when it is back.
  if (const auto& [id, allocation] = overdue.recall; find_in_chain(id, allocation) != nullptr) {
    out.to_job(id.job.number, LaunchOutcome{id, allocation, true});
  }
}

void Node::recall(const Attempt& attempt, Outbox& out) const {
  tell_agent(RecallOrder{attempt.launch.attempt, attempt.launch.link.value().allocation}, out);
}

void Node::leave_chain(const Attempt& attempt) {
  const std::optional<ChainLink>& link = attempt.launch.link;
  if (const auto chain = link ? chains_.find(link->chain) : chains_.end(); chain != chains_.end()) {
    std::erase(chain->second, attempt.launch.attempt);
    if (chain->second.empty()) {
      chains_.erase(chain);
    }
  }
}

Node::Attempt* Node::find_in_chain(const AttemptId& id, AllocationId allocation) {
  const auto found = attempts_.find(id);
  return found != attempts_.end() && !found->second.is_reported && found->second.launch.link &&
                 found->second.launch.link->allocation == allocation
             ? &found->second
             : nullptr;
}

}  // namespace drover
