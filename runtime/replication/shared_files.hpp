// The files that every server must have, though they are not part of the store. The leader commits
// their contents with the jobs, and a standby writes them out when it gets that commit.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/cluster_folder.hpp"
#include "core/protocol/notice.hpp"
#include "storage/store.hpp"

namespace drover::replication {

/// Their paths in the host's folder.
inline constexpr std::string_view kKeyListFile = "keys/admitted";
inline constexpr std::string_view kEtcdFile = "keys/etcd";
inline constexpr std::string_view kConfigFile = "drover.toml";
inline constexpr std::string_view kScribeFile = "scribe.state";
inline constexpr std::string_view kServerKeyFile = "keys/server.key";
inline constexpr std::string_view kHookFile = "hook.lua";
inline constexpr std::array kSharedFiles = {kKeyListFile, kEtcdFile,      kConfigFile,
                                            kScribeFile,  kServerKeyFile, kHookFile};

void add_file(Batch& batch, std::string_view name, const std::string& content);
/// Adds the file as it is on this host. A missing one counts as empty.
Result<> add_file(Batch& batch, const ClusterFolder& folder, std::string_view name);
void add_accounting(Batch& batch, const AccountingLines& lines);

/// Writes the files and the accounting records that the batch has.
Result<> write_files(const ClusterFolder& folder, const Batch& batch);
/// Makes the file what the store has for it, if the store has it.
Result<> restore_file(const ClusterFolder& folder, const View& store, std::string_view name);
Result<> restore_files(const ClusterFolder& folder, const View& store);

/// The `accounting` setting, as drover.toml and the store's overrides have it.
Result<std::optional<std::string>> accounting_setting(const ClusterFolder& folder, View store);
/// The logs in the folder that this setting names. Each is called after its day, as in 20270131.
std::vector<os::Path> accounting_logs(const ClusterFolder& folder,
                                      const std::optional<std::string>& setting);

}  // namespace drover::replication
