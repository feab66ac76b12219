#pragma once

#include <string>
#include <vector>

namespace drover::frontend {

/// Figures as text, for a terminal or a page. The first column names the row.
struct TextTable {
  std::vector<std::string> titles;
  std::vector<std::vector<std::string>> rows;
};

/// Prints the first column aligned to the left, and the figures to the right.
void print_text_table(const TextTable& text_table);

}  // namespace drover::frontend
