#pragma once

#include <toml++/toml.h>

#include "config/toml_reader.hpp"

// The parts of TomlReader that change or list a whole document.

namespace drover {

Result<bool> apply_override(toml::table& document, const Override& change);
std::vector<Setting> list_values(const toml::table& document, const std::string& file_name);

}  // namespace drover
