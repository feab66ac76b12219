#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace drover::frontend {

/// What to do with a date that lacks its month or year, and has passed in the present one: move on
/// to the next month or year, or stay in the past.
enum class PastDate : uint8_t { moves_on, stays };

/// Reads the value of -a in PBS and Grid Engine, which is "[[[[CC]YY]MM]DD]hhmm[.SS]".
Result<Time> parse_start_time(std::string_view text, Time now, PastDate past = PastDate::moves_on);

}  // namespace drover::frontend
