#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/steps/step_messages.hpp"

namespace drover::steps {

/// A connection of the coordinator, to a client or to a runner.
enum class PeerId : uint64_t {};

/// What the coordinator does to the world around it.
class Outbox {
 public:
  virtual ~Outbox() = default;

  /// A message to a peer that has gone is dropped.
  virtual void send(PeerId peer, const Message& message) = 0;
  /// Starts a runner on one of the job's nodes. If that fails, the peer leaves later.
  virtual PeerId start_runner(uint32_t node) = 0;
  virtual void record(const StepRecord& record) = 0;
};

struct Moment {
  Time time;
  /// This clock stands still while the job is frozen. All limits are measured on it.
  Duration run_time{};
};

/// One step, from its grant until none of its processes is left. It does no I/O.
class Step {
 public:
  Step(const JobDescription& job, StepRequest request, StepGrant grant, PeerId client, Moment now,
       Outbox& out);

  void on_client(Message message, Duration now);
  void on_client_left(Duration now);
  void on_runner(uint32_t node, Message message, Duration now);
  void on_runner_left(uint32_t node, Duration now);
  void signal(int32_t number, Duration now);
  void on_job_ending();
  void on_time(Duration now);
  /// When on_time() is next due.
  [[nodiscard]] std::optional<Duration> deadline() const;

  /// The runners in the order of the granted nodes. There are none before the launch.
  [[nodiscard]] std::vector<PeerId> runners() const;
  [[nodiscard]] bool is_over() const;
  /// Tells the client, and writes the last record.
  void finish(Time now);

  [[nodiscard]] StepRecord record_so_far() const;
  [[nodiscard]] const StepShape& shape() const { return request_.shape; }
  [[nodiscard]] const StepGrant& grant() const { return grant_; }
  [[nodiscard]] PeerId client() const { return client_; }

 private:
  struct Runner {
    PeerId peer{};
    NodeUsage usage;
    InputWanted input;
  };

  void launch(StepLaunch launch, Duration now);
  void on_ends(const TasksEnded& ended, Duration now);
  void end_if_mpi_failed(Duration now);
  void ask_for_input();
  void stop(Stopping why, Duration now);
  void send_to_runners(const Message& message) const;

  const JobDescription* job_;
  Outbox* out_;
  StepRequest request_;
  StepGrant grant_;
  PeerId client_;
  StepRecord record_;
  std::vector<Runner> runners_;
  uint64_t input_pieces_ = 0;
  bool is_input_asked_for_ = false;
  bool uses_mpi_ = false;
  bool uses_mpi_again_ = false;
  /// The first failure after MPI_Finalize. Only another MPI program would wait for that task.
  std::optional<TaskEnd> late_failure_;
  std::optional<TaskEnd> worst_end_;
  /// The first end that would leave the other ranks of an MPI program waiting for ever.
  std::optional<TaskEnd> disorderly_end_;
  std::optional<Stopping> stopping_;
  std::optional<Duration> limit_at_;
  std::optional<Duration> stragglers_at_;
  std::optional<Duration> kill_at_;
};

}  // namespace drover::steps
