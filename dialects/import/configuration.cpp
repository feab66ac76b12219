#include <algorithm>
#include <map>

#include "config/server/config.hpp"
#include "config/toml_reader.hpp"
#include "core/base/text.hpp"
#include "dialects/import/sources.hpp"

namespace drover::frontend::import {
namespace {

constexpr std::string_view kHeading =
    "# Written by 'drover import torque'. Each setting names the line that it comes from.\n"
    "# Notes keep what has no effect here, or how Torque spelt it, for qmgr to show.\n"
    "# After a change, run 'drover reload'.\n";

/// The text of drover.toml, with the key that each line sets. The keys lead from an error in a line
/// back to its setting.
struct Document {
  std::string text;
  std::map<size_t, SettingKey> keys;
  size_t lines = 0;

  void add(const std::string& line, const SettingKey& key = {}) {
    text += line + "\n";
    lines += static_cast<size_t>(std::ranges::count(line, '\n')) + 1;
    keys[lines] = key;
  }
};

size_t section_length(const Setting& setting) {
  const bool has_names =
      is_one_of(setting.key.front(), "queues nodes users groups accounts qos reservations");
  return std::min<size_t>(has_names ? 2 : 1, setting.key.size() - (setting.value == "{}" ? 0 : 1));
}

Document render(const ConfigEditor& site, const ImportReport& import_report) {
  Document document;
  document.add(std::string(trim(kHeading)));
  for (const auto& [place, text, result] : import_report.all()) {
    if (result.verdict == ImportVerdict::unsupported) {
      document.add(printable(fmt::format("# Unsupported, {}: {} ({})", place, text, result.note)));
    }
  }
  // There can be many nodes, so their sections come last.
  std::map<std::pair<bool, SettingKey>, std::vector<const Setting*>> sections;
  for (const auto& [key, setting] : site.all()) {
    sections[{key.front() == "nodes",
              {key.begin(), key.begin() + static_cast<ptrdiff_t>(section_length(setting))}}]
        .push_back(&setting);
  }
  for (const auto& [order, settings] : sections) {
    const SettingKey& section = order.second;
    document.add(section.empty() ? "" : fmt::format("\n[{}]", format_setting_key(section)),
                 section);
    for (const Setting* setting : settings) {
      if (const SettingKey rest(setting->key.begin() + std::ssize(section), setting->key.end());
          !rest.empty()) {
        document.add(fmt::format("{:<39} # {}", format_setting_key(rest) + " = " + setting->value,
                                 printable(setting->source)),
                     setting->key);
      }
    }
  }
  return document;
}

}  // namespace

Result<std::string> write_configuration(ConfigEditor& site, ImportReport& import_report) {
  while (true) {
    Document document = render(site, import_report);
    const Result<ServerConfig> checked = parse_config(document.text, "");
    if (checked) {
      return std::move(document.text);
    }
    // The parser's message starts with ":LINE: ".
    const auto [line, why] = cut(cut(checked.error().message, ':').second.value_or(""), ':');
    const SettingKey key = document.keys[parse_integer<size_t>(line).value_or(0)];
    const auto first = site.all().lower_bound(key);
    // Some settings must not simply be dropped: a queue would be open to everyone, or a reservation
    // would take every node.
    if (key.empty() || first == site.all().end() || key.back() == "allow" ||
        (key.front() == "reservations" && key.size() > 2)) {
      return fail(
          Fault::invalid, "{}:{}; mend that line",
          key.empty() || first == site.all().end() ? "the configuration" : first->second.source,
          why.value_or(""));
    }
    import_report.revise(first->second.source,
                         {ImportVerdict::unsupported, std::string(trim(why.value_or("")))});
    site.remove(key);
  }
}

}  // namespace drover::frontend::import
