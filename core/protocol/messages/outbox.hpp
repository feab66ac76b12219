#pragma once

#include <string>

#include "core/protocol/messages/messages.hpp"

namespace drover {

/// Where the classes behind the actors put their messages. The server delivers them to actors,
/// while tests and the simulation deliver them without threads. A message that its receiver does
/// not list fails to compile. Messages arrive in the order of the calls that caused them.
class Outbox {
 public:
  virtual ~Outbox() = default;

  virtual void to_job(JobNumber job, const JobMessage& message) = 0;
  virtual void to_queue(const std::string& queue, const QueueMessage& message) = 0;
  virtual void to_all_queues(const NodeRecord& node) = 0;
  virtual void to_node(const std::string& node, const NodeMessage& message, Duration delay) = 0;
  virtual void to_planner(const PlannerMessage& message, Duration delay) = 0;
  virtual void to_dependency_tracker(const DependencyMessage& message, Duration delay) = 0;
  virtual void to_journal(const JournalMessage& message, Duration delay) = 0;
  virtual void to_gateway(const GatewayMessage& message) = 0;
  /// Tells the thread that feeds `drover-scribe` that notices wait in the store.
  virtual void wake_scribe() = 0;
  virtual void passivate(const Passivate& request) = 0;

  /// Answers without waiting for a sync, so it is only for requests that changed nothing.
  void answer(RequestId request, const Response& response) {
    to_gateway(Answer{request, pack(response)});
  }
};

inline constexpr Duration kAtOnce{0};

}  // namespace drover
