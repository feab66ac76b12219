#pragma once

#include "config/toml_reader.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

/// Reads the [nodes] and [pools] sections of drover.toml.
void read_nodes_and_pools(TomlReader& file, Policy& policy);

/// The part of a pilot's time limit in which no job may run any more.
Duration pilot_margin(Duration time_limit);

}  // namespace drover
