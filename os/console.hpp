#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace drover::os {

/// Without its folder.
std::string_view program_name();

bool is_terminal(FILE* stream);

/// Of the terminal that standard error goes to; zero if that is not known.
size_t terminal_columns();

/// In columns of a terminal, where one character may take two or none.
size_t width_of(const std::string& text);

}  // namespace drover::os
