#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace drover::test {

/// Throws an exception with this message unless the condition holds.
template <class... Args>
void ensure(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) {
    throw std::runtime_error(fmt::format(message, std::forward<Args>(args)...));
  }
}

}  // namespace drover::test
