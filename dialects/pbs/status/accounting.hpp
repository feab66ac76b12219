#pragma once

#include <string>

#include "core/protocol/client_protocol.hpp"
#include "core/protocol/notice.hpp"

// Torque's accounting log.

namespace drover::cli::pbs {

inline constexpr const char* kLogTime = "%m/%d/%Y %H:%M:%S";

/// The lines, if any, that stand for a notice.
std::string accounting_lines(const Notice& notice, const JobDefinition& job,
                             const std::string& server);

/// Those of the E record of a job that has run and ended.
std::string end_fields(const JobView& job);

}  // namespace drover::cli::pbs
