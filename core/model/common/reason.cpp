#include "core/model/common/reason.hpp"

#include <array>

#include "core/base/choice.hpp"
#include "core/base/ids.hpp"

namespace drover {
namespace {

constexpr std::array<std::string_view, value_of(Reason::kCount)> kReasonNames = {
    "none",      "exited",       "signalled",     "time_limit",   "memory_limit", "cpu_limit",
    "cancelled", "dependency",   "bad_directory", "bad_output",   "bad_command",  "node_fault",
    "lost",      "members",      "prologue",      "no_account",   "stage_in",     "stage_out",
    "preempted", "checkpointed", "requeued",      "scratch_limit"};

}  // namespace

std::string_view to_string(Reason reason) { return kReasonNames.at(value_of(reason)); }

Result<Reason> parse_reason(std::string_view text) {
  return parse_choice<Reason>(replace_all(text, "-", "_"), kReasonNames);
}

}  // namespace drover
