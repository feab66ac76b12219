#include <algorithm>

#include "cli/policy_commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "config/toml_reader.hpp"

namespace drover::frontend {
namespace {

Result<SettingKey> key_or_all(const std::string& text) {
  return text.empty() ? SettingKey{} : parse_setting_key(text);
}

Result<Exit> configure(const Configure& request, const std::string& key, Format format) {
  DROVER_TRY(const Reloaded done, ask<Reloaded>(request));
  std::ranges::for_each(done.warnings, warn);
  return show_settings(key, format);
}

}  // namespace

Result<Exit> show_settings(const std::string& key, Format format) {
  DROVER_TRY(const SettingKey above, key_or_all(key));
  DROVER_TRY(const Configuration configuration, ask<Configuration>(ListSettings{}));
  json::List list;
  Table table({{"KEY"}, {"VALUE"}, {"SOURCE"}});
  for (const Setting& setting : configuration.settings) {
    if (!key_is_under(setting.key, above)) {
      continue;
    }
    const std::string name = format_setting_key(setting.key);
    format == Format::json
        ? list.add(json::setting(setting))
        : table.add({{name},
                     {setting.value.empty() ? "-" : setting.value},
                     {setting.source, setting.is_default ? Colour::dim : Colour::none}});
  }
  if (format == Format::json) {
    list.close();
  } else {
    table.empty() ? report(key + " is not set") : table.print();
  }
  return Exit::success;
}

Result<Exit> change_setting(const std::string& key, const std::optional<std::string>& value,
                            Format format) {
  DROVER_TRY(const Override change, override_of(key, value));
  return configure({{change}}, key, format);
}

Result<Exit> reset_settings(const std::string& key, Format format) {
  DROVER_TRY(const SettingKey parts, key_or_all(key));
  return configure({.resets = {parts}}, key, format);
}

}  // namespace drover::frontend
