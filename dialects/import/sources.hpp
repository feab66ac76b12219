#pragma once

#include <string>
#include <vector>

#include "client/connection/posix/config_editor.hpp"
#include "dialects/import/report.hpp"

// The steps of an import. Each fails only if it cannot read its input. Whatever it cannot carry
// over goes into the report.

namespace drover::frontend::import {

/// Reads a text file, removes any byte-order mark, and makes its lines end in LF alone.
Result<std::string> read_text(const std::string& path, Bytes limit);

/// Reads the output of qmgr -c 'print server'.
Result<> read_qmgr(const std::string& path, ConfigEditor& site, ImportReport& import_report);
/// Reads Torque's server_priv/nodes.
Result<> read_nodes(const std::string& path, ConfigEditor& site, ImportReport& import_report);
/// Reads a maui.cfg. If read_qmgr() is called, it must come first: when there are no queues yet,
/// this makes the ones that the file names.
Result<> read_maui(const std::string& path, ConfigEditor& site, ImportReport& import_report);

/// Returns the text of drover.toml. A setting that the server would refuse is dropped and reported.
Result<std::string> write_configuration(ConfigEditor& site, ImportReport& import_report);

/// Counts past jobs towards fairshare, predictions and reports. With no `client`, this and
/// import_jobs() only report what they would do.
Result<> import_accounting(const std::vector<std::string>& paths, Client* client,
                           ImportReport& import_report);
/// Submits the jobs that are waiting under Torque. Returns false if any was left behind.
Result<bool> import_jobs(const std::string& listing, const std::string& scripts, Client* client,
                         ImportReport& import_report);

}  // namespace drover::frontend::import
