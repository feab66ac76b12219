#include "core/cluster.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/text.hpp"

namespace drover {

std::string_view to_string(NodeState state) {
  constexpr std::array<std::string_view, value_of(NodeState::kCount)> kNames = {"down", "suspect",
                                                                                "up"};
  return kNames.at(value_of(state));
}

Result<> validate_plain_name(std::string_view name) {
  constexpr size_t kLongest = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  if (name.empty() || name.size() > kLongest || !std::ranges::all_of(name, is_plain)) {
    return fail(Fault::invalid, "{} is not a usable name; use up to {} letters, digits and _ - .",
                quote(name), kLongest);
  }
  return {};
}

}  // namespace drover
