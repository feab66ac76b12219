#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "config/toml_reader.hpp"
#include "core/base/choice.hpp"
#include "core/model/policy/policy.hpp"

// Reads the keys that the sections of users, groups, accounts, queues and QOS have in common, such
// as their priorities, limits and fairshare targets.

namespace drover {

template <class Enum>
void read_choice(TomlReader& table, std::string_view key, std::span<const std::string_view> names,
                 Enum& value) {
  value = table.parsed(key, [&](std::string_view text) { return parse_choice<Enum>(text, names); })
              .value_or(value);
}

std::optional<People> read_people(TomlReader& table, std::string_view key);
void read_limits(TomlReader& table, std::string_view key, Limits& limits);
/// `job_policy` holds the defaults from the section named "*", and the result has this table's keys
/// on top of them.
JobPolicy read_job_policy(Credential kind, TomlReader& table, JobPolicy job_policy);
/// Accepts the `notes` table, in which dialects keep text of their own. The server never reads it.
void skip_notes(TomlReader& table);

}  // namespace drover
