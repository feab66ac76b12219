#include "runtime/replication/shared_files.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "config/server/config.hpp"
#include "core/base/text.hpp"
#include "core/protocol/codec/wire_impl.hpp"
#include "os/append_once.hpp"
#include "storage/reader.hpp"

namespace drover::replication {
namespace {

constexpr Bytes kLargestSharedFile = mebibytes(64);

keys::Key key_of_file(std::string_view name) { return keys::Key(keys::Table::files).add(name); }

/// This key holds the latest records only. Earlier ones are in the logs, which a standby fetches
/// with its copy of the store.
keys::Key key_of_accounting() { return keys::Key(keys::Table::files).add(std::string_view()); }

Result<> write_file(const ClusterFolder& folder, std::string_view name, std::string_view record) {
  const os::Path path = folder.path() / name;
  const auto content = from_record<std::string>(record);
  const Result<std::string> old = os::read_file(path, kLargestSharedFile);
  if (old == content || (!old && content.empty() && name == kHookFile)) {
    return {};
  }
  if (name != kConfigFile) {
    return os::replace_file(path, content);
  }
  // Someone may have edited the file on this host, and not on the leader's.
  DROVER_CHECK(old ? os::replace_file(path.native() + ".old", *old) : Result<>{});
  DROVER_CHECK(os::replace_file(path, content));
  spdlog::info("drover.toml is now the leader's, and this host's last one is drover.toml.old");
  folder.note_config_in_force();
  return {};
}

}  // namespace

void add_file(Batch& batch, std::string_view name, const std::string& content) {
  batch.put(key_of_file(name), to_record(content));
}

Result<> add_file(Batch& batch, const ClusterFolder& folder, std::string_view name) {
  const os::Path path = folder.path() / name;
  DROVER_TRY(const std::string content, os::facts_of(path, true)
                                            ? os::read_file(path, kLargestSharedFile)
                                            : Result<std::string>());
  add_file(batch, name, content);
  return {};
}

void add_accounting(Batch& batch, const AccountingLines& lines) {
  batch.put(key_of_accounting(), to_record(lines));
}

Result<> write_files(const ClusterFolder& folder, const Batch& batch) {
  if (std::ranges::count(batch.tables(), keys::Table::files) == 0) {
    return {};
  }
  std::vector<std::pair<std::string_view, std::string_view>> records;
  batch.for_each_in_order(keys::Table::files, [&](std::string_view key, auto record) {
    records.emplace_back(key, record.value());
  });
  for (const auto& [key, record] : records) {
    for (const std::string_view name : kSharedFiles) {
      DROVER_CHECK(key == key_of_file(name).bytes() ? write_file(folder, name, record)
                                                    : Result<>{});
    }
    if (key == key_of_accounting().bytes()) {
      const auto lines = from_record<AccountingLines>(record);
      for (const auto& [day, offset, text] : lines.pieces) {
        DROVER_CHECK(os::append_once(folder.path() / lines.folder / day, offset, text));
      }
    }
  }
  return {};
}

Result<> restore_file(const ClusterFolder& folder, const View& store, std::string_view name) {
  const std::optional<std::string> record = store.get(key_of_file(name));
  return record ? write_file(folder, name, *record) : Result<>{};
}

Result<> restore_files(const ClusterFolder& folder, const View& store) {
  for (const std::string_view name : kSharedFiles) {
    DROVER_CHECK(restore_file(folder, store, name));
  }
  return {};
}

Result<std::optional<std::string>> accounting_setting(const ClusterFolder& folder, View store) {
  DROVER_TRY(const ServerConfig file, load_config(folder.server_config()));
  DROVER_TRY(ServerConfig config,
             parse_config(file.text, folder.server_config(), Reader(std::move(store)).overrides()));
  return std::move(config.accounting_folder);
}

std::vector<os::Path> accounting_logs(const ClusterFolder& folder,
                                      const std::optional<std::string>& setting) {
  std::vector<os::Path> logs;
  if (std::error_code missing; setting) {
    for (const auto& entry :
         std::filesystem::directory_iterator(folder.path() / *setting, missing)) {
      const std::string name = entry.path().filename();
      if (entry.is_regular_file() && name.size() == 8 && parse_integer<uint32_t>(name)) {
        logs.push_back(entry);
      }
    }
  }
  return logs;
}

}  // namespace drover::replication
