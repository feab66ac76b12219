#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "client/connection/client.hpp"

namespace drover::frontend::slurm {

/// The priorities and planned starts of queued jobs. Their cost grows with the queue, so the server
/// is asked for each kind only once a listing needs it. Workflow tools poll with these fields, so
/// a long queue has none unless the user insists.
class Forecasts {
 public:
  static constexpr uint64_t kMostQueued = 2000;

  Forecasts(Client& client, bool is_insistent)
      : client_(&client), is_affordable_(is_insistent ? std::optional(true) : std::nullopt) {}

  /// The first start that is planned for a job or array. Returns null if there is none.
  const PlannedRun* planned_run(JobNumber job);
  std::optional<double> priority(JobNumber job);

  /// The error of a request that failed, which made the answers above empty.
  [[nodiscard]] const Result<>& outcome() const { return outcome_; }

 private:
  template <class Answer>
  Answer fetch(const Request& request);
  bool is_affordable();

  Client* client_;
  std::optional<bool> is_affordable_;
  std::optional<std::map<JobNumber, PlannedRun>> runs_;
  std::optional<std::map<JobNumber, double>> priorities_;
  Result<> outcome_;
};

}  // namespace drover::frontend::slurm
