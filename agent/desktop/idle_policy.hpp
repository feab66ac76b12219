#pragma once

#include "config/host_settings.hpp"
#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// Decides from what a desktop senses where its owner is. It does no I/O.
class IdlePolicy {
 public:
  struct Observation {
    Uptime now{};
    bool has_had_input = false;  ///< Since the last one.
    Duration others_cpu{};       ///< Of all but jobs, from any fixed moment on.
    Duration since_sunday{};     ///< As the local clock shows it.
  };

  /// Nobody has watched before `now`, so the owner is taken to have just been there.
  IdlePolicy(DesktopRules rules, Uptime now)
      : rules_(std::move(rules)), last_input_(now), last_load_(now), load_since_(now) {}

  OwnerPresence decide(const Observation& observation);

  /// Load is a mean over this long, so that a moment's work of the system suspends nothing.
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
