#pragma once

#include <cstdint>

#include "core/model/policy/reservation.hpp"

namespace drover::os {

enum class Period : uint8_t { day, week, month };

/// By the local calendar, with weeks from Monday.
Window period_around(Time moment, Period period);

}  // namespace drover::os
