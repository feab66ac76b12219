#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/text/terminal.hpp"

namespace drover::frontend {

/// Prints rows in aligned columns. Control characters in a cell are made printable.
class Table {
 public:
  enum class Align : uint8_t { left, right };
  struct Column {
    std::string_view title;
    Align align = Align::left;
    bool may_shorten = false;  ///< On a narrow terminal its values may end in "...".
  };
  struct Cell {
    std::string text;
    Colour colour = Colour::none;
  };

  explicit Table(std::vector<Column> columns);

  void add(std::span<const Cell> row);
  void add(std::initializer_list<Cell> row) { add(std::span(row)); }
  [[nodiscard]] bool empty() const { return cells_.size() == columns_.size(); }
  /// On a terminal, a row that is too wide continues on further lines, and breaks only between
  /// values or words.
  void print() const;
  /// Keeps each row to one line of that width, by leaving out whole values and words.
  void print_clipped(size_t width) const { print_narrow(width, false); }

 private:
  void print_narrow(size_t width, bool wraps) const;
  [[nodiscard]] std::vector<size_t> widths_within(size_t width) const;

  struct Stored {
    uint32_t bytes = 0;
    uint32_t width : 24 = 0;
    Colour colour : 8 = Colour::none;
  };

  std::vector<Column> columns_;
  std::vector<size_t> widths_;
  std::deque<Stored> cells_;
  std::string texts_;  ///< The text of all cells, end to end, since a table may have millions.
};

}  // namespace drover::frontend
