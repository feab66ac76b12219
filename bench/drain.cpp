#include "bench/drain.hpp"

#include <algorithm>
#include <csignal>
#include <list>
#include <map>

#include "agent/link.hpp"
#include "bench/workloads.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"
#include "transport/enrolment.hpp"

namespace drover::bench {
namespace {

constexpr Duration kLongestStall = std::chrono::minutes(1);

struct Tally {
  std::map<JobId, uint32_t> launches;
  size_t acknowledged = 0;
};

/// A node whose jobs succeed the moment that they are launched.
class SimulatedNode final : public Executor {
 public:
  SimulatedNode(zmq::context_t& context, const std::string& endpoint, const Passport& passport,
                std::string name, Tally& tally)
      : tally_(&tally),
        link_(context, endpoint, passport,
              {.node = std::move(name),
               .incarnation = Incarnation{random_bits()},
               .capacity = {kSlots, mebibytes(262'144)}},
              *this) {}

  AgentLink& link() { return link_; }

  void remember(const Welcome& /*welcome*/) override {}
  void stop(const StopOrder& /*order*/) override {}
  void restrain(const RestrainOrder& /*order*/) override {}
  void signal(const SignalOrder& /*order*/) override {}
  void renew(std::optional<Stamp> /*lease_end*/) override {}
  void forget(const AttemptId& /*attempt*/) override { ++tally_->acknowledged; }
  void launch(LaunchOrder order) override {
    ++tally_->launches[order.attempt.job];
    const Time now = os::now();
    link_.agent().on_result({order.attempt, {.reason = Reason::exited, .exit_code = 0}, now, now});
  }

 private:
  Tally* tally_;
  AgentLink link_;
};

Result<std::map<std::string, Passport>> enrol_nodes(const Target& target,
                                                    const ClusterFolder& folder, uint32_t count) {
  const KeyPair token = make_key_pair();
  DROVER_TRY(Client client, target.connect());
  DROVER_TRY(const KeyList keys, client.call<KeyList>(ManageKeys{
                                     Invitation{token.public_key, HostRole::node, true, count},
                                     std::chrono::hours(1)}));
  std::map<std::string, Passport> enrolled;
  for (uint32_t i = 0; i < count; ++i) {
    const std::string name = fmt::format("simulated-{}", i);
    const Passport& agent = enrolled[name] = {make_key_pair(), keys.server_key};
    DROVER_CHECK(request_enrolment(
        folder.server_endpoint(Port::door), {token, keys.server_key},
        {.name = name, .door_key = make_key_pair().public_key, .agent_key = agent.own.public_key}));
  }
  return enrolled;
}

Result<> serve(std::list<SimulatedNode>& nodes, const Tally& tally, size_t jobs) {
  std::vector<zmq::pollitem_t> items;
  for (SimulatedNode& node : nodes) {
    std::ranges::copy(node.link().poll_items(), std::back_inserter(items));
  }
  os::SteadyTime last_progress = os::steady_now();
  while (tally.acknowledged < jobs) {
    DROVER_CHECK(check_not_interrupted());
    wait_for(items, os::steady_now() + std::chrono::seconds(1));
    const Stamp stamp = os::since_boot();
    const os::SteadyTime now = os::steady_now();
    const size_t before = tally.acknowledged;
    auto item = items.begin();
    for (SimulatedNode& node : nodes) {
      if (std::any_of(item, item + 2, is_ready)) {
        DROVER_CHECK(node.link().receive());
      }
      node.link().agent().beat(stamp);
      item += 2;
    }
    last_progress = tally.acknowledged > before ? now : last_progress;
    if (now - last_progress > kLongestStall) {
      return fail(Fault::system, "the drain stalled after {} of {} jobs", tally.acknowledged, jobs);
    }
  }
  return {};
}

}  // namespace

Result<Seconds> drain(Target& target, uint32_t depth, uint32_t agents) {
  DROVER_TRY(const pid_t real_agent, target.pid_of(Daemon::agent));
  os::signal_and_await(real_agent, SIGTERM, kLongestStall);
  DROVER_TRY(const Queued queued, queue_jobs(target, depth, kTrivialScript, Admission::eligible));
  target.disown_jobs();
  DROVER_TRY(const ClusterFolder folder, target.folder());
  DROVER_TRY(const auto keys, enrol_nodes(target, folder, agents));

  constexpr int kSocketsPerAgent = 3;
  os::raise_open_file_limit();
  zmq::context_t context(1, kSocketsPerAgent * static_cast<int>(agents));
  Tally tally;
  const Stopwatch watch;
  std::list<SimulatedNode> nodes;
  for (const auto& [name, passport] : keys) {
    nodes.emplace_back(context, folder.server_endpoint(Port::agent), passport, name, tally);
  }
  DROVER_CHECK(serve(nodes, tally, depth));
  const Seconds took = watch.elapsed();

  const auto was_launched_once = [&](const JobId& id) { return tally.launches[id] == 1; };
  if (!std::ranges::all_of(queued.ids, was_launched_once) || tally.launches.size() != depth) {
    return fail(Fault::system, "a job was not launched exactly once");
  }
  DROVER_TRY(Client client, target.connect());
  DROVER_CHECK(check_ran_once(client, queued.ids));
  return took;
}

}  // namespace drover::bench
