#pragma once

#include <functional>

#include "core/protocol/messages/messages.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Reads one page of steps. Jobs that `may_see` refuses are left out.
Result<StepPage> list_steps(const Reader& reader, const ListSteps& query, const Caller& viewer,
                            const std::function<bool(const JobDefinition&)>& may_see);

}  // namespace drover
