#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/error.hpp"

namespace drover {

/// Why a job, or its latest attempt, ended.
enum class Reason : uint8_t {
  none,
  exited,
  signalled,
  time_limit,
  memory_limit,
  cpu_limit,
  cancelled,
  dependency,
  bad_directory,
  bad_output,
  bad_command,
  node_fault,  ///< The node could not start it, so nothing ran.
  lost,        ///< The node rebooted or fell silent, or the job's supervisor died.
  members,     ///< It is an array, and some of its members did not succeed.
  prologue,    ///< The site's prologue refused it.
  no_account,  ///< Its owner has no usable account on the node, so nothing ran.
  stage_in,
  stage_out,
  preempted,
  checkpointed,  ///< It saved its state, and goes on from there in its next attempt.
  requeued,      ///< A command requeued it.
  scratch_limit,
  kCount
};

std::string_view to_string(Reason reason);
Result<Reason> parse_reason(std::string_view text);

}  // namespace drover
