#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/units.hpp"

// Changes to the configuration that are made by commands, and kept in the store.

namespace drover {

/// The names that lead to a value in drover.toml, as in {"queues", "short", "max_time"}.
using SettingKey = std::vector<std::string>;

/// Counts for more than the file, and than earlier overrides.
struct Override {
  SettingKey key;
  std::optional<std::string> value;  ///< In TOML. Absent: as if the file did not have the key.
  std::string user;                  ///< The server fills in this and the time.
  Time time;
  DROVER_FIELDS(key, value, user, time)
};

struct Setting {
  SettingKey key;
  std::string value;  ///< In TOML. "{}" is an empty section, and nothing a removed key.
  std::vector<std::string> words;  ///< The value, or each in its list, as plain text.
  std::string source;
  bool is_default = false;
  DROVER_FIELDS(key, value, words, source, is_default)
};

}  // namespace drover
