#include "core/model/status/outcome.hpp"

#include "core/base/limits.hpp"

namespace drover {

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
