#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/agent.hpp"
#include "agent/posix/spool.hpp"
#include "os/host.hpp"

namespace drover {

/// Runs each attempt under a supervisor process, which outlives the agent and is used again once
/// its result has been acknowledged.
class Supervisors final : public Executor {
 public:
  Supervisors(Spool spool, std::string node);

  /// Takes over what an earlier agent left, and returns those attempts.
  Result<std::vector<AttemptId>> adopt();

  void remember(const Welcome& welcome) override;
  void launch(LaunchOrder order) override;
  void stop(const StopOrder& order) override;
  void forget(const AttemptId& attempt) override;

  /// Readable when collect() has work.
  [[nodiscard]] int descriptor() const { return poller_.get(); }
  /// The results that have come since the last call. Call it after launch() and adopt() too.
  std::vector<AttemptResult> collect();

 private:
  using SlotNumber = Spool::SlotNumber;
  struct Slot {
    os::Fd record;
    std::optional<Channel> supervisor;
    std::optional<AttemptId> running;
  };

  Result<> assign(LaunchOrder order);
  Result<> start_supervisor(SlotNumber number);
  bool connect(SlotNumber number);
  void on_readable(SlotNumber number);
  void on_supervisor_gone(SlotNumber number, bool just_now);

  Spool spool_;
  std::string node_;
  std::string server_;
  os::Account account_;
  os::Path program_;
  uint64_t open_files_;
  os::Fd poller_;
  std::vector<Slot> slots_;
  std::set<SlotNumber> idle_;
  std::map<AttemptId, SlotNumber> slot_by_attempt_;
  std::vector<AttemptResult> results_;
};

}  // namespace drover
