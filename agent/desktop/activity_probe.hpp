#pragma once

#include <memory>

#include "config/host_settings.hpp"
#include "core/base/units.hpp"

namespace drover {

/// Notices whether a desktop's owner is using it. Each system has its own implementation.
class ActivityProbe {
 public:
  static std::unique_ptr<ActivityProbe> open(const DesktopRules& rules);
  virtual ~ActivityProbe() = default;

  /// Whether a keyboard, a mouse or a terminal has been used since the last call.
  virtual bool has_had_input() = 0;
  /// The processor time of all programs that run at a higher priority than jobs do. It counts from
  /// an arbitrary moment, so only the difference between two calls has a meaning.
  virtual Duration others_cpu() = 0;
};

}  // namespace drover
