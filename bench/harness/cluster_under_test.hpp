#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <functional>
#include <string>
#include <vector>

#include "bench/harness/cleanup.hpp"
#include "client/connection/client.hpp"
#include "core/base/limits.hpp"

namespace drover::bench {

/// Runs a program to its end with its standard output in a file, and returns what it wrote.
Result<std::string> run_program(const os::Path& output, std::vector<std::string> arguments,
                                std::vector<std::string> environment, int errors = STDERR_FILENO);

/// A cluster, driven through the real `drover` as a user would.
class ClusterUnderTest {
 public:
  /// Uses the cluster in `folder`. On destruction, only the jobs that were submitted through this
  /// object are cancelled.
  ClusterUnderTest(os::Path folder, const ScratchFolder& scratch)
      : folder_(std::move(folder)), scratch_(&scratch) {
    environment_.push_back("DROVER_DIR=" + folder_.string());
  }
  ClusterUnderTest(const ClusterUnderTest&) = delete;
  ClusterUnderTest& operator=(const ClusterUnderTest&) = delete;
  ~ClusterUnderTest();

  /// Starts a personal cluster in the folder, which is stopped with this object.
  Result<> start(std::vector<std::string> options);
  /// Kills the server with SIGKILL, and then runs `drover up`.
  [[nodiscard]] Result<> restart_server() const;

  /// Adds this delay to each sync of the daemons that are started from now on.
  void delay_syncs(Duration delay) { sync_delay_ = delay; }
  [[nodiscard]] const std::vector<std::string>& environment() const { return environment_; }

  [[nodiscard]] Result<std::string> drover(std::vector<std::string> arguments) const;
  /// Discards the output. It uses no shared file, so it is safe to call from any thread.
  [[nodiscard]] Result<> drover_quietly(std::vector<std::string> arguments) const;
  /// Runs `drover submit` for jobs that write no output files.
  Result<std::vector<JobId>> submit(std::vector<std::string> arguments);
  /// Cancels what is left of the jobs submitted here, and waits for them to end.
  Result<> clear();
  /// Adds a job that was submitted in another way to those that clear() cancels.
  void adopt(JobId job) { submitted_.push_back(job); }
  /// Forgets the jobs without cancelling them. Use it when they have all ended, or when no real
  /// node will ever report on them.
  void disown_jobs() { submitted_.clear(); }

  [[nodiscard]] Result<ClusterFolder> folder() const { return ClusterFolder::open(folder_); }
  [[nodiscard]] Result<Client> connect() const;
  [[nodiscard]] Result<pid_t> pid_of(Daemon daemon) const;
  [[nodiscard]] const ScratchFolder& scratch() const { return *scratch_; }

 private:
  [[nodiscard]] Result<> bring_up(std::vector<std::string> options) const;

  os::Path folder_;
  const ScratchFolder* scratch_;
  /// The environment is stored with each job, so it is as small as the one that peer schedulers
  /// get.
  std::vector<std::string> environment_ = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin"};
  std::vector<JobId> submitted_;
  Duration sync_delay_{};
  bool is_own_ = false;
};

Result<> await_ends(Client& client, const std::vector<JobId>& ids);
/// Fails unless each of these jobs, and each of their members, ran once and succeeded. `also` is
/// called for each that did.
Result<> check_ran_once(Client& client, const std::vector<JobId>& ids,
                        const std::function<void(const JobView&)>& also = {});

}  // namespace drover::bench
