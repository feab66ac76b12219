#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "transport/client.hpp"

// What the measurements share: clocks, scratch files, and the real programs.
namespace drover::bench {

using Seconds = std::chrono::duration<double>;

class Stopwatch {
 public:
  [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// By the nearest rank, so it is always one of the samples.
Seconds percentile(std::vector<Seconds> samples, double percent);

/// Makes TERM and INT end the run by an error, so that what it started is cleaned up.
void catch_interruptions();
Result<> check_not_interrupted();

/// A new folder, removed with this object.
class Scratch {
 public:
  static Result<Scratch> create(const os::Path& parent);
  Scratch(Scratch&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~Scratch();

  [[nodiscard]] const os::Path& path() const { return path_; }
  [[nodiscard]] Result<os::Path> write(const std::string& name, std::string_view content) const;

 private:
  explicit Scratch(os::Path path) : path_(std::move(path)) {}
  os::Path path_;
};

/// Runs a program to its end with its standard output in a file, and returns what it wrote.
Result<std::string> run_program(const os::Path& output, std::vector<std::string> arguments,
                                std::vector<std::string> environment);

/// A cluster, driven through the real `drover` as a user would.
class Target {
 public:
  /// A cluster that somebody else runs. Only jobs submitted through this object are cancelled.
  Target(os::Path folder, const Scratch& scratch)
      : folder_(std::move(folder)), scratch_(&scratch) {}
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  /// Starts a personal cluster in the folder, which is stopped with this object.
  Result<> start(uint32_t slots);

  [[nodiscard]] Result<std::string> drover(std::vector<std::string> arguments) const;
  /// `drover submit`, with no output files.
  Result<std::vector<JobId>> submit(std::vector<std::string> arguments);
  /// Cancels what is left of the jobs submitted here, and waits for them to end.
  Result<> clear();
  /// For jobs that have all ended, or that no real node will ever report on.
  void disown_jobs() { submitted_.clear(); }

  [[nodiscard]] Result<ClusterFolder> folder() const { return ClusterFolder::open(folder_); }
  [[nodiscard]] Result<Client> connect() const;
  [[nodiscard]] Result<pid_t> pid_of(Daemon daemon) const;
  [[nodiscard]] const Scratch& scratch() const { return *scratch_; }

 private:
  os::Path folder_;
  const Scratch* scratch_;
  std::vector<JobId> submitted_;
  bool is_own_ = false;
};

Result<> await_ends(Client& client, const std::vector<JobId>& ids);
/// Fails unless each of these jobs, and each of their members, ran once and succeeded.
Result<> check_ran_once(Client& client, const std::vector<JobId>& ids);

}  // namespace drover::bench
