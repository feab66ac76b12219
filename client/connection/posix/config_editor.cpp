#include "client/connection/posix/config_editor.hpp"

#include <algorithm>

#include "client/text/terminal.hpp"
#include "config/toml_reader.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {

SettingKey operator/(SettingKey key, std::string_view dotted) {
  for (const std::string_view part : split(dotted, '.')) {
    key.emplace_back(part);
  }
  return key;
}

Result<ConfigEditor> ConfigEditor::fetch(Client& client) {
  DROVER_TRY(const Configuration configuration, client.call<Configuration>(ListSettings{}));
  ConfigEditor site;
  for (const Setting& setting : configuration.settings) {
    if (!setting.value.empty()) {
      (setting.is_default ? site.defaults_ : site.written_)[setting.key] = setting;
    }
  }
  return site;
}

const Setting* ConfigEditor::find(const SettingKey& key) const {
  const auto found = written_.find(key);
  return found == written_.end() ? nullptr : &found->second;
}

std::vector<std::string> ConfigEditor::words(const SettingKey& key) const {
  if (const Setting* setting = find(key)) {
    return setting->words;
  }
  return defaults_.contains(key) ? defaults_.at(key).words : std::vector<std::string>{};
}

std::string ConfigEditor::word(const SettingKey& key) const { return join(words(key), ","); }

std::vector<std::string> ConfigEditor::children(const SettingKey& key) const {
  std::vector<std::string> names;
  for (const auto* settings : {&written_, &defaults_}) {
    for (auto next = settings->upper_bound(key);
         next != settings->end() && key_is_under(next->first, key); ++next) {
      names.push_back(next->first.at(key.size()));
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

bool ConfigEditor::has_section(const SettingKey& key) const {
  return written_.contains(key) || !children(key).empty();
}

void ConfigEditor::set(const SettingKey& key, std::string value, std::vector<std::string> words) {
  changes_.push_back({key, value});
  written_[key] = {key, std::move(value), std::move(words), source_};
}

void ConfigEditor::set_bare(const SettingKey& key, const std::string& value) {
  set(key, value, {value});
}

void ConfigEditor::set_text(const SettingKey& key, const std::string& text) {
  set(key, toml_text(text), {text});
}

void ConfigEditor::set_list(const SettingKey& key, const std::vector<std::string>& texts) {
  set(key, toml_list(texts), texts);
}

void ConfigEditor::add_to_list(const SettingKey& key, const std::vector<std::string>& texts) {
  std::vector<std::string> all = words(key);
  for (const std::string& text : texts) {
    if (std::ranges::count(all, text) == 0) {
      all.push_back(text);
    }
  }
  set_list(key, all);
}

void ConfigEditor::add_section(const SettingKey& key) {
  if (!has_section(key)) {
    set(key, "{}", {});
  }
}

void ConfigEditor::remove(const SettingKey& key) {
  const auto first = written_.lower_bound(key);
  const auto last = std::find_if(
      first, written_.end(), [&](const auto& entry) { return !key_is_under(entry.first, key); });
  if (first != last || has_section(key)) {
    changes_.push_back({key});
  }
  written_.erase(first, last);
}

Result<> ConfigEditor::commit(Client& client) {
  if (!changes_.empty()) {
    DROVER_TRY(const Reloaded done, client.call<Reloaded>(Configure{std::exchange(changes_, {})}));
    std::ranges::for_each(done.warnings, warn);
  }
  return {};
}

}  // namespace drover::frontend
