#pragma once

#include <string_view>

#include "core/ids.hpp"

namespace drover::cli {

bool is_this_host(std::string_view host);
bool is_our_server(std::string_view host);

/// Reads "12", "12[]" or "12[3]", with or without this server's name, as in "12.head@head".
Result<JobId> parse_job_name(std::string_view text);

}  // namespace drover::cli
