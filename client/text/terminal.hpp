#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/status/job_status.hpp"
#include "os/console.hpp"

namespace drover::cli {

enum class Colour : uint8_t { none, bold, dim, red, green, yellow, blue };

using os::is_terminal;
/// In colour only on a terminal, and only if NO_COLOR is not set.
std::string paint(std::string_view text, Colour colour, FILE* stream = stdout);
Colour colour_of(State state);

void print(std::string_view text);
/// A line on standard error, after the program's name.
void report(std::string_view message);
void warn(std::string_view message);

/// Runs a program's body, and turns an exception or a failed write to standard output into a
/// message and exit code 1.
int run_program(const std::function<int()>& body);

int exit_code_or_report(const Result<int>& status, int on_error = 1);

/// As many whole words as fit in `width` columns, and "..." if there were more.
std::string clipped(std::string_view text, size_t width);

/// Aligned columns. Cells are made printable.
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
  /// On a terminal, a row that is too wide goes on in further lines, between values or words.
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
  std::string texts_;  ///< Of all cells, end to end: a table may have millions.
};

/// One line on standard error that redraws itself, and clears itself when done.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void draw(const StateCounts& jobs, Duration elapsed);
  void draw(uint64_t done, uint64_t total, Duration elapsed, std::string_view note,
            Colour colour = Colour::green);

 private:
  bool is_drawn_ = false;
};

}  // namespace drover::cli
