#pragma once

#include "client/connection/client.hpp"
#include "os/files.hpp"

namespace drover::frontend {

/// Fetches the output that nodes have kept of a job or of an array's members, puts it into its
/// proper files on this host, and tells the server. It never replaces a file that was changed after
/// the job ended. `kept` is this host's own kept folder. It carries on past a failure, and returns
/// the first.
Result<> deliver_kept_output(Client& client, const JobId& id, const os::Path& kept);

/// Whether a helper's error says that there is no such file, and not merely that it cannot be read.
bool is_missing_file(const Error& error);

}  // namespace drover::frontend
