#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/model/node/node_fault_detector.hpp"
#include "core/model/status/job_reader.hpp"
#include "core/protocol/outbox.hpp"

namespace drover {

/// Owns one node's health and lease, and the delivery of its launches and results.
///
/// Orders go to the agent by way of the journal, which holds them until the commits that caused
/// them are durable. Whatever a broken connection drops is settled when the agent says hello again.
///
/// Silence is counted in ticks of a timer and never read off a clock, so neither a clock that jumps
/// nor a server that stalls can end a lease early.
class Node {
 public:
  Node(NodeRecord record, const JobReader& reader, const Policy& policy)
      : record_(std::move(record)),
        config_(policy.node(record_.name)),
        reader_(&reader),
        lease_(policy.lease) {}

  /// Recovers an attempt that was on this node when the server last ran. Send a Tick afterwards.
  void restore(Launch launch, const JobStatus& status);
  void handle(const NodeMessage& message, Outbox& out);

 private:
  /// The pause after a failed launch, which keeps a broken node from churning through the queue.
  static constexpr Duration kPauseAfterFault = std::chrono::seconds(2);

  struct Attempt {
    Launch launch;
    std::optional<StopOrder> stop;
    std::optional<PreemptOrder> preemption;
    std::vector<SignalOrder> signals;  ///< That wait for the agent.
    bool awaits_other_nodes = false;
    bool is_with_agent = false;     ///< Sent or listed on this connection.
    bool is_reported = false;       ///< Its job has the result, and has yet to acknowledge it.
    bool is_written_off = false;    ///< That result did not come from the agent.
    bool has_begun = false;         ///< Its script has been seen to run.
    bool is_start_watched = false;  ///< Its job wants to be told of that.
  };

  void on(const AgentJoined& joined, Outbox& out);
  void on(const AgentLeft& left, Outbox& out);
  void on(const Heartbeat& heartbeat, Outbox& out);
  void on(const AttemptResult& result, Outbox& out);
  void on(const AttemptReady& ready, Outbox& out);
  void on(const Launch& launch, Outbox& out);
  void on(const OtherNodesReady& ready, Outbox& out);
  void on(const StartWatch& watch, Outbox& out);
  void on(const StopOrder& stop, Outbox& out);
  void on(const PreemptOrder& order, Outbox& out);
  void on(const SignalOrder& order, Outbox& out);
  void on(const NodeConfig& config, Outbox& out);
  void on(const Acknowledgement& acknowledgement, Outbox& out);
  void on(const Tick& tick, Outbox& out);
  void on(const FaultPauseOver& over, Outbox& out);
  void on(const AccountRetry& retry, Outbox& out);
  void on(const AccountVerdict& verdict, Outbox& out);
  void on(const NodeCommand& command, Outbox& out);

  void keep_unknown_attempts(const std::vector<HostedAttempt>& hosted_attempts, Outbox& out);
  /// Returns whether the result is a stranger's.
  bool finish_unknown_attempt(const AttemptResult& result, Outbox& out);
  [[nodiscard]] bool has_unknown_attempt_of(const JobId& job) const;

  /// Returns whether the result changes whose jobs the node takes.
  bool note_account(const AttemptResult& result, const std::string& user, Outbox& out);

  void note_starts(const std::vector<UsageReport>& running, Outbox& out);
  static void note_start(Attempt& attempt, Outbox& out);

  /// Puts the owner's verified user id in the order. If there is none yet, it asks the gateway for
  /// one and returns false.
  bool add_owner_uid(LaunchOrder& order, Outbox& out);

  Attempt& add(Launch launch);
  /// Deals with an attempt that the agent may not have.
  void dispatch(Attempt& attempt, Outbox& out);
  void apply_config();
  void tell_jobs_of_owner(Outbox& out) const;
  void forward_signals(Attempt& attempt, Outbox& out) const;
  void repeat_preemptions(Outbox& out) const;
  void forward_preemption(const Attempt& attempt, Outbox& out) const;
  void report(Attempt& attempt, const AttemptResult& result, Outbox& out) const;
  void write_off(Attempt& attempt, const std::string& why, Outbox& out);
  void kill_superseded(const AttemptId& superseded, Outbox& out);
  void expire_lease(Outbox& out);
  Result<> apply(const NodeCommand& command, Outbox& out);
  [[nodiscard]] Result<> check_is_unreachable() const;
  void abandon(const std::string& user, Outbox& out);
  Result<> remove();
  void keep_ticking(Outbox& out);
  [[nodiscard]] bool is_silent() const;
  [[nodiscard]] std::optional<std::string> suspicion() const;
  void tell_agent(const ToAgent& message, Outbox& out) const;
  void publish(Outbox& out, std::optional<Receipt> receipt = {});

  NodeRecord record_;
  NodeConfig config_;
  uint32_t offered_cores_ = 0;  ///< This and the next are as its agent gave them.
  std::vector<std::string> own_properties_;
  const JobReader* reader_;
  std::optional<Duration> lease_;
  std::optional<SessionId> session_;
  Incarnation incarnation_{};
  std::map<AttemptId, Attempt> attempts_;
  /// Given up here but not yet gone there, so the room that the planner sees is not yet free.
  std::set<AttemptId> superseded_;
  NodeFaultDetector fault_detector_;
  /// How long each user who lacked an account here was last kept away.
  std::map<std::string, Duration> account_pauses_;
  bool verifies_owners_ = false;
  /// By user and submit host. An entry is empty while the gateway is being asked.
  std::map<std::pair<std::string, std::string>, std::optional<AccountVerdict>> verified_owners_;
  std::optional<std::string> fault_;
  std::optional<std::string> health_problem_;
  OwnerPresence owner_ = OwnerPresence::away;
  Duration unheard_for_{};
  bool was_heard_ = true;  ///< Since the last tick.
  bool agent_reports_usage_ = true;
  bool is_ticking_ = false;
};

/// Whether an attempt can be written off once its node's lease is over. A rerunnable one is frozen
/// by then. Any other runs on, which does no harm only if nothing is to take its place or its
/// licences.
bool is_safe_to_give_up(const JobSpec& spec, bool is_being_stopped);

}  // namespace drover
