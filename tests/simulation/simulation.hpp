#pragma once

#include <list>
#include <map>
#include <optional>

#include "runtime/gateway/call_router.hpp"
#include "runtime/requests/request_handler.hpp"
#include "tests/simulation/memory_disk.hpp"
#include "tests/simulation/oracle.hpp"

namespace drover::test {

/// A whole cluster on one thread, driven by one seed. It gives random work and random faults to the
/// production classes, and the Oracle checks what they do.
class Simulation {
 public:
  /// How often each kind of thing happened, to show that a run was not idle.
  using EventCounts = std::map<std::string_view, uint64_t>;

  /// With `is_verbose`, it prints each event and fault.
  Simulation(uint64_t seed, EventCounts& counts, bool is_verbose, PlantedBug bug);

  /// Throws as soon as the oracle finds a rule broken.
  void run();

 private:
  void do_something();
  void act_as_operator();
  void hold_or_release();
  /// Tells the server that all of the job's kept files have been delivered.
  void deliver(JobNumber job);
  void cause_a_fault(SimulatedNode& node);
  void move_a_message();
  void move_messages(SimulatedNode& node, bool may_work);
  void run_without_faults();
  void deliver_all_messages();
  void release_all();
  void resume_all();
  void expire_history();
  void note(std::string_view what, std::string_view detail = "");

  JobSpec random_job();
  /// Makes the job like the others of the stream.
  void join_stream(JobSpec& spec);
  void add_choices(JobSpec& spec);
  void change_choices();
  void join_campaign(JobSpec& spec);
  void mend_campaign();
  std::pair<JobId, bool> any_job();
  void call(const Request& request);
  void send(uint32_t tag);

  void serve_requests();
  void on_reply(const Reply& reply);

  void start_server();
  void crash_server();
  void on_gateway(const GatewayMessage& message);
  void receive_from_agent(SimulatedNode& node);
  void end_session(SimulatedNode& node);

  Random random_;
  EventCounts* counts_;
  bool is_verbose_;
  PlantedBug bug_;
  bool has_active_operator_;  ///< An operator also alters, requeues, suspends and starts jobs.
  /// Jobs have more dependencies, of more kinds, and are given holds of each kind.
  bool has_workflows_;
  /// Jobs name several queues and have alternatives among their dependencies, which may change.
  bool has_choices_;
  bool has_streams_;    ///< Most jobs are alike and come in numbers, so they are launched ahead.
  bool has_campaigns_;  ///< Arrays are sweeps, and what has failed is retried.
  Clocks clocks_;
  Time latest_;
  MemoryDisk disk_{bug_ == PlantedBug::unsynced_commit};
  Store store_ = disk_.open();
  Reader reader_{store_.latest()};
  Policy policy_;
  std::list<SimulatedNode> nodes_;
  Oracle oracle_;
  std::optional<SimulatedServer> server_;
  LiveConfig config_{"drover.toml", {}};
  RunningUsage usage_;
  RequestHandler handler_{store_, config_, {&usage_}};
  Keyring keys_{{}, {}, ""};
  std::optional<CallRouter> router_;
  bool has_store_failed_ = false;
  std::map<uint32_t, Request> unanswered_;
  uint32_t last_call_ = 0;
  uint64_t last_session_ = 0;
};

}  // namespace drover::test
