#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>

#include "agent/steps/step.hpp"
#include "agent/steps/step_allocator.hpp"

namespace drover::steps {

/// Owns a job's steps. It numbers them, gives them resources in the order in which they asked, and
/// passes each message to its step. A step that fits may pass one that does not. It does no I/O.
class StepCoordinator {
 public:
  StepCoordinator(JobDescription job, uint32_t first_number, Outbox& out);
  StepCoordinator(const StepCoordinator&) = delete;
  StepCoordinator& operator=(const StepCoordinator&) = delete;
  ~StepCoordinator() = default;

  void on_message(PeerId peer, Message message, Moment now);
  void on_left(PeerId peer, Moment now);
  /// Without a step's number, every running step gets the signal.
  void signal(std::optional<uint32_t> step, int32_t number, Moment now);
  /// The job's processes are being told to end. Steps that its script starts after this may run.
  void on_job_ending(Moment now);
  /// Returns when it is next due.
  std::optional<Duration> on_time(Moment now);

  [[nodiscard]] bool is_idle() const { return steps_.empty() && waiting_.empty(); }

 private:
  struct Waiter {
    PeerId client{};
    StepRequest request;
    std::optional<Duration> until;
  };
  /// What a peer is to a step. Only a runner has a node.
  struct Role {
    uint32_t step = 0;
    std::optional<uint32_t> node;
  };

  void answer(PeerId peer, Message message, Moment now);
  Result<> admit(PeerId client, StepRequest request, Moment now);
  /// Returns whether the request has had its answer.
  bool try_to_start(PeerId client, StepRequest& request, Moment now);
  void start_waiters(Moment now);
  /// Calls `act` with a step, and removes the step if it is over after that.
  template <class Act>
  void with_step(uint32_t number, Moment now, Act act);
  template <class Act>
  void with_each_step(Moment now, Act act);

  JobDescription job_;
  Outbox* out_;
  StepAllocator allocator_;
  uint32_t next_number_;
  std::map<uint32_t, Step> steps_;
  std::map<PeerId, Role> roles_;
  std::list<Waiter> waiting_;
  /// No deadline comes before this one.
  std::optional<Duration> next_deadline_;
};

}  // namespace drover::steps
