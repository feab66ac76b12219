#pragma once

#include <memory>

#include "bench/crowd.hpp"
#include "bench/fleet.hpp"

namespace drover::bench {

/// A scratch cluster with simulated agents, all removed with this object.
///
/// Simulated agents exist only here. The folder is private, its keys are new, and its server has no
/// network port, so they can never be given a job that is not the benchmark's.
class Stage {
 public:
  /// Returns once every agent has joined. None takes work until the fleet's nodes are opened.
  static Result<std::unique_ptr<Stage>> create(const os::Path& parent, const Simulation& simulation,
                                               uint32_t most_jobs);

  Stage(Scratch scratch, ClusterFolder folder);

  Target& target() { return target_; }
  Crowd& crowd() { return crowd_.value(); }
  Fleet& fleet() { return fleet_.value(); }
  [[nodiscard]] const Scoreboard& board() const { return fleet_.value().board(); }

  /// Waits for something that the agents do.
  Result<> await(std::string_view what, const std::function<bool()>& has_happened);
  [[nodiscard]] Result<StateCounts> state_counts() const;
  [[nodiscard]] Result<Memory> server_memory() const;
  [[nodiscard]] Bytes store_size() const;

 private:
  Result<Passport> write_keys(uint32_t nodes);
  Result<> start(const Simulation& simulation, uint32_t most_jobs);

  Scratch scratch_;
  ClusterFolder folder_;
  Target target_;
  std::optional<Fleet> fleet_;
  std::optional<Crowd> crowd_;
};

}  // namespace drover::bench
