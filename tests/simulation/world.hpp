#pragma once

#include <list>
#include <map>
#include <optional>

#include "runtime/switchboard.hpp"
#include "tests/simulation/memory_disk.hpp"
#include "tests/simulation/oracle.hpp"

namespace drover::test {

/// A whole cluster on one thread and one seed: the production classes, random work, and faults.
class World {
 public:
  /// How often each kind of thing happened, to show that a run was not idle.
  using Tally = std::map<std::string_view, uint64_t>;

  /// With `tells`, prints each act and fault.
  World(uint64_t seed, Tally& tally, bool tells);

  /// Throws on the first broken promise.
  void run();

 private:
  void do_something();
  void meddle();
  void hold_or_release();
  /// Tells the server that all which is kept of the job has been delivered.
  void deliver(JobNumber job);
  void cause_a_fault(Machine& machine);
  void move_a_message();
  void heal();
  void settle();
  void resume_all();
  void outlive_history();
  void note(std::string_view what, std::string_view detail = "");

  JobSpec random_job();
  std::pair<JobId, bool> any_job();
  void call(const Request& request);
  void send(uint32_t tag);
  void serve(const Inquiry& inquiry);
  void hear_replies();

  void start_server();
  void crash_server();
  void on_gateway(const GatewayMessage& message);
  void hear(Machine& machine);
  void end_session(Machine& machine);

  Random random_;
  Tally* tally_;
  bool tells_;
  bool is_meddled_with_;  ///< An operator also alters, requeues, suspends and starts jobs.
  /// Jobs depend on each other more, and in more ways, and have holds of each kind.
  bool has_workflows_;
  Clocks clocks_;
  Time latest_;
  MemoryDisk disk_;
  Store store_ = disk_.open();
  Reader reader_{store_.latest()};
  Policy policy_;
  std::list<Machine> machines_;
  Oracle oracle_;
  std::optional<SimulatedServer> server_;
  std::optional<Switchboard> switchboard_;
  bool has_store_failed_ = false;
  std::map<uint32_t, Request> unanswered_;
  uint32_t last_call_ = 0;
  uint64_t last_session_ = 0;
};

}  // namespace drover::test
