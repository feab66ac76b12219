#include "client/text/terminal.hpp"

#include <algorithm>
#include <array>
#include <clocale>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"
#include "os/files.hpp"
#include "os/heap.hpp"
#include "os/host.hpp"

namespace drover::frontend {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

void write_to(FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);  // run_program() checks the stream at the end.
}

bool wants_colour(FILE* stream) {
  return is_terminal(stream) && !os::variable("NO_COLOR") && os::variable("TERM") != "dumb";
}

}  // namespace

size_t visible_width(std::string_view text) {
  std::string plain;
  for (const std::string_view part : split(text, '\x1b')) {
    plain += part.data() == text.data() ? part : cut(part, 'm').second.value_or("");
  }
  return os::width_of(plain);
}

std::string_view words_within(std::string_view text, size_t width) {
  size_t length = 0;
  while (length < text.size()) {
    const size_t end = std::min(text.find(' ', length + 1), text.size());
    if (visible_width(text.substr(0, end)) > width) {
      break;
    }
    length = end;
  }
  return text.substr(0, length);
}

std::string clipped(std::string_view text, size_t width) {
  if (visible_width(text) <= width) {
    return std::string(text);
  }
  if (width <= kEllipsis.size()) {
    return "";
  }
  const std::string_view kept = words_within(text, width - kEllipsis.size() - 1);
  return fmt::format("{}{}{}", kept, kept.empty() ? "" : " ", kEllipsis);
}

std::string paint(std::string_view text, Colour colour, FILE* stream) {
  constexpr std::array kCodes = {0, 1, 2, 31, 32, 33, 34};
  static const bool kOnOutput = wants_colour(stdout);
  if (colour == Colour::none || !(stream == stdout ? kOnOutput : wants_colour(stream))) {
    return std::string(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(value_of(colour)), text);
}

Colour colour_of(State state) {
  switch (state) {
    case State::queued:
      return Colour::none;
    case State::held:
    case State::waiting:
    case State::suspended:
      return Colour::yellow;
    case State::running:
    case State::exiting:
      return Colour::blue;
    case State::succeeded:
      return Colour::green;
    case State::failed:
      return Colour::red;
    case State::cancelled:
      return Colour::dim;
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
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
  os::reuse_freed_memory();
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

ProgressBar::~ProgressBar() {
  if (is_drawn_) {
    write_to(stderr, kClearLine);
  }
}

void ProgressBar::draw(const StateCounts& jobs, Duration elapsed) {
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
  // The line is clipped, since one that wraps could not be redrawn in place.
  const size_t columns = os::terminal_columns();
  const size_t room = columns > kFrame ? columns - kFrame : text.size();
  write_to(stderr,
           fmt::format("{}[{}{}] {}", kClearLine, paint(std::string(filled, '#'), colour, stderr),
                       std::string(kCells - filled, '.'), clipped(text, room)));
  is_drawn_ = true;
}

}  // namespace drover::frontend
