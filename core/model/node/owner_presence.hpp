#pragma once

#include <cstdint>
#include <string_view>

namespace drover {

/// Where the owner of a desktop is, as far as its jobs are concerned.
enum class OwnerPresence : uint8_t {
  away,     ///< The node takes jobs. So it always is for a node that is no desktop.
  nearby,   ///< Its jobs may run, and it takes no more.
  present,  ///< Its jobs are suspended.
  staying,  ///< Its jobs must leave.
  kCount
};

constexpr bool suspends_jobs(OwnerPresence presence) { return presence >= OwnerPresence::present; }

/// A job that lists this among its properties may run on desktops. Every node has it.
inline constexpr std::string_view kScavenge = "scavenge";
/// A system, and so a property. Only a job that lists it runs on such nodes.
inline constexpr std::string_view kWindows = "windows";

}  // namespace drover
