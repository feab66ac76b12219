#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/supervisor/agent_connection.hpp"
#include "agent/supervisor/process_tree.hpp"

namespace drover {

/// Watches one program until it and all that it started are gone: its limits, its freezing and
/// stopping, and the sum of what it used.
class LimitMonitor {
 public:
  /// Which of the server's wishes apply.
  enum class Obeys : uint8_t {
    nothing,  ///< The site's scripts and tidying up run to their ends.
    lease,    ///< Delivery goes on after a cancellation, but freezes, and dies if superseded.
    everything
  };
  struct Rules {
    Obeys obeys = Obeys::nothing;
    std::optional<Duration> time_limit;
    bool is_timed_by_server = false;  ///< Which may change the limit.
    std::optional<Duration> cpu_limit;
    Bytes memory_limit;  ///< Zero: none.
    Duration grace{};
    bool is_sampled = false;  ///< Its usage is measured now and then, and goes to the agent.
    std::optional<Duration> extended_limit;
    std::optional<Warning> warning;
    std::optional<Checkpointing> checkpoint;
    std::function<Result<>()> check_output;  ///< With each sample. A failure stops the program.
  };

  LimitMonitor(AgentConnection& connection, ProcessTree& tree, Rules rules);

  Outcome run();
  /// What the job's owner should be told.
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

 private:
  /// Stands still while the job is frozen, so that frozen time spends no limit.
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
  std::optional<Duration> servers_limit_;  ///< As last seen. Warnings go by it on every node.
  os::SteadyTime warn_at_ = os::SteadyTime::max();
  os::SteadyTime sample_at_ = os::SteadyTime::max();
  os::SteadyTime term_at_ = os::SteadyTime::max();
  os::SteadyTime kill_at_ = os::SteadyTime::max();
  std::optional<ProcessTree::ExitStatus> exit_status_;  ///< Of the first process.
  std::optional<Outcome> stopped_for_;
  bool is_checkpointer_running_ = false;
  bool has_sampled_ = false;
  bool has_saved_ = false;
  bool has_terminated_ = false;
  std::vector<std::string> notices_;
};

}  // namespace drover
