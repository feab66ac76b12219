#include "core/model/status/outcome.hpp"

#include <array>

#include "core/base/limits.hpp"

namespace drover {

std::string_view to_string(Reason reason) {
  constexpr std::array<std::string_view, value_of(Reason::kCount)> kNames = {
      "none",      "exited",       "signalled",     "time_limit", "memory_limit", "cpu_limit",
      "cancelled", "dependency",   "bad_directory", "bad_output", "bad_command",  "node_fault",
      "lost",      "members",      "prologue",      "no_account", "stage_in",     "stage_out",
      "preempted", "checkpointed", "requeued"};
  return kNames.at(value_of(reason));
}

Usage& Usage::operator+=(const Usage& more) {
  cpu += more.cpu;
  peak_memory.count += more.peak_memory.count;
  if (more.system_cpu) {
    system_cpu = system_cpu.value_or(Duration(0)) + *more.system_cpu;
  }
  return *this;
}

Result<> validate(const Usage& used) {
  const auto is_possible = [](Duration cpu) {
    return cpu >= Duration(0) && cpu <= limits::kDuration * 1000;
  };
  if (!is_possible(used.cpu) || !is_possible(used.system_cpu.value_or(Duration(0))) ||
      used.peak_memory.count > limits::kAmount) {
    return fail(Fault::invalid, "a job cannot have used that much");
  }
  return {};
}

}  // namespace drover
