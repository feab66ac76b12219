#include "agent/pmi/messages.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/protocol/codec/wire_impl.hpp"

namespace drover {

DROVER_WIRE_TYPE(PmiLayout);
DROVER_WIRE_TYPE(pmi::Message);

std::vector<uint32_t> PmiLayout::own_tasks() const {
  std::vector<uint32_t> tasks;
  for (uint32_t task = 0; task < node_of_task.size(); ++task) {
    if (node_of_task[task] == node) {
      tasks.push_back(task);
    }
  }
  return tasks;
}

PmiAbort PmiAbort::called_by(uint32_t task, int32_t code, const std::string& reason) {
  // An exit code has eight bits, and an abort must not pass for a success unless its code is 0.
  const auto low_bits = static_cast<uint8_t>(code);
  const bool has_reason = !reason.empty() && reason != "N/A";  // Open MPI's word for no reason.
  return {task, low_bits == 0 && code != 0 ? 1 : low_bits,
          fmt::format("task {} called MPI_Abort with code {}{}", task, code,
                      has_reason ? ": " + quote(reason) : "")};
}

}  // namespace drover
