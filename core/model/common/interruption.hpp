#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/assert.hpp"
#include "core/base/error.hpp"
#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"

namespace drover {

// How a running job is warned, stopped early, or suspended to make room for another.

/// What becomes of a job that reaches its time limit.
enum class Overrun : uint8_t { kill, requeue, extend, kCount };
inline constexpr std::array<std::string_view, value_of(Overrun::kCount)> kOverrunNames = {
    "kill", "requeue", "extend"};

/// What happens to a job when another job preempts it.
enum class Preemption : uint8_t { requeue, suspend, checkpoint, kCount };
inline constexpr std::array<std::string_view, value_of(Preemption::kCount)> kPreemptionNames = {
    "requeue", "suspend", "checkpoint"};

/// Signals are sent by name, because their numbers differ between systems.
enum class Signal : uint8_t {
  hup,
  interrupt,
  quit,
  usr1,
  usr2,
  alarm,
  term,
  urgent,
  xcpu,
  kill,
  stop,
  cont,
  tstp,
  winch,
  abort,
  kCount
};
inline constexpr std::array<std::string_view, value_of(Signal::kCount)> kSignalNames = {
    "HUP",  "INT",  "QUIT", "USR1", "USR2", "ALRM",  "TERM", "URG",
    "XCPU", "KILL", "STOP", "CONT", "TSTP", "WINCH", "ABRT"};
/// The numbers that these signals have on Linux.
inline constexpr std::array<int, value_of(Signal::kCount)> kSignalNumbers = {
    1, 2, 3, 10, 12, 14, 15, 23, 24, 9, 19, 18, 20, 28, 6};

constexpr int number_of(Signal signal) { return kSignalNumbers.at(value_of(signal)); }
/// Reads "USR1", "SIGUSR1" or Linux's number for it.
Result<Signal> parse_signal(std::string_view text);

/// Which of a job's processes get a signal.
enum class SignalTarget : uint8_t {
  handlers,  ///< Those that are ready to handle it. Drover's own commands ask for this.
  shell,     ///< Only the process that runs the script.
  steps,     ///< Only the tasks that srun has started.
  kCount
};

/// A signal that the job gets `lead` before its time limit.
struct Warning {
  Signal signal = Signal::usr1;
  Duration lead{};
  SignalTarget recipients = SignalTarget::handlers;
  bool reaches_all = false;  ///< Every process gets it, even one that it will end.
  DROVER_FIELDS(signal, lead, recipients, reaches_all)
};
/// Reads "5m" or "USR2@5m".
Result<Warning> parse_warning(std::string_view text);

/// How a job checkpoints itself. It saves its state when it gets this signal, and exits with this
/// code to say that it has done so.
struct Checkpointing {
  Signal signal = Signal::usr1;
  int32_t exit_code = 0;
  DROVER_FIELDS(signal, exit_code)
};
/// Reads "USR1:85".
Result<Checkpointing> parse_checkpointing(std::string_view text);

/// Whether, and how, a running attempt must leave its nodes.
enum class Eviction : uint8_t {
  none,
  overtime,  ///< It may run until its time limit, but no longer past it.
  requeue,
  checkpoint,
  kCount
};

/// What the planner asks of a running attempt in order to make room. Each request replaces the
/// previous one, so it is safe to send one twice.
struct PreemptionRequest {
  bool is_suspended = false;
  Eviction eviction = Eviction::none;
  Duration grace{};
  std::string beneficiary;  ///< Who gets the room, as in "job 12" or "reservation upgrade".
  DROVER_FIELDS(is_suspended, eviction, grace, beneficiary)

  [[nodiscard]] bool requeues() const {
    switch (eviction) {
      case Eviction::requeue:
      case Eviction::checkpoint:
        return true;
      case Eviction::none:
      case Eviction::overtime:
        return false;
      case Eviction::kCount:
        break;
    }
    DROVER_UNREACHABLE();
  }
};

}  // namespace drover
