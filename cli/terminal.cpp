#include "cli/terminal.hpp"

#include <algorithm>
#include <array>
#include <clocale>
#include <stdexcept>

#include "core/outcome_text.hpp"
#include "core/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

void write_to(FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);  // run_program() checks the stream at the end.
}

bool wants_colour(FILE* stream) {
  return is_terminal(stream) && !os::variable("NO_COLOR") && os::variable("TERM") != "dumb";
}

}  // namespace

std::string paint(std::string_view text, Colour colour, FILE* stream) {
  constexpr std::array kCodes = {0, 1, 2, 31, 32, 33, 34};
  static const bool kOnOutput = wants_colour(stdout);
  if (colour == Colour::none || !(stream == stdout ? kOnOutput : wants_colour(stream))) {
    return std::string(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(value_of(colour)), text);
}

Colour colour_of(State state) {
  using enum Colour;
  constexpr std::array<Colour, kStates.size()> kColours = {none, yellow, yellow, blue, yellow,
                                                           blue, green,  red,    dim};
  return kColours.at(value_of(state));
}

void print(std::string_view text) { write_to(stdout, text); }

void report(std::string_view message) {
  std::fflush(stdout);
  write_to(stderr, fmt::format("{}{}: {}\n", wants_colour(stderr) ? kClearLine : "",
                               os::program_name(), printable(message)));
}

void warn(std::string_view message) { report(fmt::format("warning: {}", message)); }

int run_program(const std::function<int()>& body) {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  try {
    const int status = body();
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) {
      return status;
    }
    report(os::failure("write", "standard output").value().message);
  } catch (const std::exception& error) {
    report(error.what());
  }
  return 1;
}

int exit_code_or_report(const Result<int>& status, int on_error) {
  if (!status) {
    report(status.error().message);
  }
  return status.value_or(on_error);
}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
  std::vector<Cell> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) {
    titles.push_back({std::string(column.title), Colour::bold});
  }
  add(titles);
}

void Table::add(std::span<const Cell> row) {
  if (row.size() < columns_.size()) {
    throw std::logic_error("a row of a table lacks cells");
  }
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

void Table::print() const {
  constexpr size_t kGap = 2;
  std::string_view rest = texts_;
  std::string line;
  for (auto cell = cells_.begin(); cell != cells_.end(); cli::print(line += '\n')) {
    line.clear();
    size_t blanks = 0;  // Owed to the line, and dropped at its end.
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

ProgressBar::~ProgressBar() {
  if (is_drawn_) {
    write_to(stderr, kClearLine);
  }
}

void ProgressBar::draw(const Census& jobs, Duration elapsed) {
  draw(static_cast<uint64_t>(jobs.ended()), static_cast<uint64_t>(jobs.total()), elapsed,
       describe(jobs), jobs[State::failed] > 0 ? Colour::red : Colour::green);
}

void ProgressBar::draw(uint64_t done, uint64_t total, Duration elapsed, std::string_view note,
                       Colour colour) {
  constexpr size_t kCells = 24;
  constexpr size_t kFrame = kCells + 4;
  const size_t filled = kCells * done / std::max<uint64_t>(total, 1);
  const std::string text =
      fmt::format("{}/{}  {}  {}", done, total,
                  format_duration(std::chrono::floor<std::chrono::seconds>(elapsed)), note);
  // A line that wraps could not be redrawn.
  const size_t columns = os::terminal_columns();
  const size_t room = columns > kFrame ? columns - kFrame : text.size();
  write_to(stderr,
           fmt::format("{}[{}{}] {}", kClearLine, paint(std::string(filled, '#'), colour, stderr),
                       std::string(kCells - filled, '.'), text.substr(0, room)));
  is_drawn_ = true;
}

}  // namespace drover::cli
