#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/assert.hpp"

namespace drover {

/// Whether the owner of a desktop is using it, which decides what its jobs may do.
enum class OwnerPresence : uint8_t {
  away,     ///< The node takes jobs. A node that is not a desktop always reports this.
  nearby,   ///< Its jobs may go on, but it takes no new ones.
  present,  ///< Its jobs are suspended.
  staying,  ///< Its jobs must leave.
  kCount
};

/// Whether the desktop's jobs must not run now.
constexpr bool suspends_jobs(OwnerPresence presence) {
  switch (presence) {
    case OwnerPresence::present:
    case OwnerPresence::staying:
      return true;
    case OwnerPresence::away:
    case OwnerPresence::nearby:
      return false;
    case OwnerPresence::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

/// A job that lists this property may run on desktops. Every node has the property.
inline constexpr std::string_view kScavenge = "scavenge";
/// The system of Windows nodes, which is also one of their properties. Only jobs that list it run
/// there.
inline constexpr std::string_view kWindows = "windows";

}  // namespace drover
