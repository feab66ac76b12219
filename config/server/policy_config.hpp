#pragma once

#include <optional>
#include <string_view>

#include "config/toml_reader.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// Reads the queues and all else that decides what runs when. Mistakes are left in `file`.
void read_policy(TomlReader& file, Policy& policy);

}  // namespace drover
