#pragma once

#include <any>
#include <chrono>
#include <string>
#include <variant>
#include <vector>

#include "actors/journal/journal_actor.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {

inline constexpr Time kNoon{std::chrono::days(20'000) + std::chrono::hours(12)};

/// Keeps every message in the order of sending, whoever it was for.
class RecordingOutbox final : public Outbox {
 public:
  void to_job(JobNumber /*job*/, const JobMessage& message) override { keep(message); }
  void to_queue(const std::string& /*queue*/, const QueueMessage& message) override {
    keep(message);
  }
  void to_all_queues(const NodeRecord& node) override { sent_.emplace_back(node); }
  void to_node(const std::string& /*node*/, const NodeMessage& message,
               Duration /*delay*/) override {
    keep(message);
  }
  void to_planner(const PlannerMessage& message, Duration /*delay*/) override { keep(message); }
  void to_dependency_tracker(const DependencyMessage& message, Duration /*delay*/) override {
    keep(message);
  }
  void to_journal(const JournalMessage& message, Duration /*delay*/) override { keep(message); }
  void to_gateway(const GatewayMessage& message) override { keep(message); }
  void wake_scribe() override { ++scribe_wakes; }
  void passivate(const Passivate& request) override { sent_.emplace_back(request); }

  template <class Message>
  [[nodiscard]] std::vector<Message> all() const {
    std::vector<Message> found;
    for (const std::any& one : sent_) {
      if (const auto* message = std::any_cast<Message>(&one)) {
        found.push_back(*message);
      }
    }
    return found;
  }

  /// The test fails unless exactly one such message was sent.
  template <class Message>
  [[nodiscard]] Message only() const {
    const std::vector<Message> found = all<Message>();
    REQUIRE(found.size() == 1);
    return found.front();
  }

  /// The orders of one kind that are on their way to an agent.
  template <class Order>
  [[nodiscard]] std::vector<Order> orders() const {
    std::vector<Order> found;
    for (const AgentDelivery& delivery : all<AgentDelivery>()) {
      if (const ToAgent order = delivery.message.unpack().value();
          std::holds_alternative<Order>(order)) {
        found.push_back(std::get<Order>(order));
      }
    }
    return found;
  }

  /// Whether both kinds were sent, and the first `First` came before the first `Second`.
  template <class First, class Second>
  [[nodiscard]] bool is_in_order() const {
    return position_of<First>() < position_of<Second>() && position_of<Second>() < sent_.size();
  }

  int scribe_wakes = 0;

 private:
  void keep(const auto& message) {
    std::visit([&](const auto& held) { sent_.emplace_back(held); }, message);
  }

  template <class Message>
  [[nodiscard]] size_t position_of() const {
    size_t position = 0;
    while (position < sent_.size() && sent_[position].type() != typeid(Message)) {
      ++position;
    }
    return position;
  }

  std::vector<std::any> sent_;
};

/// Gives an actor's class one message, and returns what it sent.
template <class Actor, class Message>
RecordingOutbox deliver(Actor& actor, const Message& message, Time now = kNoon) {
  RecordingOutbox out;
  if constexpr (requires { actor.handle(message, out); }) {
    actor.handle(message, out);
  } else {
    actor.handle(message, now, out);
  }
  return out;
}

/// The alternative of a packed response. The test fails if it holds another.
template <class Expected>
Expected response_in(const Packed<Response>& packed) {
  const Response response = packed.unpack().value();
  REQUIRE(std::holds_alternative<Expected>(response));
  return std::get<Expected>(response);
}

/// A submission to the queue "batch", unless a job names another.
inline Submission submission_of(std::vector<JobSpec> jobs, const std::string& user = "ann") {
  for (JobSpec& job : jobs) {
    job.queue = job.queue.empty() ? "batch" : job.queue;
  }
  return {.caller = {.user = user},
          .submit = {.jobs = std::move(jobs), .attachments = {{Digest{}, "environment"}}},
          .route = {"batch"}};
}

/// A real store, with a journal that writes to it.
struct JournalledStore {
  explicit JournalledStore(const Policy& policy = {})
      : journal(store, BatchBuilder({}, {}), {},
                {std::chrono::days(1), kNoon, [] { return Duration(0); }}, policy) {}

  RecordingOutbox flush() { return deliver(journal, Flush{}); }

  JobNumber submit(JobSpec spec) {
    deliver(journal, submission_of({std::move(spec)}));
    return response_in<Submitted>(flush().only<Answer>().response).first;
  }

  /// Writes the commits that a job has sent, and returns what the journal then sends.
  RecordingOutbox commit(const RecordingOutbox& sent) {
    for (const Commit& one : sent.all<Commit>()) {
      deliver(journal, one);
    }
    return flush();
  }

  TempFolder folder;
  Store store = Store::open(folder.path(), Store::Access::read_write).value();
  Reader reader{store.latest()};
  JournalActor journal;
};

/// One core on each of these nodes, in their first incarnation.
inline Allocation allocation_on(const std::vector<std::string>& nodes, uint64_t id = 1) {
  Allocation allocation{.id = AllocationId{id}};
  for (const std::string& node : nodes) {
    allocation.shares.push_back({node, Incarnation{1}, {1}, 1});
  }
  return allocation;
}

}  // namespace drover::test
