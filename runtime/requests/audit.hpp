#pragma once

#include "storage/reader.hpp"

namespace drover {

/// A change as the audit log has it. Nothing for what users do to their own jobs.
std::optional<AuditEntry> audit_entry_of(const Caller& caller, const Request& change,
                                         const Reader& reader);

/// Empty if it changes nothing.
std::string audit_entry_of(const ManageKeys& request);

}  // namespace drover
