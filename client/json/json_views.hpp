#pragma once

#include <string>
#include <vector>

#include "client/connection/usage_table.hpp"
#include "core/protocol/client_protocol.hpp"

/// The JSON of the policy and of the cluster's past, for --json and for the API.
namespace drover::cli::json {

std::string reservation(const ReservationView& view);
std::vector<std::string> shares(const FairshareTree& shares);
std::string openings(const BackfillWindows& found);
std::string setting(const Setting& setting);
std::string reloaded(const Reloaded& done);

std::string event(const EventRow& row);
std::string audit_entry(const AuditEntry& audit_entry);
std::string usage(const UsageRow& row);
/// The secret is known only when it is made.
std::string web_token(const WebToken& token, const std::optional<std::string>& secret = {});

}  // namespace drover::cli::json
