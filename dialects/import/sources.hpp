#pragma once

#include <string>
#include <vector>

#include "client/connection/posix/config_editor.hpp"
#include "dialects/import/report.hpp"

// Each of these fails only if it cannot read its input. What it cannot carry over, it reports.

namespace drover::cli::import {

/// Without a byte-order mark, and with lines that end in LF alone.
Result<std::string> read_text(const std::string& path, Bytes limit);

/// The output of qmgr -c 'print server'.
Result<> read_qmgr(const std::string& path, ConfigEditor& site, ImportReport& import_report);
/// server_priv/nodes.
Result<> read_nodes(const std::string& path, ConfigEditor& site, ImportReport& import_report);
/// Call it after read_qmgr(), if at all. With no queues yet, it makes those that it names.
Result<> read_maui(const std::string& path, ConfigEditor& site, ImportReport& import_report);

/// The text of drover.toml. A setting that the server would refuse is dropped, and reported.
Result<std::string> write_configuration(ConfigEditor& site, ImportReport& import_report);

/// With no `client`, both only say what they would do.
Result<> import_accounting(const std::vector<std::string>& paths, Client* client,
                           ImportReport& import_report);
/// Returns whether every waiting job is now here.
Result<bool> import_jobs(const std::string& listing, const std::string& scripts, Client* client,
                         ImportReport& import_report);

}  // namespace drover::cli::import
