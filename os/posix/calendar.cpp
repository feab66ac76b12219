#include "os/calendar.hpp"

#include <ctime>

namespace drover::os {

std::optional<std::tm> parse_tm(const std::string& text, const char* pattern, std::tm base) {
  const char* end = ::strptime(text.c_str(), pattern, &base);
  return end == text.c_str() + text.size() ? std::optional(base) : std::nullopt;
}

}  // namespace drover::os
