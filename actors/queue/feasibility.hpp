#pragma once

#include <set>
#include <string>

#include "core/model/node/placement.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// Tells whether a job could ever run: on the cluster's nodes if all were up and idle, and within
/// the hard limits.
class Feasibility {
 public:
  explicit Feasibility(const Policy& policy) { adopt(policy); }

  /// Takes over the policy's licences and declared nodes. The nodes that have joined stay known.
  void adopt(const Policy& policy);
  /// Learns of a node that has joined, or of a change to it.
  void add_node(const NodeRecord& node);
  [[nodiscard]] Result<> check(const Credentials& who, const Footprint& job,
                               const Policy& policy) const;

 private:
  /// Refuses a job that names a licence or resource which the cluster does not have.
  [[nodiscard]] Result<> check_known(const Footprint& job) const;
  [[nodiscard]] Result<> check_could_run(const Footprint& job) const;

  FitChecker fit_checker_{{}};
  /// The nodes whose real size is known, as opposed to that in the configuration.
  std::set<std::string> joined_;
};

Result<> check_has_cores(const Footprint& job);

}  // namespace drover
