#include "core/model/common/reason.hpp"

#include <array>

#include "core/base/ids.hpp"

namespace drover {

std::string_view to_string(Reason reason) {
  constexpr std::array<std::string_view, value_of(Reason::kCount)> kNames = {
      "none",      "exited",       "signalled",     "time_limit", "memory_limit", "cpu_limit",
      "cancelled", "dependency",   "bad_directory", "bad_output", "bad_command",  "node_fault",
      "lost",      "members",      "prologue",      "no_account", "stage_in",     "stage_out",
      "preempted", "checkpointed", "requeued"};
  return kNames.at(value_of(reason));
}

}  // namespace drover
