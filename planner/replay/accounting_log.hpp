#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "planner/replay/workload.hpp"

namespace drover {

/// Reads Torque's accounting logs, line by line. Each E (end) record is a job. The machine is
/// inferred from the nodes and slots on which those jobs ran.
class AccountingReader {
 public:
  /// Whether the line starts like an accounting record.
  static bool recognises(std::string_view line);

  Result<> add(std::string_view line);
  /// `cores` makes the machine one pool of that size.
  Result<Workload> finish(std::optional<uint32_t> cores) &&;

 private:
  Result<Footprint> read_hosts(std::string_view hosts);

  WorkloadBuilder jobs_;
  std::map<std::string, uint32_t, std::less<>> cores_by_node_;
};

}  // namespace drover
