#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/supervisor/agent_connection.hpp"
#include "agent/supervisor/process_tree.hpp"

namespace drover {

/// Watches a program until it and all that it started have exited. It enforces the limits, freezes
/// and stops the processes as the agent orders, and works out how the program ended and what it
/// used.
class LimitMonitor {
 public:
  /// Which of the server's orders apply to the program.
  enum class Obeys : uint8_t {
    nothing,  ///< For the site's scripts and for cleaning up, which always run to their end.
    /// For delivery, which goes on after a cancellation. It is frozen like the job, and is killed
    /// if the server has given the attempt up.
    lease,
    everything
  };
  struct Rules {
    Obeys obeys = Obeys::nothing;
    std::optional<Duration> time_limit;
    /// The server may then change `time_limit` while the program runs.
    bool is_timed_by_server = false;
    std::optional<Duration> cpu_limit;
    Bytes memory_limit;  ///< Zero means no limit.
    Duration grace{};
    /// Its usage is then measured at intervals, and reported to the agent.
    bool is_sampled = false;
    std::optional<Duration> extended_limit;
    std::optional<Warning> warning;
    std::optional<Checkpointing> checkpoint;
    /// These are called with each sample, and a failure stops the program.
    std::function<Result<>()> check_output;
    std::function<Result<>()> check_scratch;
    /// With Obeys::lease, the program is asked to end once an order to stop has come and its grace
    /// period has passed. This is the period for an order that gives none.
    std::optional<Duration> delay_after_stop;
  };

  LimitMonitor(AgentConnection& connection, ProcessTree& tree, Rules rules);

  Outcome run();
  /// Lines to add to the job's standard error, such as why it was killed.
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

 private:
  /// This clock stands still while the job is frozen, so that frozen time counts against no limit.
  [[nodiscard]] os::SteadyTime now() const;
  bool reap();
  void follow_orders();
  void follow_preemption();
  void follow_shortage();
  void pass_on(const SignalOrder& order);
  void warn();
  void adopt_time_limit();
  [[nodiscard]] std::optional<Duration> limit() const;
  [[nodiscard]] os::SteadyTime limit_at() const;
  void set_frozen(bool is_frozen);
  void act_on_deadlines();
  void sample();
  void exceed(Reason reason, const std::string& detail);
  void terminate(Duration grace);
  Outcome outcome();

  AgentConnection* connection_;
  ProcessTree* tree_;
  Rules rules_;
  os::SteadyTime start_ = connection_->now();
  std::optional<os::SteadyTime> frozen_since_;
  Duration frozen_for_{};
  /// The job's time limit as last seen. Warnings are timed by it on every node, though only the
  /// first node enforces it.
  std::optional<Duration> servers_limit_;
  os::SteadyTime warn_at_ = os::SteadyTime::max();
  os::SteadyTime sample_at_ = os::SteadyTime::max();
  os::SteadyTime term_at_ = os::SteadyTime::max();
  os::SteadyTime kill_at_ = os::SteadyTime::max();
  std::optional<ProcessTree::ExitStatus> exit_status_;  ///< Set once the first process has exited.
  std::optional<Outcome> stopped_for_;
  bool is_checkpointer_running_ = false;
  bool has_sampled_ = false;
  bool has_saved_ = false;
  bool has_terminated_ = false;
  std::vector<std::string> notices_;
};

}  // namespace drover
