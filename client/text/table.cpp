#include "client/text/table.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

constexpr size_t kGap = 2;  ///< The blanks between two columns.

std::string shortened(std::string text, size_t width) {
  if (os::width_of(text) <= width) {
    return text;
  }
  while (!text.empty() && os::width_of(text) + kEllipsis.size() > width) {
    while (text.size() > 1 && (static_cast<unsigned char>(text.back()) & 0xC0U) == 0x80U) {
      text.pop_back();  // Remove the whole of a UTF-8 character.
    }
    text.pop_back();
  }
  return text + std::string(kEllipsis);
}

/// Lays out one row of a table that is wider than the screen.
class NarrowRow {
 public:
  NarrowRow(size_t width, bool wraps) : width_(width), wraps_(wraps) {}

  /// Adds a value in a column of that width. Only free text may be split into words.
  void add(std::string_view text, Colour colour, size_t column, Table::Align align, bool is_text) {
    if (next_ + column > width_ && !wraps_) {
      put(is_text ? clipped(text, room()) : "", colour, next_);
      next_ = width_;
      return;
    }
    if (next_ + column > width_ && next_ > kIndent) {
      break_line();
    }
    while (is_text && visible_width(text) > room() && text.find(' ') != std::string_view::npos) {
      const size_t length = std::max(words_within(text, room()).size(), text.find(' '));
      put(text.substr(0, length), colour, next_);
      text = trim(text.substr(length));
      break_line();
    }
    const size_t padding = column - std::min(column, visible_width(text));
    put(text, colour, next_ + (align == Table::Align::right ? padding : 0));
    next_ += column + kGap;
  }

  [[nodiscard]] std::string lines() const {
    return lines_.ends_with('\n') ? lines_ : lines_ + "\n";
  }

 private:
  static constexpr size_t kIndent = 4;

  [[nodiscard]] size_t room() const { return width_ - std::min(width_, next_); }

  void break_line() {
    lines_ += used_ == 0 ? "" : "\n";
    used_ = 0;
    next_ = kIndent;
  }

  void put(std::string_view text, Colour colour, size_t start) {
    if (!text.empty()) {
      lines_.append(start - std::min(start, used_), ' ').append(paint(text, colour));
      used_ = start + visible_width(text);
    }
  }

  size_t width_;
  bool wraps_;
  std::string lines_;
  size_t used_ = 0;
  size_t next_ = 0;  ///< Where the next column starts.
};

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
  std::vector<Cell> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) {
    titles.push_back({std::string(column.title), Colour::bold});
  }
  add(titles);
}

void Table::add(std::span<const Cell> row) {
  DROVER_ASSERT(row.size() >= columns_.size());
  for (size_t column = 0; column < columns_.size(); ++column) {
    const auto& [text, colour] = row[column];
    const size_t start = texts_.size();
    size_t width = text.size();
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
      texts_ += text;
    } else {
      const std::string shown = printable(text);
      texts_ += shown;
      width = os::width_of(shown);
    }
    cells_.push_back(
        {static_cast<uint32_t>(texts_.size() - start), static_cast<uint32_t>(width), colour});
    widths_[column] = std::max(widths_[column], width);
  }
}

std::vector<size_t> Table::widths_within(size_t width) const {
  constexpr size_t kNarrowest = 12;
  std::vector<size_t> widths = widths_;
  size_t needed = std::reduce(widths.begin(), widths.end() - 1) + ((widths.size() - 1) * kGap) +
                  std::min(widths.back(), kNarrowest);
  for (size_t i = 0; i < widths.size(); ++i) {
    if (columns_[i].may_shorten && needed > width && widths[i] > kNarrowest) {
      const size_t given = std::min(needed - width, widths[i] - kNarrowest);
      widths[i] -= given;
      needed -= given;
    }
  }
  return widths;
}

void Table::print_narrow(size_t width, bool wraps) const {
  const std::vector<size_t> widths = widths_within(width);
  std::string_view rest = texts_;
  for (auto cell = cells_.begin(); cell != cells_.end();) {
    NarrowRow row(width, wraps);
    for (size_t column = 0; column < columns_.size(); ++column, ++cell) {
      const std::string text = shortened(std::string(rest.substr(0, cell->bytes)), widths[column]);
      rest.remove_prefix(cell->bytes);
      const Align align = columns_[column].align;
      const bool is_last_text = align == Align::left && column + 1 == columns_.size();
      row.add(text, cell->colour,
              is_last_text ? std::max<size_t>(cell->width, columns_[column].title.size())
                           : widths[column],
              align, is_last_text || (wraps && align == Align::left));
    }
    frontend::print(row.lines());
  }
}

void Table::print() const {
  const size_t width = is_terminal(stdout) ? os::terminal_columns() : 0;
  if (width > 0 &&
      std::reduce(widths_.begin(), widths_.end()) + (widths_.size() * kGap) > width + kGap) {
    print_narrow(width, true);
    return;
  }
  std::string_view rest = texts_;
  std::string line;
  for (auto cell = cells_.begin(); cell != cells_.end(); frontend::print(line += '\n')) {
    line.clear();
    size_t blanks = 0;  // They are added before the next text, so that no line ends in blanks.
    for (size_t column = 0; column < columns_.size(); ++column, ++cell) {
      const std::string_view text = rest.substr(0, cell->bytes);
      rest.remove_prefix(cell->bytes);
      const size_t padding = widths_[column] - cell->width;
      const size_t before = columns_[column].align == Align::right ? padding : 0;
      blanks += before;
      if (!text.empty()) {
        line.append(std::exchange(blanks, 0), ' ');
        cell->colour == Colour::none ? line.append(text) : line.append(paint(text, cell->colour));
      }
      blanks += padding - before + kGap;
    }
  }
}

}  // namespace drover::frontend
