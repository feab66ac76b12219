#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"

namespace drover::frontend {

/// A copy of the server's configuration that can be read and edited key by key. It records the
/// edits, and commit() sends them to the server as overrides.
class ConfigEditor {
 public:
  static Result<ConfigEditor> fetch(Client& client);

  /// Returns null if neither drover.toml nor an override sets the key.
  [[nodiscard]] const Setting* find(const SettingKey& key) const;
  /// The key's value as a list of words, or its default if it is not set.
  [[nodiscard]] std::vector<std::string> words(const SettingKey& key) const;
  /// The same, joined by commas.
  [[nodiscard]] std::string word(const SettingKey& key) const;
  /// The names of the keys and sections directly under `key`.
  [[nodiscard]] std::vector<std::string> children(const SettingKey& key) const;
  [[nodiscard]] bool has_section(const SettingKey& key) const;
  [[nodiscard]] const std::map<SettingKey, Setting>& all() const { return written_; }

  /// Names the source that is recorded for each value that is set from now on.
  void set_source(std::string source) { source_ = std::move(source); }
  /// Sets a value that TOML writes without quotes, such as a number or a boolean.
  void set_bare(const SettingKey& key, const std::string& value);
  void set_text(const SettingKey& key, const std::string& text);
  void set_list(const SettingKey& key, const std::vector<std::string>& texts);
  /// Adds the texts that the list does not have yet.
  void add_to_list(const SettingKey& key, const std::vector<std::string>& texts);
  void add_section(const SettingKey& key);
  /// Removes a key or a section, with everything under it.
  void remove(const SettingKey& key);

  /// Sends the edits to the server, and prints its warnings.
  Result<> commit(Client& client);

 private:
  void set(const SettingKey& key, std::string value, std::vector<std::string> words);

  std::map<SettingKey, Setting> written_;
  std::map<SettingKey, Setting> defaults_;
  std::vector<Override> changes_;
  std::string source_;
};

/// Appends the parts of a dotted name to a key.
SettingKey operator/(SettingKey key, std::string_view dotted);

}  // namespace drover::frontend
