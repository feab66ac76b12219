#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/connection/posix/config_editor.hpp"
#include "dialects/import/maui_file.hpp"
#include "dialects/import/report.hpp"

namespace drover::frontend::import {

/// Turns the entries of one maui.cfg into Drover's settings.
class MauiImporter {
 public:
  MauiImporter(const std::vector<MauiEntry>& entries, ConfigEditor& site);

  Result<ImportResult> import_entry(const MauiEntry& entry);
  /// Call this after the last entry. It sets Maui's defaults for what the file leaves out, and the
  /// settings that depend on several lines together.
  void finish();

 private:
  // These are in maui.cpp, and handle the parameters that stand alone.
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
  /// The weight that Maui gives to one part of a priority. `key` is Drover's key for that part,
  /// under [priority] or [fairshare.target_points].
  [[nodiscard]] double weight(const SettingKey& key) const;

  // These are in maui_credentials.cpp, and handle NODECFG, SRCFG, and the lines for users, groups,
  // accounts, classes and QOS.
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
  /// The last value of another attribute of the same object as `entry`, such as the same SRCFG[id].
  [[nodiscard]] std::string sibling(const MauiEntry& entry, const std::string& attribute) const;
  /// Makes the queue, unless the queues came from Torque's own settings. Returns whether it exists.
  bool ensure_queue(const std::string& name);

  ConfigEditor* site_;
  bool makes_queues_;
  std::map<std::string, const MauiEntry*> last_;
  std::vector<std::string> open_qos_;  ///< The QOS that everyone may use.
  std::vector<std::string> preemptors_;
  std::vector<std::string> preemptees_;
};

/// What the entry sets, as "NAME" or "NAME[id]ATTRIBUTE". A later entry with the same key replaces
/// it.
std::string key_of(const MauiEntry& entry);

}  // namespace drover::frontend::import
