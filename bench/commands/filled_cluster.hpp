#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/commands/probes.hpp"
#include "bench/commands/rest_client.hpp"
#include "bench/simulated/scratch_cluster.hpp"

namespace drover::bench {

/// A scratch cluster with a given number of ended jobs, and as many queued behind a few that fill
/// its nodes. Everything else about it is the same at every size.
class FilledCluster {
 public:
  static constexpr uint32_t kMostSamples = 9;

  struct Sample {
    Seconds took{};
    Bytes answer;
  };

  static Result<FilledCluster> create(const os::Path& parent, uint32_t size);

  Result<Sample> sample(const Probe& probe);

 private:
  explicit FilledCluster(std::unique_ptr<ScratchCluster> cluster) : cluster_(std::move(cluster)) {}

  /// Returns the number of the last job.
  Result<JobNumber> submit_many(uint32_t jobs, Duration run);
  Result<std::string> submit_own(std::vector<std::string> options);
  Result<> fill(uint32_t size);
  Result<> start_web();
  Result<> submit_campaign();
  /// Replaces these variables in a probe's words:
  /// - $ENDED, $QUEUED: other users' jobs, from the middle of the history and the end of the queue.
  /// - $RUNNING, $ELIGIBLE, $ARRAY: jobs of $USER, who runs the commands. A held one is named
  /// "rare".
  /// - $NEW: a queued job that is submitted for this sample, and cancelled after it.
  /// - $VICTIM: a running job that no earlier sample has had.
  /// - $NODE, $SAMPLE (a new number each time), and $OUTPUT (what the timed call printed).
  [[nodiscard]] std::vector<std::string> expand(std::string_view call) const;
  Result<std::string> run(std::string_view call);

  std::unique_ptr<ScratchCluster> cluster_;
  std::optional<RestClient> rest_;
  std::map<std::string, std::string> variables_;
  std::vector<std::string> victims_;
  uint32_t samples_ = 0;
  bool has_campaign_ = false;
};

}  // namespace drover::bench
