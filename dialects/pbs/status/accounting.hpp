#pragma once

#include <string>

#include "core/protocol/client_protocol.hpp"
#include "core/protocol/notice.hpp"

// Formats the records of Torque's accounting log.

namespace drover::frontend::pbs {

inline constexpr const char* kLogTime = "%m/%d/%Y %H:%M:%S";

/// The records for a change in a job's state. Some changes have none.
std::string accounting_lines(const Notice& notice, const JobDefinition& job,
                             const std::string& server);

/// The fields of the E record, for a job that has run and ended.
std::string end_fields(const JobView& job);

}  // namespace drover::frontend::pbs
