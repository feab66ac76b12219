#pragma once

#include "config/toml_reader.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// Reads [queues], and the key `scheduling`, which can stop them all. Errors are recorded in
/// `file`.
void read_queues(TomlReader& file, Policy& policy);

}  // namespace drover
