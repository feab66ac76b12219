#pragma once

#include <string_view>

#include "core/model/status/holds.hpp"

namespace drover::frontend::pbs {

/// Reads Torque's letters for holds, such as "uo".
inline HoldKinds hold_kinds(std::string_view letters) {
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  return {has('u'), has('o'), has('s')};
}

}  // namespace drover::frontend::pbs
