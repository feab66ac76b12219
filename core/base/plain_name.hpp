#pragma once

#include <string_view>

#include "core/base/error.hpp"

namespace drover {

/// The names of queues and nodes appear in file names, in columns and in Torque's job ids, so they
/// may have only a few kinds of character.
Result<> validate_plain_name(std::string_view name);

}  // namespace drover
