#pragma once

#include "storage/reader.hpp"

namespace drover {

/// The audit log's entry for a change. There is none for what users do to their own jobs.
std::optional<AuditEntry> audit_entry_of(const Caller& caller, const Request& change,
                                         const Reader& reader);

/// The audit log's words for a request that has succeeded. They are empty if it changed nothing.
std::string describe_key_change(const ManageKeys& request, const KeyList& response);

}  // namespace drover
