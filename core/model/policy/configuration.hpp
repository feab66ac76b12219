#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/units.hpp"

// Changes to the configuration that are made by commands and kept in the store.

namespace drover {

/// The names that lead to a value in drover.toml, as in {"queues", "short", "max_time"}.
using SettingKey = std::vector<std::string>;

/// A setting that takes precedence over the file, and over earlier overrides.
struct Override {
  SettingKey key;
  /// The value in TOML. If it is absent, the key is treated as missing from the file.
  std::optional<std::string> value;
  std::string user;  ///< The server fills in `user` and `time`.
  Time time;
  DROVER_FIELDS(key, value, user, time)
};

struct Setting {
  SettingKey key;
  /// The value in TOML. It is "{}" for an empty section, and empty for a key that was removed.
  std::string value;
  /// The value as plain text, or each of its items if it is a list.
  std::vector<std::string> words;
  std::string source;
  bool is_default = false;
  DROVER_FIELDS(key, value, words, source, is_default)
};

}  // namespace drover
