#include "core/base/plain_name.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/text.hpp"

namespace drover {

Result<> validate_plain_name(std::string_view name) {
  constexpr size_t kLongest = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  if (name.empty() || name.size() > kLongest || !std::ranges::all_of(name, is_plain) ||
      name.starts_with('-') || name.starts_with('.')) {
    return fail(Fault::invalid,
                "{} is not a usable name; use up to {} letters, digits and _ - . that do not start "
                "with - or .",
                quote(name), kLongest);
  }
  return {};
}

}  // namespace drover
