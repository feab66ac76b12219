#pragma once

#include <optional>
#include <vector>

#include "agent/slot/step_orders.hpp"
#include "os/host.hpp"
#include "os/message_socket.hpp"

namespace drover::steps {

/// What a step manager gets from its supervisor, on every node: the job's socket, its orders and
/// its devices.
class SupervisorLink {
 public:
  static Result<SupervisorLink> open();

  [[nodiscard]] const StepManagerSetup& setup() const { return setup_; }
  [[nodiscard]] const os::Fd& listener() const { return listener_; }
  /// The descriptors that make next_order() due.
  [[nodiscard]] std::vector<pollfd> descriptors() const;

  /// It also reaps the runners that have exited.
  std::optional<ToStepManager> next_order();
  void report(const std::vector<StepRecord>& records);

  /// Starts a runner on this node, which reads its step from `socket`. If that fails, the socket is
  /// just closed.
  void start_runner(os::Fd socket) const;

  /// Whether the manager should exit. `is_flushed` says that nothing is on its way to a peer, which
  /// is waited for only briefly.
  bool is_done(bool is_idle, bool is_flushed);
  /// When is_done() must be asked again.
  [[nodiscard]] os::SteadyTime deadline() const {
    return has_first_process_ended_ ? leave_at_ : os::SteadyTime::max();
  }

 private:
  SupervisorLink(os::Fd listener, os::MessageSocket socket, StepManagerSetup setup, os::Fd devices);

  os::Fd listener_;
  os::MessageSocket socket_;
  StepManagerSetup setup_;
  os::Fd devices_;  ///< A file with the StepDevices, for each runner to read.
  os::Fd children_;
  os::Path program_;
  bool has_first_process_ended_ = false;
  bool is_job_ending_ = false;
  os::SteadyTime leave_at_ = os::SteadyTime::max();
};

}  // namespace drover::steps
