#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "agent/node/waiting_launches.hpp"
#include "agent/slot/usage_tracker.hpp"
#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// Runs attempts for an Agent. It reports back through Agent::on_ready(), on_sample() and
/// on_result().
class Executor {
 public:
  virtual ~Executor() = default;

  /// Saves the cluster's id and epoch for the next start of the agent.
  virtual void remember(const Welcome& welcome) = 0;
  /// Takes the settings that the server has for this node.
  virtual void adopt_rules(const NodeRules& /*central*/) {}
  virtual void launch(LaunchOrder order) = 0;
  virtual void stop(const StopOrder& order) = 0;
  virtual void preempt(const PreemptOrder& order) = 0;
  virtual void signal(const SignalOrder& order) = 0;
  /// Extends the lease. Rerunnable attempts are frozen at `lease_end`, because after that the
  /// server may start them elsewhere. If it is absent, they may run for ever.
  virtual void renew(std::optional<Uptime> lease_end) = 0;
  /// Frees what is kept of an attempt, now that the server has stored its result.
  virtual void forget(const AttemptId& attempt) = 0;
};

/// A node's side of the protocol with the server. It starts each attempt at most once, and holds
/// each result until the server acknowledges it. It does no I/O.
class Agent {
 public:
  using Send = std::function<void(const FromAgent&)>;

  /// `identity` lists the attempts that the executor took over from an earlier agent.
  Agent(AgentHello identity, Executor& executor, Send send);

  void on_connected(Uptime now);
  void on_disconnected() {
    is_welcome_ = has_lease_ = false;
    incompatibility_.reset();
  }
  /// An error means that this agent cannot work with this server.
  Result<> on_message(ToAgent message);
  void on_ready(const AttemptId& attempt);
  void on_result(const AttemptResult& result);
  void on_steps(const StepReport& steps);
  /// Returns the attempts that must be stopped for lack of memory.
  std::vector<MemoryShortage> on_sample(const UsageSample& sample);
  void on_owner(OwnerPresence owner);
  void on_health(std::optional<std::string> health_problem);
  void on_settings_stale(bool are_stale) { identity_.facts.has_stale_settings = are_stale; }
  /// Whether the server has ordered a reboot since the last call.
  bool take_reboot_order() { return std::exchange(must_reboot_, false); }
  /// Sends the reports that are due, and gives back the launches that have waited too long.
  /// Returns when to call again, unless something happens first.
  Uptime advance(Uptime now);
  /// Whether a connected server has yet to answer the latest heartbeat.
  [[nodiscard]] bool awaits_renewal() const { return has_lease_ && renewed_ < last_heartbeat_; }
  [[nodiscard]] bool is_welcome() const { return is_welcome_; }
  /// Why this agent cannot work with the server that it is connected to, if it cannot.
  [[nodiscard]] const std::optional<std::string>& incompatibility() const {
    return incompatibility_;
  }

 private:
  struct Attempt {
    bool is_ready = false;
    std::optional<AttemptResult> result;
    std::string owner;
    Resources resources;
    /// Nothing acknowledges these, so they are sent again after each welcome.
    std::vector<StepReport> steps;
  };

  Result<> on_welcome(const Welcome& welcome);
  void on(LaunchOrder order);
  void on(ChainedLaunchOrder launch);
  void on(const RecallOrder& recall);
  void start_in_chain(ChainedLaunchOrder launch);
  /// Tells the server that neither this launch nor those that wait behind it will start.
  void give_back(std::optional<ChainedLaunchOrder> launch);
  void tell(const LaunchOutcome& outcome) const;
  void send_gathered();
  Uptime heartbeat_if_due(Uptime now);
  void on(const StopOrder& order);
  void on(const PreemptOrder& order);
  void on(const SignalOrder& order);
  [[nodiscard]] bool is_running(const AttemptId& attempt) const;
  void on(const Acknowledgement& acknowledgement);
  void on(const LeaseRenewal& renewal);
  void on(const NodeRules& central) { executor_->adopt_rules(central); }
  void on(const RebootOrder& /*order*/) { must_reboot_ = true; }
  void report(const AttemptId& id, const Attempt& attempt) const;

  AgentHello identity_;
  Executor* executor_;
  Send send_;
  std::map<AttemptId, Attempt> attempts_;
  WaitingLaunches waiting_;
  /// The starts of launches in chains that the server has yet to hear of, with when it is to.
  std::deque<std::pair<Uptime, LaunchOutcome>> untold_starts_;
  /// The results that are being gathered, so that the server can handle them together.
  std::vector<AttemptId> gathered_;
  Uptime gathered_until_ = Uptime::max();
  Uptime now_{};  ///< As of the last call of advance().
  UsageTracker usage_;
  std::optional<std::string> incompatibility_;
  std::optional<Duration> lease_;
  Uptime next_heartbeat_{};
  Uptime last_heartbeat_{};
  Uptime renewed_{};  ///< The stamp of the latest heartbeat that was answered.
  bool must_reboot_ = false;
  bool is_welcome_ = false;
  bool has_lease_ = false;  ///< Whether a lease has been granted on this connection.
};

}  // namespace drover
