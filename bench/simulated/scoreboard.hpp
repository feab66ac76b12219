#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "bench/harness/measurement.hpp"
#include "core/base/error.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"
#include "os/files.hpp"

namespace drover::bench {

/// Counts what the simulated agents have seen. It is a memory-mapped file that they share with the
/// benchmark, so progress can be read without loading the server.
class Scoreboard {
 public:
  struct Totals {
    Stopwatch clock;
    std::atomic<bool> are_nodes_open = false;
    std::atomic<uint32_t> nodes_joined = 0;
    std::atomic<uint64_t> started = 0;
    std::atomic<uint64_t> ended = 0;  ///< Results that the server has acknowledged.
    std::atomic<uint64_t> reruns = 0;
    std::atomic<uint64_t> repeats = 0;  ///< Launches of an old attempt, or of a job that had ended.
    std::atomic<Seconds> last_end{};
    std::atomic<Seconds> slowest_renewal{};
  };

  struct Job {
    Seconds started{};  ///< When its first attempt started.
    uint32_t attempts = 0;
    bool has_ended = false;
  };

  static Result<Scoreboard> create(const os::Path& file, uint32_t jobs);
  static Result<Scoreboard> open(const os::Path& file);

  [[nodiscard]] Totals& totals() const { return *static_cast<Totals*>(memory_.get()); }
  /// A scratch cluster numbers its jobs from 1, so job n is at index n - 1.
  [[nodiscard]] std::span<Job> jobs() const { return jobs_; }

  void on_launch(const AttemptId& attempt) const;
  void on_acknowledged(const AttemptId& attempt) const;
  void on_renewal(Seconds took) const;

 private:
  [[nodiscard]] Job& job_of(const AttemptId& attempt) const;

  std::shared_ptr<void> memory_;
  std::span<Job> jobs_;
};

}  // namespace drover::bench
