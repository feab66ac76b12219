// The part of the simulation that plays the clients, and the nodes with their leases.

#include <algorithm>

#include "tests/simulation/ensure.hpp"
#include "tests/simulation/failover/failover.hpp"

namespace drover::test::failover {

using namespace std::chrono_literals;

namespace {

constexpr Duration kLease = 1s;
constexpr Duration kBetweenHeartbeats = 400ms;

}  // namespace

uint32_t Simulation::submit() {
  send_submission(++last_key_);
  return last_key_;
}

/// The client tries every server that thinks it leads, deposed or not, until it has its answer.
void Simulation::send_submission(uint32_t key) {
  if (history_.is_answered(key)) {
    return;
  }
  after(400ms, [this, key] { send_submission(key); });
  for (size_t server = 0; server < servers_.size(); ++server) {
    on_process(server, 1ms, [this, server, key](Process& process) {
      const auto answer = [this, server, key] {
        if (travel(server, kFirstNode) || travel(server, kFirstNode + 1)) {
          history_.on_answer(key, servers_[server].disk.job_of(key).value());
        }
      };
      if (process.is_serving && process.tasks.size() < 8) {
        process.tasks.push_back({Change{Change::Kind::submit, key}, answer});
        advance(server, {});
      }
    });
  }
}

/// A node stays with its server for as long as that renews its lease, even if it has been deposed.
void Simulation::send_heartbeat(size_t node) {
  after(kBetweenHeartbeats, [this, node] { send_heartbeat(node); });
  Node& own = nodes_.at(node);
  if (own.renewed + kBetweenHeartbeats < now_) {
    own.server = (own.server + 1) % servers_.size();
  }
  if (const std::optional<Duration> delay = travel(kFirstNode + node, own.server)) {
    on_process(own.server, *delay,
               [this, server = own.server, node, sent = now_](Process& process) {
                 const bool asks_first = bug_ != PlantedBug::deposed_renewal;
                 if (!process.is_serving || (asks_first && process.tasks.size() >= 8)) {
                   return;
                 }
                 if (servers_[server].disk.assigned_node() == node) {
                   process.assigned_node_silence = 0;
                 }
                 const auto renewal = [this, server, node, sent] { renew(server, node, sent); };
                 asks_first ? process.tasks.push_back({{}, renewal}) : renewal();
                 advance(server, {});
               });
  }
}

void Simulation::renew(size_t server, size_t node, Duration sent) {
  const bool has_job =
      servers_[server].disk.assigned_node() == node && !servers_[server].process->is_reassigning;
  if (const std::optional<Duration> delay = travel(server, kFirstNode + node)) {
    after(*delay, [this, node, sent, has_job] {
      Node& own = nodes_.at(node);
      if (sent > own.renewed) {
        own = {own.server, has_job, sent + kLease, sent};
      }
      ensure(!std::ranges::all_of(
                 nodes_, [&](const Node& one) { return one.has_job && now_ < one.lease_ends; }),
             "two attempts of the job run at once");
    });
  }
}

/// A leader counts a lease from its own start at the earliest.
void Simulation::watch_lease(size_t server) {
  Process& process = servers_[server].process.value();
  if (!process.is_serving || process.is_reassigning ||
      ++process.assigned_node_silence <=
          static_cast<replication::Ticks>(kLease / replication::kTickLength) + 1) {
    return;
  }
  note("jobs that are given to the other node");
  process.is_reassigning = true;
  const auto then = [&process] {
    process.is_reassigning = false;
    process.assigned_node_silence = 0;
  };
  process.tasks.push_back(
      {Change{Change::Kind::assign, 1 - servers_[server].disk.assigned_node()}, then});
}

}  // namespace drover::test::failover
