#pragma once

#include "config/toml_reader.hpp"
#include "core/model/common/node_rules.hpp"

namespace drover {

/// Reads the keys that may stand both in host.toml and in a [nodes] section of drover.toml.
NodeRules read_node_rules(TomlReader& table);

}  // namespace drover
