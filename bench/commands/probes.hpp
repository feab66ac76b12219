#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace drover::bench {

/// A command or a REST call that `drover-bench commands` times.
struct Probe {
  /// Whether the answer, or the number of jobs that are changed, grows with the queue or history.
  enum class Answer : uint8_t { fixed, grows };

  /// A command line, or a method, a path and perhaps a body. Spaces divide the words, and a `~`
  /// stands for a space within one. FilledCluster::expand() lists the variables.
  std::string_view call;
  Answer answer = Answer::fixed;
  /// These are run before and after each sample, and are not timed.
  std::string_view before;
  std::string_view after;
  /// Only the first run counts, because it changes what a second would find.
  bool runs_once = false;
  /// It is added to the call in the report.
  std::string_view note;
};

/// They are run in this order, and those that disturb the cluster come last.
std::span<const Probe> probes();

}  // namespace drover::bench
