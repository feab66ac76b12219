#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "config/toml_reader.hpp"
#include "core/base/choice.hpp"
#include "core/model/policy/policy.hpp"

// The keys that users, groups, accounts, queues and QOS have in common.

namespace drover {

template <class Enum>
void read_choice(TomlReader& table, std::string_view key, std::span<const std::string_view> names,
                 Enum& value) {
  value = table.parsed(key, [&](std::string_view text) { return parse_choice<Enum>(text, names); })
              .value_or(value);
}

std::optional<People> read_people(TomlReader& table, std::string_view key);
void read_limits(TomlReader& table, std::string_view key, Limits& limits);
/// `treatment` comes with what the section for every other one says.
Treatment read_treatment(Credential kind, TomlReader& table, Treatment treatment);
/// Text that dialects keep with the configuration. The server never reads it.
void skip_notes(TomlReader& table);

}  // namespace drover
