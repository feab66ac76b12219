#pragma once

#include <poll.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/pmi/messages.hpp"
#include "agent/pmi/pmi_server.hpp"
#include "agent/pmi/posix/pmix_process.hpp"
#include "client/submission/pmi_variables.hpp"
#include "core/base/framing.hpp"
#include "os/files.hpp"

namespace drover {

/// Gives MPI ranks to a step's tasks on this node, by PMI-1, PMI-2 and PMIx. Only its destructor
/// ever waits. It may start one child process, which the caller must reap.
class StepPmi {
 public:
  /// The number of a task's socket. Shell scripts take the numbers below it for their own files.
  static constexpr int kDescriptor = 10;

  /// Each node in the layout must have a task.
  static Result<StepPmi> open(PmiLayout layout, PmiChoice choice);

  /// Adds the variables of a task that is about to start. If it returns a descriptor, that must
  /// become the task's kDescriptor.
  Result<os::Fd> connect(uint32_t task, std::map<std::string, std::string>& variables);
  /// Returns whether the task had finished its use of MPI in order.
  bool on_task_ended(uint32_t task);

  void add_descriptors(std::vector<pollfd>& descriptors) const;
  void advance();

  /// Returns up to 64 KiB that must reach every other node's receive(), once and in order.
  std::string take_broadcast();
  void receive(uint32_t from_node, std::string_view bytes);

  /// Whether a task on this node has begun to use MPI, and so may wait for the others.
  [[nodiscard]] bool is_used() const { return is_used_ && !layout_.has_one_task(); }
  /// Whether a task has begun a second MPI program.
  [[nodiscard]] bool is_used_again() const { return is_used_again_; }
  /// Returns why the step must end, once.
  std::optional<PmiAbort> take_abort();

 private:
  StepPmi(PmiLayout layout, PmiChoice choice) : layout_(std::move(layout)), choice_(choice) {}
  void serve(uint32_t task, os::Fd& socket);
  void collect_messages();
  void handle_own(pmi::Message message);
  Result<> handle_others(FrameReader& frames);
  void abort(const Error& error);

  PmiLayout layout_;
  PmiChoice choice_;
  // Both are absent in a step that has no PMI.
  std::optional<pmi::Server> server_;
  std::optional<pmi::PmixProcess> pmix_;
  std::map<uint32_t, os::Fd> sockets_;
  std::map<uint32_t, FrameReader> from_nodes_;
  std::string broadcast_;
  std::set<uint32_t> finalized_;
  std::optional<PmiAbort> abort_;
  bool is_used_ = false;
  bool is_used_again_ = false;
};

}  // namespace drover
