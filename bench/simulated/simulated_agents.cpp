#include "bench/simulated/simulated_agents.hpp"

#include <sys/epoll.h>

#include <deque>
#include <set>

#include "agent/node/link.hpp"
#include "bench/simulated/scoreboard.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

class SimulatedNode final : public Executor {
 public:
  SimulatedNode(zmq::context_t& context, const KnownServers& servers,
                const ConnectionKeys& connection_keys, AgentHello identity,
                const Scoreboard& scoreboard)
      : scoreboard_(&scoreboard),
        link_(context, servers, connection_keys, std::move(identity), *this) {}

  /// Returns nothing unless they have changed. A link makes new sockets to try another server key.
  std::vector<int> new_descriptors() {
    std::vector<int> all;
    std::ranges::transform(
        link_.poll_items(), std::back_inserter(all), [](const zmq::pollitem_t& item) {
          return zmq::socket_ref(zmq::from_handle, item.socket).get(zmq::sockopt::fd);
        });
    return std::exchange(descriptors_, all) == all ? std::vector<int>{} : all;
  }

  /// Does all that is due, and returns when more will be.
  Result<Uptime> do_due_work(Uptime now) {
    Agent& agent = link_.agent();
    if (scoreboard_->totals().are_nodes_open) {
      agent.on_health(std::nullopt);
    }
    while (!ends_.empty() && ends_.begin()->first <= now) {
      end(ends_.extract(ends_.begin()).value().second, Reason::exited);
    }
    // Receiving comes last. ZeroMQ's descriptor is edge-triggered, and a send can consume the edge
    // that announces an incoming message.
    Uptime next_beat{};
    do {
      next_beat = agent.advance(now);
      DROVER_CHECK(link_.receive());
    } while (std::exchange(was_renewed_, false));
    return ends_.empty() ? next_beat : std::min(next_beat, ends_.begin()->first);
  }

  void remember(const Welcome& welcome) override { lease_ = welcome.node_settings.lease; }
  void preempt(const PreemptOrder& /*order*/) override {}
  void signal(const SignalOrder& /*order*/) override {}

  void renew(std::optional<Uptime> lease_end) override {
    was_renewed_ = true;
    if (!std::exchange(has_joined_, true)) {
      ++scoreboard_->totals().nodes_joined;
    } else if (lease_end) {
      scoreboard_->on_renewal(os::since_boot() - (*lease_end - lease_.value()));
    }
  }

  void launch(LaunchOrder order) override {
    if (order.node_role.position > 0) {
      link_.agent().on_ready(order.attempt);
      return;
    }
    scoreboard_->on_launch(order.attempt);
    if (const Seconds run(std::stod(order.command.arguments.at(0))); run > 0s) {
      ends_.emplace(os::since_boot() + std::chrono::round<Duration>(run), order.attempt);
    } else {
      end(order.attempt, Reason::exited);
    }
  }

  void stop(const StopOrder& order) override {
    std::erase_if(ends_, [&](const auto& entry) { return entry.second == order.attempt; });
    end(order.attempt, Reason::cancelled);
  }

  void forget(const AttemptId& attempt) override {
    if (succeeded_.erase(attempt) > 0) {
      scoreboard_->on_acknowledged(attempt);
    }
  }

 private:
  void end(const AttemptId& attempt, Reason reason) {
    if (reason == Reason::exited) {
      succeeded_.insert(attempt);
    }
    link_.agent().on_result({attempt, {.reason = reason, .exit_code = 0}, {}, {}});
  }

  const Scoreboard* scoreboard_;
  AgentLink link_;
  std::vector<int> descriptors_;
  std::optional<Duration> lease_;
  std::set<std::pair<Uptime, AttemptId>> ends_;
  std::set<AttemptId> succeeded_;
  bool has_joined_ = false;
  bool was_renewed_ = false;
};

/// Uses epoll, because zmq_poll() would look at every socket for each message.
Result<> serve(std::deque<SimulatedNode>& nodes) {
  const os::Fd poller(::epoll_create1(EPOLL_CLOEXEC));
  const auto watch = [&](int descriptor, size_t node) {
    epoll_event event{.events = EPOLLIN, .data = {.u64 = node}};
    ::epoll_ctl(poller.get(), EPOLL_CTL_ADD, descriptor, &event);
  };
  std::vector<Uptime> due(nodes.size());
  watch(STDIN_FILENO, nodes.size());
  std::array<epoll_event, 256> events{};
  for (Uptime wake{};;) {
    const auto patience = static_cast<int>(std::max(wake - os::since_boot(), 0ms).count());
    const int ready = ::epoll_wait(poller.get(), events.data(), events.size(), patience);
    for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
      if (char byte = 0; event.data.u64 < nodes.size()) {
        due[event.data.u64] = {};
      } else if (::read(STDIN_FILENO, &byte, 1) == 1) {
        std::ranges::fill(due, Uptime{});
      } else {
        return {};
      }
    }
    const Uptime now = os::since_boot();
    for (size_t node = 0; node < nodes.size(); ++node) {
      if (due[node] <= now) {
        DROVER_TRY(due[node], nodes[node].do_due_work(now));
        for (const int descriptor : nodes[node].new_descriptors()) {
          watch(descriptor, node);
          due[node] = {};  // A socket signals nothing until it has been read once.
        }
      }
    }
    wake = std::ranges::min(due);
  }
}

}  // namespace

std::string node_named(uint32_t number) { return fmt::format("simulated-{}", number + 1); }

Result<> simulate_agents(const AgentGroup& group) {
  // A link has three, and those of the link before it are closed in the background.
  constexpr int kSocketsPerAgent = 6;
  os::raise_open_file_limit();
  const os::Path root = group.folder;
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(root / kClusterFolder));
  DROVER_TRY(const Scoreboard scoreboard, Scoreboard::open(root / kScoreboardFile));
  DROVER_TRY(const std::string text, os::read_file(root / kAgentKeysFile, mebibytes(64)));
  const std::vector<std::string_view> keys = words_of(text);
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  const KnownServers servers(folder, host, Port::agent);
  zmq::context_t context(
      1, kSocketsPerAgent * static_cast<int>(group.count * servers.endpoints().size()));
  std::deque<SimulatedNode> nodes;
  for (uint32_t number = group.first; number < group.first + group.count; ++number) {
    DROVER_TRY(KeyPair own, key_pair_of(std::string(keys.at(number + 1))));
    nodes.emplace_back(context, servers, ConnectionKeys{std::move(own), std::string(keys.front())},
                       AgentHello{.node = node_named(number),
                                  .incarnation = Incarnation{random_bits()},
                                  .capacity = {group.cores, mebibytes(262'144)},
                                  .health_problem = "the benchmark has yet to begin"},
                       scoreboard);
  }
  return serve(nodes);
}

}  // namespace drover::bench
