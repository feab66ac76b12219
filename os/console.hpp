#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace drover::os {

/// The name of the running program, without its folder.
std::string_view program_name();

bool is_terminal(FILE* stream);

/// The width of the terminal that standard error goes to, or zero if that is not known.
size_t terminal_columns();

/// The text's width in a terminal, where one character may take two columns or none.
size_t width_of(const std::string& text);

}  // namespace drover::os
