#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/archive.hpp"
#include "core/outbox.hpp"

namespace drover {

/// Owns one node's health, and the delivery of its launches and results.
///
/// Orders go to the agent by way of the journal, which holds them until the commits that caused
/// them are durable. Whatever a broken connection drops is settled when the agent says hello again.
class Node {
 public:
  Node(NodeRecord record, const Archive& archive)
      : record_(std::move(record)), archive_(&archive) {}

  /// Recovers an attempt that was on this node when the server last ran.
  void restore(const JobId& job, const JobStatus& status);

  void handle(const NodeMessage& message, Outbox& out);

 private:
  struct Attempt {
    Incarnation incarnation{};
    std::optional<StopOrder> stop;
    bool is_reported = false;  ///< Its job has the result, and has yet to acknowledge it.
  };

  void on(const AgentJoined& joined, Outbox& out);
  void on(const AgentLeft& left, Outbox& out);
  void on(const Heartbeat& heartbeat, Outbox& out);
  void on(const AttemptResult& result, Outbox& out);
  void on(const Launch& launch, Outbox& out);
  void on(const StopOrder& stop, Outbox& out);
  void on(const Acknowledgement& acknowledgement, Outbox& out);
  void on(const Tick& tick, Outbox& out);
  void on(const Recovered& recovered, Outbox& out);

  /// Deals with an attempt that the agent does not have.
  void dispatch(const AttemptId& id, Attempt& attempt, Outbox& out);
  [[nodiscard]] LaunchOrder launch_order(const AttemptId& id) const;
  void tell_agent(const ToAgent& message, Outbox& out) const;
  void publish_health(Outbox& out);

  NodeRecord record_;
  const Archive* archive_;
  std::optional<SessionId> session_;
  Incarnation incarnation_{};
  std::map<AttemptId, Attempt> attempts_;
  std::optional<std::string> fault_;
  bool is_silent_ = false;
  bool was_heard_ = false;
  bool is_ticking_ = false;
};

}  // namespace drover
