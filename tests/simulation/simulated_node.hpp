#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "agent/node/agent.hpp"
#include "agent/slot/devices.hpp"
#include "tests/simulation/simulated_server.hpp"

namespace drover::test {

/// A node with the real Agent on it, a simple model of its supervisors, and its connection to the
/// server.
///
/// As with TCP, a live connection keeps its messages in order and may only stall. A broken one
/// loses some of them at random. The rest arrive late and in any order, at the start of the next
/// connection.
class SimulatedNode final : public Executor {
 public:
  struct Process {
    LaunchOrder order;
    Devices devices;
    std::optional<Uptime> lease_end;
    std::optional<StopOrder> stop;
    bool is_ready = false;
    bool is_sampled = false;  ///< Its usage has been reported, which proves that it started.
    PreemptionRequest preemption;

    /// What the process takes of its node. A suspended one has lent its cores, even if it is now
    /// being stopped.
    [[nodiscard]] Resources taken() const;
  };
  struct Observer {
    std::function<void(const SimulatedNode&, const LaunchOrder&)> on_launch;
    std::function<void()> on_thaw;
    std::function<void(const SimulatedNode&, const AttemptId&)> on_ready;
    std::function<void(const AttemptId&)> on_script_not_started;
    std::function<void(const SimulatedNode&, const PreemptOrder&)> on_restrain;
  };

  SimulatedNode(std::string name, const std::vector<std::string>& gpus, const Clocks& clocks,
                Random& random, Observer observer);

  void remember(const Welcome& welcome) override;
  void launch(LaunchOrder order) override;
  void stop(const StopOrder& order) override;
  void preempt(const PreemptOrder& order) override;
  void signal(const SignalOrder& /*order*/) override {}
  void renew(std::optional<Uptime> lease_end) override;
  void forget(const AttemptId& attempt) override { results_.erase(attempt); }

  /// Moves one random job a step further, if it can move: it becomes ready, reports its usage, or
  /// ends.
  void work(bool may_fail);
  void heartbeat_if_due();
  void connect();
  void deliver_to_agent();
  std::optional<FromAgent> take_for_server();
  void post(ToAgent message) { down_.push_back(std::move(message)); }

  void break_connection();
  void kill_agent();
  void power_off();
  /// Boots the node and starts its agent, if either is down.
  void revive();

  [[nodiscard]] bool is_executing(const Process& process) const;
  [[nodiscard]] bool is_powered() const { return booted_.has_value(); }
  [[nodiscard]] bool has_mail() const {
    return is_connected_ && !is_cut_off && (!up_.empty() || !down_.empty());
  }
  [[nodiscard]] const std::map<AttemptId, Process>& processes() const { return processes_; }
  [[nodiscard]] const std::string& name() const { return identity_.node; }
  [[nodiscard]] const Resources& capacity() const { return identity_.capacity; }

  bool is_cut_off = false;
  /// Its jobs may also fail to deliver their output, halt their dependent jobs, or lack an account.
  bool has_unusual_ends = false;
  bool sends_samples = false;  ///< Its supervisors report the usage of running jobs.
  /// The server's session for this node. The server may keep it for a while after the node has
  /// broken the connection.
  std::optional<SessionId> session;
  bool is_session_live = false;

 private:
  [[nodiscard]] Uptime now() const { return clocks_->steady - booted_.value(); }
  void finish_unusually(const AttemptId& attempt, bool may_fail);
  void fail_before_script(const AttemptId& attempt, bool is_first, bool is_ready);
  void finish(const AttemptId& attempt, Outcome outcome);
  template <class Message>
  Message take(std::deque<Message>& queue, bool may_repeat);

  const Clocks* clocks_;
  Random* random_;
  Observer observer_;
  AgentHello identity_;
  DevicePool devices_;
  std::optional<Duration> booted_;
  std::optional<Agent> agent_;
  std::optional<Uptime> lease_end_;
  std::map<AttemptId, Process> processes_;
  std::map<AttemptId, AttemptResult> results_;
  bool is_connected_ = false;
  std::deque<FromAgent> up_;
  std::deque<ToAgent> down_;
};

}  // namespace drover::test
