#pragma once

#include <map>

#include "agent/supervisor/process_tree.hpp"
#include "os/windows/launch.hpp"

namespace drover {

/// The Windows ProcessTree, which holds a program and all that it starts in a Job Object. They are
/// killed when this object is destroyed or the supervisor exits.
///
/// Windows has no signals. A job that wants them makes a folder, and each signal then appears there
/// as a file.
class JobObject final : public ProcessTree {
 public:
  struct Options {
    Bytes memory;  ///< Zero means no limit.
    uint32_t nice = 0;
    std::optional<os::Path> signals;
    std::optional<uint32_t> max_processes;
  };

  static Result<JobObject> create(Options options);
  /// Starts the first process. Call it only once.
  Result<> start(os::Launch first);

  Changes reap() override;
  void freeze() override;
  void thaw(const std::vector<uint32_t>& cpus) override;
  void signal_all(Signal signal) override;
  bool signal_listeners(Signal signal) override;
  // A job has a single folder for signals, whichever of its processes they are meant for.
  void signal_shell(Signal signal) override { signal_all(signal); }
  void signal_steps(const SignalOrder& order) override {
    if (!order.step) {
      signal_listeners(order.signal);
    }
  }
  void ask_to_end() override { signal_all(Signal::term); }
  void kill() override;
  bool start_checkpointer() override { return false; }
  Sample sample() override;
  [[nodiscard]] Usage total() const override;
  [[nodiscard]] bool has_run_out_of_memory() const override { return has_run_out_of_memory_; }
  [[nodiscard]] std::optional<Outcome> failure() const override { return std::nullopt; }

 private:
  JobObject(os::Handle job, os::Handle port, std::optional<os::Path> signals)
      : job_(std::move(job)), port_(std::move(port)), signals_(std::move(signals)) {}

  [[nodiscard]] std::vector<DWORD> process_ids() const;
  [[nodiscard]] os::Handle open_member(DWORD id, DWORD access) const;

  os::Handle job_;
  os::Handle port_;
  std::optional<os::Path> signals_;
  os::Handle first_;  ///< It is open until the first process has exited.
  std::map<DWORD, os::Handle> frozen_;
  Bytes peak_sample_;
  bool has_run_out_of_memory_ = false;
  bool has_hit_process_limit_ = false;
};

}  // namespace drover
