#pragma once

#include <sys/types.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "core/base/limits.hpp"

// What the measurements share: clocks, scratch files, and the real programs.
namespace drover::bench {

using Seconds = std::chrono::duration<double>;

class Stopwatch {
 public:
  /// Another process can time from the same moment with Stopwatch(origin()).
  using Origin = std::chrono::steady_clock::time_point;

  Stopwatch() = default;
  explicit Stopwatch(Origin start) : start_(start) {}
  [[nodiscard]] Origin origin() const { return start_; }
  [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  Origin start_ = std::chrono::steady_clock::now();
};

/// By the nearest rank, so it is always one of the samples.
template <class Sample>
Sample percentile(std::vector<Sample> samples, double percent) {
  const auto rank =
      static_cast<size_t>(std::ceil(percent / 100 * static_cast<double>(samples.size())));
  const size_t index = std::max<size_t>(rank, 1) - 1;
  std::ranges::nth_element(samples, samples.begin() + static_cast<ptrdiff_t>(index));
  return samples.at(index);
}

/// Three significant digits, or all that stand before the point.
std::string format_figure(double value);

struct Memory {
  Bytes resident;
  Bytes peak;
};
Result<Memory> memory_of(pid_t process);

/// Makes TERM, INT, HUP and PIPE end the run by an error, so that what it started is cleaned up.
void catch_interruptions();
Result<> check_not_interrupted();

/// A new folder, removed with this object.
class ScratchFolder {
 public:
  static Result<ScratchFolder> create(const os::Path& parent);
  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~ScratchFolder();

  [[nodiscard]] const os::Path& path() const { return path_; }
  [[nodiscard]] Result<os::Path> write(const std::string& name, std::string_view content) const;

 private:
  explicit ScratchFolder(os::Path path) : path_(std::move(path)) {}
  os::Path path_;
};

/// Runs a program to its end with its standard output in a file, and returns what it wrote.
Result<std::string> run_program(const os::Path& output, std::vector<std::string> arguments,
                                std::vector<std::string> environment);

/// A cluster, driven through the real `drover` as a user would.
class ClusterUnderTest {
 public:
  /// A cluster that somebody else runs. Only jobs submitted through this object are cancelled.
  ClusterUnderTest(os::Path folder, const ScratchFolder& scratch)
      : folder_(std::move(folder)), scratch_(&scratch) {
    set_variable("DROVER_DIR=" + folder_.string());
  }
  ClusterUnderTest(const ClusterUnderTest&) = delete;
  ClusterUnderTest& operator=(const ClusterUnderTest&) = delete;
  ~ClusterUnderTest();

  /// Starts a personal cluster in the folder, which is stopped with this object.
  Result<> start(std::vector<std::string> options);
  /// `kill -9`, and then `drover up`.
  [[nodiscard]] Result<> restart_server() const;

  /// For all programs that are run from now on.
  void set_variable(const std::string& setting) { environment_.push_back(setting); }
  [[nodiscard]] const std::vector<std::string>& environment() const { return environment_; }

  [[nodiscard]] Result<std::string> drover(std::vector<std::string> arguments) const;
  /// Drops the output, so it is safe from any thread.
  [[nodiscard]] Result<> drover_quietly(std::vector<std::string> arguments) const;
  /// `drover submit`, with no output files.
  Result<std::vector<JobId>> submit(std::vector<std::string> arguments);
  /// Cancels what is left of the jobs submitted here, and waits for them to end.
  Result<> clear();
  void adopt(JobId job) { submitted_.push_back(job); }
  /// For jobs that have all ended, or that no real node will ever report on.
  void disown_jobs() { submitted_.clear(); }

  [[nodiscard]] Result<ClusterFolder> folder() const { return ClusterFolder::open(folder_); }
  [[nodiscard]] Result<Client> connect() const;
  [[nodiscard]] Result<pid_t> pid_of(Daemon daemon) const;
  [[nodiscard]] const ScratchFolder& scratch() const { return *scratch_; }

 private:
  os::Path folder_;
  const ScratchFolder* scratch_;
  /// As small as that which the peers are given.
  std::vector<std::string> environment_ = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin"};
  std::vector<JobId> submitted_;
  bool is_own_ = false;
};

Result<> await_ends(Client& client, const std::vector<JobId>& ids);
/// Fails unless each of these jobs, and each of their members, ran once and succeeded.
Result<> check_ran_once(Client& client, const std::vector<JobId>& ids,
                        const std::function<void(const JobView&)>& also = {});

}  // namespace drover::bench
