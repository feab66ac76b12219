#pragma once

#include <string>
#include <string_view>

namespace drover::cli {

/// Spells out as \xNN each byte that is a control or is not part of a character, so that the result
/// is fit for a terminal, XML and JSON. Each of `special` gets a backslash before it.
std::string escape_bytes(std::string_view text, std::string_view special = "");

bool is_utf8(std::string_view text);

}  // namespace drover::cli
