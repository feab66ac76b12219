#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <string_view>
#include <vector>

#include "runtime/replication/leader.hpp"
#include "tests/simulation/failover/history.hpp"
#include "tests/simulation/planted_bug.hpp"
#include "tests/support/random.hpp"

namespace drover::test::failover {

/// Runs the real Standby and Leader of two or three servers, on one thread and from a seed. etcd,
/// the network, the disks, the clients, and two nodes that take turns at one job are models.
///
/// A run has a time of faults, and then a calm in which every request must be answered. Last it
/// takes etcd away, has etcd lose its record, or ends the leader, and expects the cluster to go on.
class Simulation {
 public:
  using EventCounts = std::map<std::string_view, uint64_t>;

  Simulation(uint64_t seed, EventCounts& counts, bool is_verbose, PlantedBug bug);

  /// Throws if an invariant is broken.
  void run();

 private:
  using Term = replication::Term;
  static constexpr size_t kMostServers = 3;
  /// Past the servers, these are the other ends of links.
  static constexpr size_t kEtcd = kMostServers;
  static constexpr size_t kFirstNode = kEtcd + 1;
  static constexpr size_t kEnds = kFirstNode + 2;

  /// Something that a leader does once it is confirmed.
  struct Task {
    std::optional<Change> change;
    std::function<void()> then;
    std::optional<replication::Leader::Ticket> ticket;
    Term latest_at_ticket{};
  };

  /// What a server loses when it crashes.
  struct Process {
    std::optional<replication::Standby> standby;
    std::optional<replication::Leader> leader;
    Term term{};
    bool is_serving = false;
    bool is_copying = false;
    std::deque<Task> tasks;
    bool is_writing = false;
    bool is_reassigning = false;
    replication::Ticks assigned_node_silence = 0;
  };

  struct Server {
    std::string name;
    Disk disk;
    std::optional<Process> process;
    uint64_t run = 0;  ///< It rises at each crash, and so cancels what the process was waiting for.
    Duration stopped_until{};
    Duration sync_time{1};
    uint32_t requests_to_etcd = 0;  ///< Those that may still take effect.
  };

  struct Node {
    size_t server = 0;
    bool has_job = false;
    Duration lease_ends{};
    Duration renewed{-1};
  };

  struct Event {
    Duration due{};
    uint64_t number = 0;
    size_t action = 0;
    auto operator<=>(const Event&) const = default;
  };

  // The clock and the network, in failover.cpp.
  void note(std::string_view what, std::string_view detail = "");
  void describe_servers();
  void after(Duration delay, std::function<void()> action);
  /// The action is dropped if the process has crashed by then, and waits while it is stopped.
  void on_process(size_t server, Duration delay, std::function<void(Process&)> action);
  void run_on_process(size_t server, uint64_t run, std::function<void(Process&)>& action);
  /// How long a message takes, or nothing if it is lost.
  std::optional<Duration> travel(size_t from, size_t to);
  bool run_until(const std::function<bool()>& is_done, Duration longest);

  // Faults and the phases of a run, in failover.cpp.
  void inflict_fault();
  void wipe(size_t server);
  void end_faults();
  [[nodiscard]] std::optional<size_t> whole_leader() const;
  void expect_progress(std::string_view when);
  void try_last_fault(size_t leader);

  // The servers, in failover_servers.cpp.
  [[nodiscard]] std::vector<std::string> peers_of(size_t server) const;
  void start(size_t server);
  void crash(size_t server, Duration downtime);
  void tick(size_t server);
  void advance(size_t server, replication::Actions actions);
  void become_leader(size_t server);
  void propose_tasks(size_t server, replication::Actions& actions);
  void work_on_tasks(size_t server, replication::Actions& actions);
  void carry_out(size_t server, replication::Send order);
  void carry_out(size_t server, replication::WriteBatches write);
  void carry_out(size_t server, const replication::FetchCopy& fetch);
  void carry_out(size_t server, replication::RecordRequest request);
  replication::RecordReply ask_etcd(size_t server, replication::RecordRequest request);

  // The clients and the nodes, in failover_users.cpp.
  uint32_t submit();
  void send_submission(uint32_t key);
  void send_heartbeat(size_t node);
  void renew(size_t server, size_t node, Duration sent);
  void watch_lease(size_t server);

  Random random_;
  EventCounts* counts_;
  bool is_verbose_;
  PlantedBug bug_;
  History history_;

  Duration now_{};
  uint64_t events_made_ = 0;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::vector<std::function<void()>> actions_;
  std::vector<size_t> free_actions_;

  replication::Bounds bounds_;
  size_t least_copies_ = 1;
  bool has_faults_ = true;
  std::vector<Server> servers_;
  uint64_t copies_made_ = 0;
  std::array<std::array<Duration, kEnds>, kEnds> cut_until_{};
  std::optional<replication::LeaderRecord> record_;
  bool has_lost_record_ = false;
  std::array<Node, 2> nodes_;
  uint32_t last_key_ = 0;
};

}  // namespace drover::test::failover
