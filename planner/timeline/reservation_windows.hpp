#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/node/node_record.hpp"
#include "core/model/policy/reservation.hpp"

namespace drover {

/// Whether the node is one of the reservation's.
bool covers(const Reservation& reservation, const NodeRecord& node);
/// Returns a complaint for each reservation that names a node or property that does not exist.
std::vector<std::string> unknown_nodes(const std::vector<Reservation>& reservations,
                                       const std::vector<NodeRecord>& nodes);
/// The reservation's windows that end after `from`. Those of a recurring reservation are listed for
/// a little over a year, and one last window covers all the time beyond that.
std::vector<Window> windows_of(const Reservation& reservation, Time from);

/// The zone's name as the system's database has it. An empty name means the system's own zone.
Result<std::string> find_time_zone(const std::string& name);
/// Reads "2027-01-31 18:00[:00]" or "2027-01-31" by the clocks of a zone.
Result<Time> parse_local_time(std::string_view text, const std::string& zone);

}  // namespace drover
