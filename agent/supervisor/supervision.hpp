#pragma once

#include "agent/supervisor/job_disk_monitor.hpp"
#include "agent/supervisor/limit_monitor.hpp"
#include "os/files.hpp"

namespace drover {

/// How a helper program ended, and the last line that it wrote.
struct HelperResult {
  Outcome outcome;
  std::string last_line;

  [[nodiscard]] bool exited_with(int code) const {
    return outcome.reason == Reason::exited && outcome.exit_code == code;
  }
  [[nodiscard]] std::string failure_message(std::string_view name) const;
};

inline Outcome node_fault(std::string detail) {
  return {.reason = Reason::node_fault, .detail = std::move(detail)};
}

/// The sequence of steps of one attempt on its node, from making its folders to returning its
/// result. A subclass for each system carries out the steps.
class Supervision {
 public:
  explicit Supervision(AgentConnection& connection);
  virtual ~Supervision() = default;

  AttemptResult run();

 protected:
  /// Makes the attempt's folders and files. A failure is the node's fault.
  virtual Result<> prepare() = 0;
  /// Returns an outcome if the job may not run.
  virtual std::optional<Outcome> run_prologue() { return std::nullopt; }
  virtual void run_epilogue(AttemptResult& /*result*/) {}
  /// Starts the job's first process, and calls watch().
  virtual Result<Outcome> start_and_watch() = 0;
  virtual HelperResult run_courier(std::string_view verb, const std::vector<Transfer>& files,
                                   const LimitMonitor::Rules& rules) = 0;
  /// `result` is how the job ended, if the program runs after it.
  virtual HelperResult run_side_program(const SideProgram& /*side*/,
                                        std::optional<int32_t> /*result*/) {
    return {{.reason = Reason::bad_command, .detail = "this system runs no scripts around a job"}};
  }
  /// Appends the text to the job's standard error.
  virtual void write_notices(const std::string& text, bool has_job_started) = 0;
  /// It is called with each sample of the running job, to check the disks that the job writes to
  /// directly.
  virtual void sample_output() {}
  /// These two are for output that the job wrote directly to its files. The first says why some of
  /// it may be missing, and the second records what the files hold.
  virtual std::optional<std::string> find_lost_output() { return std::nullopt; }
  virtual WrittenOutput fingerprint_output() { return {}; }
  /// Puts the contents of the scratch folder into the kept folder. Returns whether that worked.
  virtual bool rescue_scratch() = 0;
  virtual void remove_scratch() = 0;
  virtual void remove_kept() = 0;
  /// Call it only before anything else has been put in the kept folder.
  virtual void drop_spooled_output() { remove_kept(); }

  /// Enforces the job's limits until its processes have exited. `began` is on the clock of
  /// os::since_boot().
  Outcome watch(ProcessTree& tree, Duration began);
  void notify(std::string notice) { notices_.push_back(std::move(notice)); }

  [[nodiscard]] const LaunchOrder& order() const { return connection_->assignment().order; }
  [[nodiscard]] const NodeContext& context() const { return connection_->assignment().context; }
  [[nodiscard]] SlotRecord& record() const { return connection_->assignment().record; }
  [[nodiscard]] bool is_first_node() const { return order().node_role.position == 0; }
  /// The folder in which the attempt's output waits for delivery.
  [[nodiscard]] os::Path kept() const;

 private:
  bool await_lease(LimitMonitor::Obeys obeys);
  std::optional<Outcome> run_before();
  void run_after();
  std::optional<Outcome> stage_in();
  Outcome run_job();
  /// The outcome of an attempt that was cancelled or preempted between two of its steps.
  [[nodiscard]] Outcome unwanted_outcome() const;
  void fail_if_output_is_lost();
  void deliver_results();
  void stage_out(const std::vector<Transfer>& files);
  [[nodiscard]] bool has_spooled(std::string_view name) const;
  [[nodiscard]] bool has_kept_files() const { return os::facts_of(kept(), true).has_value(); }

  AgentConnection* connection_;
  JobDiskMonitor disks_;
  AttemptResult result_;
  std::vector<std::string> notices_;
  bool has_job_run_ = false;
  bool keeps_scratch_ = false;
};

/// The result of an attempt whose owner cannot run jobs on this node.
AttemptResult without_account(const Assignment& assignment, const Error& why);

}  // namespace drover
