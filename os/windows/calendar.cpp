#include "os/calendar.hpp"

#include <iomanip>
#include <sstream>

#include "core/base/text.hpp"

namespace drover::os {

std::optional<std::tm> parse_tm(const std::string& text, const char* pattern, std::tm base) {
  // std::get_time accepts a text that ends too soon, so a marker shows where it stopped.
  std::istringstream stream(text + "$");
  stream >> std::get_time(&base, replace_all(pattern, "%F", "%Y-%m-%d").c_str());
  return stream && stream.get() == '$' && stream.peek() == EOF ? std::optional(base) : std::nullopt;
}

}  // namespace drover::os
