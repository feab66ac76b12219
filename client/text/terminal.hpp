#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/model/status/job_status.hpp"
#include "os/console.hpp"

namespace drover::frontend {

enum class Colour : uint8_t { none, bold, dim, red, green, yellow, blue };

using os::is_terminal;
/// Colours the text if the stream is a terminal and NO_COLOR is not set.
std::string paint(std::string_view text, Colour colour, FILE* stream = stdout);
Colour colour_of(State state);

void print(std::string_view text);
/// Prints a line on standard error, after the program's name.
void report(std::string_view message);
void warn(std::string_view message);

/// Runs a program's body, and turns an exception or a failed write to standard output into a
/// message and exit code 1.
int run_program(const std::function<int()>& body);

/// Returns the exit code, or else prints the error and returns `on_error`.
int exit_code_or_report(const Result<int>& status, int on_error = 1);

/// What stands in for text that was cut off.
inline constexpr std::string_view kEllipsis = "...";

/// The columns that the text takes on a terminal. The escape sequences for colours take none.
size_t visible_width(std::string_view text);
/// The whole words at the start of `text` that fit in `width` columns.
std::string_view words_within(std::string_view text, size_t width);
/// Shortens text to the whole words that fit in `width` columns, ending in "..." if there were
/// more.
std::string clipped(std::string_view text, size_t width);

/// A line on standard error that is redrawn in place, and is cleared when this object is destroyed.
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

}  // namespace drover::frontend
