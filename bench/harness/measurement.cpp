#include "bench/harness/measurement.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "os/files.hpp"

namespace drover::bench {

std::string format_figure(double value) {
  return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

Result<Memory> memory_of(pid_t process) {
  DROVER_TRY(const std::string status,
             os::read_file(fmt::format("/proc/{}/status", process), kibibytes(64)));
  Memory memory;
  for (const std::string_view line : split(status, '\n')) {
    if (const auto words = words_of(line);
        words.size() > 1 && is_one_of(words[0], "VmRSS: VmHWM:")) {
      (words[0] == "VmRSS:" ? memory.resident : memory.peak) =
          kibibytes(parse_integer<uint64_t>(words[1]).value());
    }
  }
  return memory;
}

}  // namespace drover::bench
