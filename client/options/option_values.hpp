#pragma once

#include <string>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

// Helpers for the functions that apply job options.
namespace drover::frontend {

template <class Integer>
Result<Integer> whole_number(const std::string& text, Integer least, Integer most) {
  const auto number = parse_integer<Integer>(trim(text));
  if (!number || *number < least || *number > most) {
    return fail(Fault::invalid, "{} is not a whole number from {} to {}", quote(text), least, most);
  }
  return *number;
}

/// Stores a parsed value in `field`, or passes on the error.
template <class Field, class Parsed>
Result<> assign(Field& field, Result<Parsed> parsed) {
  return std::move(parsed).map([&](Parsed value) { field = std::move(value); });
}

}  // namespace drover::frontend
