#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"
#include "core/model/common/reason.hpp"
#include "core/model/job/output.hpp"

namespace drover {

struct Usage {
  Duration cpu{};
  Bytes peak_memory;
  std::optional<Duration>
      system_cpu;  ///< The part of `cpu` that was spent in the kernel, if known.
  DROVER_FIELDS(cpu, peak_memory, system_cpu)

  /// Adds what was used on another node.
  Usage& operator+=(const Usage& more);
};

/// What a running attempt uses at present.
struct PresentUse {
  double cores = 0;  ///< Its CPU time for each second that passes.
  Bytes memory;
  DROVER_FIELDS(cores, memory)

  PresentUse& operator+=(const PresentUse& more) {
    cores += more.cores;
    memory.count += more.memory.count;
    return *this;
  }
};

/// Refuses amounts that no job can have used.
Result<> validate(const Usage& used);

/// Why a job was skipped, which means that it was cancelled because its dependencies could not be
/// met. If there are several causes, the one that comes last in this list counts.
enum class SkipCause : uint8_t {
  /// It was to run only after a failure, and nothing failed. This does not count as a failure
  /// itself.
  unneeded,
  failure,
  halt,  ///< A parent exited with kHaltExitCode, or was itself skipped for that.
  kCount
};

/// How an attempt ended, or how a job ended that never had an attempt.
struct Outcome {
  Reason reason = Reason::none;
  /// If a signal ended the first process, this is 128 plus the signal's number.
  std::optional<int32_t> exit_code;
  std::optional<int32_t> signal;
  std::string detail;
  std::optional<Usage> usage;
  std::optional<std::string> undelivered;  ///< Why some of its output or files have not arrived.
  WrittenOutput written;
  std::optional<SkipCause> skip;
  DROVER_FIELDS(reason, exit_code, signal, detail, usage, undelivered, written, skip)

  [[nodiscard]] bool is_success() const { return reason == Reason::exited && exit_code == 0; }
};

/// A node's report that an attempt has ended.
struct AttemptResult {
  AttemptId attempt;
  Outcome outcome;
  std::optional<Time> started;
  std::optional<Time> ended;
  /// A problem with the node that was found after the job, such as a failed epilogue.
  std::optional<std::string> node_problem;
  bool keeps_files = false;
  /// With Reason::no_account, this says that the lookup itself failed, so the account may exist.
  bool has_lookup_failed = false;
  DROVER_FIELDS(attempt, outcome, started, ended, node_problem, keeps_files, has_lookup_failed)
};

}  // namespace drover
