#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/units.hpp"
#include "core/model/job/job_spec.hpp"

namespace drover {

/// What a node does around each job. Its scripts run as root, so only the node's own settings can
/// name them, never the server.
struct JobRules {
  bool allows_root = false;
  std::string scratch = "/tmp";
  std::optional<std::string> prologue;
  std::optional<std::string> epilogue;
  Duration script_time = std::chrono::minutes(5);
  std::optional<std::string> checkpoint;  ///< This and the next run as the job's owner.
  std::optional<std::string> restart;
  std::vector<ProcessLimit> limits;     ///< Both soft and hard, whatever the job asks for.
  std::optional<Bytes> min_free_space;  ///< This and the next two have defaults that vary.
  std::optional<Bytes> kept_per_user;
  std::optional<uint32_t> max_processes;
  DROVER_FIELDS(allows_root, scratch, prologue, epilogue, script_time, checkpoint, restart, limits,
                min_free_space, kept_per_user, max_processes)
};

}  // namespace drover
