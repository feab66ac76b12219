#pragma once

#include "config/toml_reader.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// Reads [queues], and the key that stops them all. Mistakes are left in `file`.
void read_queues(TomlReader& file, Policy& policy);

}  // namespace drover
