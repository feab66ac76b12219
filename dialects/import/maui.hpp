#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/connection/posix/config_editor.hpp"
#include "dialects/import/maui_file.hpp"
#include "dialects/import/report.hpp"

namespace drover::cli::import {

/// Turns the entries of one maui.cfg into settings.
class MauiImporter {
 public:
  MauiImporter(const std::vector<MauiEntry>& entries, ConfigEditor& site);

  Result<ImportResult> import_entry(const MauiEntry& entry);
  /// Sets what Maui does where its file says nothing, and what several lines decide together.
  void finish();

 private:
  // maui.cpp: the parameters that stand alone.
  Result<ImportResult> import_weight(const MauiEntry& entry);
  Result<ImportResult> import_fairshare(const MauiEntry& entry);
  Result<ImportResult> import_planning(const MauiEntry& entry);
  Result<ImportResult> import_placement(const MauiEntry& entry);
  Result<ImportResult> import_admins(const MauiEntry& entry);
  void finish_priority();
  void finish_preemption();
  [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise = "") const;
  [[nodiscard]] double number(const std::string& name, double otherwise) const;
  [[nodiscard]] bool has_fairshare() const;
  [[nodiscard]] bool has_node_sets() const;
  /// What one unit of Drover's part, by its key in [priority] or [fairshare.target_points], is
  /// worth.
  [[nodiscard]] double weight(const SettingKey& key) const;

  // maui_credentials.cpp: USERCFG and its like, NODECFG and SRCFG.
  Result<ImportResult> import_credential(const MauiEntry& entry, Credential kind);
  Result<ImportResult> import_target(const MauiEntry& entry, Credential kind,
                                     const SettingKey& section);
  Result<ImportResult> import_limit(const MauiEntry& entry, Credential kind,
                                    const SettingKey& section);
  Result<ImportResult> import_membership(const MauiEntry& entry, Credential kind,
                                         const SettingKey& section);
  Result<ImportResult> import_flags(const MauiEntry& entry, Credential kind,
                                    const SettingKey& section);
  Result<ImportResult> import_node(const MauiEntry& entry);
  Result<ImportResult> import_reservation(const MauiEntry& entry);
  Result<ImportResult> import_schedule(const MauiEntry& entry, const SettingKey& section);
  Result<ImportResult> import_access_list(const MauiEntry& entry, const SettingKey& section);
  /// The last value of an attribute of the same name and id as `entry`.
  [[nodiscard]] std::string sibling(const MauiEntry& entry, const std::string& attribute) const;
  /// Whether there is such a queue, now.
  bool ensure_queue(const std::string& name);

  ConfigEditor* site_;
  bool makes_queues_;
  std::map<std::string, const MauiEntry*> last_;
  std::vector<std::string> open_qos_;  ///< Those that everyone may use.
  std::vector<std::string> preemptors_;
  std::vector<std::string> preemptees_;
};

/// "NAME", or "NAME[id]ATTRIBUTE".
std::string key_of(const MauiEntry& entry);

}  // namespace drover::cli::import
