#pragma once

#include <fmt/ranges.h>

#include <span>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace drover {

/// Returns the enumerator whose name is `text`, in any letter case. `names` must be in the order of
/// the enumerators.
template <class Enum>
Result<Enum> parse_choice(std::string_view text, std::span<const std::string_view> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (lowercase(names[i]) == lowercase(trim(text))) {
      return static_cast<Enum>(i);
    }
  }
  return fail(Fault::invalid, "{} is not one of {}", quote(text), fmt::join(names, ", "));
}

}  // namespace drover
