#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "agent/slot/step_orders.hpp"
#include "agent/supervisor/posix/agent_socket.hpp"
#include "agent/supervisor/posix/child.hpp"
#include "os/message_socket.hpp"

namespace drover {

/// The supervisor's side of a job's steps. It starts the job's step manager when something first
/// connects to the job's socket, so a job without steps never has one. It gives the manager the
/// orders that concern steps, and passes the manager's records on to the agent.
///
/// The manager runs as the job's owner, so nothing that it sends is trusted.
class StepService final : private AgentSocket::Watcher {
 public:
  /// `manager` describes the manager's process, and is called only if one is needed.
  StepService(AgentSocket& agent, std::function<Program()> manager);
  StepService(const StepService&) = delete;
  StepService& operator=(const StepService&) = delete;
  ~StepService() override;

  void signal(const SignalOrder& order);
  void on_job_ending();
  void on_first_process_ended();
  void on_child_ended(pid_t child, bool has_failed);
  [[nodiscard]] bool is_manager(pid_t process) const { return process == manager_; }

 private:
  [[nodiscard]] int descriptor() const override;
  void on_readable() override;
  Result<> start_manager();
  void read_reports();
  void tell(const ToStepManager& message);

  AgentSocket* agent_;
  std::function<Program()> describe_manager_;
  std::optional<pid_t> manager_;
  std::optional<os::MessageSocket> socket_;
  uint32_t starts_ = 0;
  uint32_t next_step_ = 0;
  bool has_first_process_ended_ = false;
  bool is_job_ending_ = false;
};

}  // namespace drover
