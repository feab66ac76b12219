#pragma once

#include <string>
#include <vector>

#include "client/connection/usage_table.hpp"
#include "core/protocol/client_protocol.hpp"

/// The JSON for the scheduling policy and the cluster's history, which --json prints and the API
/// returns.
namespace drover::frontend::json {

std::string reservation(const ReservationView& view);
std::vector<std::string> shares(const FairshareTree& shares);
std::string openings(const BackfillWindows& found);
std::string setting(const Setting& setting);
std::string reloaded(const Reloaded& done);

std::string event(const EventRow& row);
std::string audit_entry(const AuditEntry& audit_entry);
std::string usage(const UsageRow& row);
/// `secret` is given only for a new token, since the server keeps just its digest.
std::string web_token(const WebToken& token, const std::optional<std::string>& secret = {});

}  // namespace drover::frontend::json
