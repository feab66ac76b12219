#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "client/connection/client.hpp"

namespace drover::frontend::slurm {

/// The priorities and planned starts of queued jobs. They are dear to compute, so the server is
/// asked for each kind only once a listing needs it.
class Forecasts {
 public:
  explicit Forecasts(Client& client) : client_(&client) {}

  /// The first start that is planned for a job or array. Returns null if there is none.
  const PlannedRun* planned_run(JobNumber job);
  std::optional<double> priority(JobNumber job);

  /// The error of a request that failed, which made the answers above empty.
  [[nodiscard]] const Result<>& outcome() const { return outcome_; }

 private:
  template <class Answer>
  Answer fetch(const Request& request);

  Client* client_;
  std::optional<std::map<JobNumber, PlannedRun>> runs_;
  std::optional<std::map<JobNumber, double>> priorities_;
  Result<> outcome_;
};

}  // namespace drover::frontend::slurm
