#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/units.hpp"
#include "core/model/common/node_rules.hpp"
#include "core/model/job/command.hpp"

namespace drover {

/// What a node does before and after each job. The prologue and epilogue run as root, so only the
/// node's own settings may name them, and never the server.
struct JobRules {
  bool allows_root = false;
  std::string scratch = "/tmp";
  std::optional<std::string> prologue;
  std::optional<std::string> epilogue;
  Duration script_time = std::chrono::minutes(5);
  /// `checkpoint` and `restart` are commands that run as the job's owner.
  std::optional<std::string> checkpoint;
  std::optional<std::string> restart;
  /// These are set as both soft and hard limits, whatever the job asks for.
  std::vector<ProcessLimit> limits;
  NodeRules node;  ///< The defaults for these depend on the node and the job.
  DROVER_FIELDS(allows_root, scratch, prologue, epilogue, script_time, checkpoint, restart, limits,
                node)
};

}  // namespace drover
