#pragma once

#include "agent/slot/posix/cgroup.hpp"
#include "agent/supervisor/posix/child.hpp"
#include "agent/supervisor/posix/step_service.hpp"
#include "agent/supervisor/process_tree.hpp"

namespace drover {

/// The POSIX ProcessTree. The supervisor is a subreaper, so orphans become its children. A program
/// and all that it started are therefore exactly the supervisor's descendants.
class Descendants final : public ProcessTree {
 public:
  /// Which process runs the job's script or command, if one does on this node. It is a child of the
  /// first process when that is a login shell, or the helper of an interactive job.
  enum class Shell : uint8_t { none, first_process, child_of_first };

  /// It does not own what its pointers point to.
  struct Options {
    const Cgroup* cgroup = nullptr;
    bool samples_memory = false;
    const Program* checkpointer = nullptr;
    std::vector<uint32_t> cpus;
    uint32_t max_processes = UINT32_MAX;
    bool is_first_oom_victim = false;
    Shell shell = Shell::none;
    Signal end_signal = Signal::term;
    StepService* steps = nullptr;
  };

  Descendants(const Child& child, Options options) : child_(&child), options_(std::move(options)) {}

  Changes reap() override;
  void freeze() override;
  void thaw(const std::vector<uint32_t>& cpus) override;
  void signal_all(Signal signal) override;
  bool signal_listeners(Signal signal) override;
  void signal_shell(Signal signal) override;
  void signal_steps(const SignalOrder& order) override;
  [[nodiscard]] bool has_own_processes() const override;
  void ask_to_end() override;
  void kill() override;
  bool start_checkpointer() override;
  Sample sample() override;
  [[nodiscard]] Usage total() const override;
  [[nodiscard]] bool has_run_out_of_memory() const override;
  [[nodiscard]] std::optional<Outcome> failure() const override { return child_->failure(); }

 private:
  const Child* child_;
  Options options_;
  bool has_child_ended_ = false;
  std::optional<Child> checkpointer_;  ///< It is set while the checkpoint command runs.
  Usage usage_;
};

}  // namespace drover
