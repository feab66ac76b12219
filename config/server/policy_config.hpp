#pragma once

#include <optional>
#include <string_view>

#include "config/toml_reader.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// Reads the queues and all the other settings that decide what runs when. Errors are recorded in
/// `file`.
void read_policy(TomlReader& file, Policy& policy);

}  // namespace drover
