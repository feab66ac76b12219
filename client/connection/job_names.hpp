#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"
#include "core/protocol/requests/campaign_requests.hpp"

namespace drover::frontend {

/// Whether a host name that a user wrote, short or in full, means this host.
bool is_this_host(std::string_view host);
/// Whether a host name that a user wrote means the server of this host's cluster.
bool is_our_server(std::string_view host);

/// Reads "12", "12[]", "12[3]" or "12_3", with or without this server's name, as in "12.head@head".
Result<JobId> parse_job_name(std::string_view text);
/// Reads what parse_job_name() does, and also some of an array's members, as in "12[3-7,9]".
Result<JobRange> parse_job_range(std::string_view text);
Result<std::vector<JobId>> parse_job_names(const std::vector<std::string>& texts);

}  // namespace drover::frontend
