#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"

namespace drover::cli {

/// A configuration, key by key, which remembers what has been done to it.
class ConfigEditor {
 public:
  static Result<ConfigEditor> fetch(Client& client);

  /// Null if it is not written anywhere.
  [[nodiscard]] const Setting* find(const SettingKey& key) const;
  /// These two fall back on the default.
  [[nodiscard]] std::vector<std::string> words(const SettingKey& key) const;
  [[nodiscard]] std::string word(const SettingKey& key) const;
  /// The names of what is directly under `key`.
  [[nodiscard]] std::vector<std::string> children(const SettingKey& key) const;
  [[nodiscard]] bool has_section(const SettingKey& key) const;
  [[nodiscard]] const std::map<SettingKey, Setting>& all() const { return written_; }

  /// What is set from now on has this source.
  void set_source(std::string source) { source_ = std::move(source); }
  /// A number, a truth value, or anything else that stands in TOML as it is.
  void set_bare(const SettingKey& key, const std::string& value);
  void set_text(const SettingKey& key, const std::string& text);
  void set_list(const SettingKey& key, const std::vector<std::string>& texts);
  /// Adds those that the list does not have.
  void add_to_list(const SettingKey& key, const std::vector<std::string>& texts);
  void add_section(const SettingKey& key);
  /// With all that is under it.
  void remove(const SettingKey& key);

  /// Has the server make the changes, and passes on its warnings.
  Result<> commit(Client& client);

 private:
  void set(const SettingKey& key, std::string value, std::vector<std::string> words);

  std::map<SettingKey, Setting> written_;
  std::map<SettingKey, Setting> defaults_;
  std::vector<Override> changes_;
  std::string source_;
};

/// `key`, with more parts.
SettingKey operator/(SettingKey key, std::string_view dotted);

}  // namespace drover::cli
