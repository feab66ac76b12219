#pragma once

#include <string>
#include <string_view>

namespace drover::frontend {

/// Writes each control character, and each byte that is not valid UTF-8, as \xNN. The result is
/// safe for a terminal, XML and JSON. Each character in `special` gets a backslash before it.
std::string escape_bytes(std::string_view text, std::string_view special = "");

bool is_utf8(std::string_view text);

}  // namespace drover::frontend
