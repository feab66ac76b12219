#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/common/resources.hpp"
#include "core/model/status/outcome.hpp"

namespace drover {

/// The record of a step, which is a set of tasks that a job starts together on its nodes. Steps are
/// stored apart from their job, and leave the history with it.
struct StepRecord {
  uint32_t number = 0;  ///< Steps are numbered from 0 in each attempt.
  std::string name;
  std::vector<std::string> nodes;
  uint32_t tasks = 0;
  Resources resources;  ///< The total over its nodes.
  std::optional<Duration> time_limit;
  Time started;
  std::optional<Time> ended;  ///< The remaining fields count only once this is set.
  Reason reason = Reason::none;
  std::optional<int32_t> exit_code;
  std::optional<int32_t> signal;
  /// The CPU time is that of all its tasks, and the memory is that of the largest one.
  std::optional<Usage> usage;
  Bytes total_peak_memory;  ///< The sum over its tasks.
  uint32_t largest_task = 0;
  std::string largest_task_node;
  DROVER_FIELDS(number, name, nodes, tasks, resources, time_limit, started, ended, reason,
                exit_code, signal, usage, total_peak_memory, largest_task, largest_task_node)
};

Result<> validate(const StepRecord& step);

}  // namespace drover
