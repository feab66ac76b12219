#include "dialects/condor/language/line_reader.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace drover::frontend::condor {

std::optional<std::string> LineReader::next() {
  std::optional<std::string> text;
  while (rest_) {
    const auto [written, after] = cut(*rest_, '\n');
    rest_ = after;
    number_ = text ? number_ : next_number_;
    ++next_number_;
    const std::string_view line = trim(written);
    const bool goes_on = line.ends_with('\\');
    if (!line.empty() && !line.starts_with('#')) {
      std::string& joined = text ? *text : text.emplace();
      joined += line.substr(0, line.size() - (goes_on ? 1 : 0));
    }
    if (text && !goes_on) {
      break;
    }
  }
  return text;
}

std::optional<std::string> LineReader::until(std::string_view end) {
  std::string text;
  while (const std::optional<std::string> line = next()) {
    if (line->starts_with(end)) {
      return text;
    }
    text += *line + "\n";
  }
  return std::nullopt;
}

std::string LineReader::place() const { return fmt::format("{}:{}", file_->path, number_); }

}  // namespace drover::frontend::condor
