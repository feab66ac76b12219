#pragma once

#include "config/host_settings.hpp"
#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// Decides whether a desktop may run jobs, from its owner's input, the load of other programs and
/// the time of day. It does no I/O.
class IdlePolicy {
 public:
  struct Observation {
    Uptime now{};
    bool has_had_input = false;  ///< Whether there was input since the last observation.
    Duration others_cpu{};    ///< The running total of processor time of all programs except jobs.
    Duration since_sunday{};  ///< The time since the start of the week, by the local clock.
  };

  /// Nothing is known of the time before `now`, so the owner is assumed to have been there just
  /// then.
  IdlePolicy(DesktopRules rules, Uptime now)
      : rules_(std::move(rules)), last_input_(now), last_load_(now), load_since_(now) {}

  OwnerPresence decide(const Observation& observation);

  /// The load is averaged over this time, so that a short burst of system work does not suspend
  /// jobs.
  static constexpr Duration kLoadWindow = std::chrono::seconds(5);

 private:
  void measure_load(const Observation& observation);

  DesktopRules rules_;
  Uptime last_input_;
  Uptime last_load_;
  Uptime load_since_;
  std::optional<Duration> cpu_then_;
  std::optional<Uptime> present_since_;
};

}  // namespace drover
