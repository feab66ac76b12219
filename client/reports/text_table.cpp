#include "client/reports/text_table.hpp"

#include <algorithm>
#include <iterator>

#include "client/text/table.hpp"
#include "client/text/terminal.hpp"

namespace drover::frontend {

void print_text_table(const TextTable& text_table) {
  std::vector<Table::Column> columns;
  columns.reserve(text_table.titles.size());
  for (const std::string& title : text_table.titles) {
    columns.push_back({title, columns.empty() ? Table::Align::left : Table::Align::right});
  }
  Table table(std::move(columns));
  for (const std::vector<std::string>& row : text_table.rows) {
    std::vector<Table::Cell> cells;
    std::ranges::transform(row, std::back_inserter(cells),
                           [](const std::string& text) { return Table::Cell{text}; });
    table.add(cells);
  }
  table.print();
}

}  // namespace drover::frontend
