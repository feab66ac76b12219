#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/files.hpp"

/// The subcommands of `drover` that work on the store's files.
namespace drover::upkeep {

Result<> backup(const os::Path& to);
/// Makes a backup inside `parent`, named after the time, and then removes all but the latest
/// `kept`.
Result<> backup_and_prune(const os::Path& parent, uint32_t kept);
Result<> restore(const os::Path& from, uint64_t job_gap);
/// Checks a backup's store, or else the server's own. Returns whether it is undamaged.
Result<bool> check(const std::optional<os::Path>& backup);
Result<> repair();

struct EtcdArgs {
  std::vector<std::string> endpoints;
  std::optional<os::Path> authority;
  std::optional<os::Path> certificate;
  std::optional<os::Path> private_key;
};

/// Has etcd decide which server leads, or changes how the servers reach it.
Result<> use_etcd(const EtcdArgs& args);
Result<> stop_using_etcd();

}  // namespace drover::upkeep
