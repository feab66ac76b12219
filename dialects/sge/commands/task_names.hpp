#pragma once

#include <optional>
#include <string_view>

#include "core/protocol/client_protocol.hpp"

namespace drover::frontend::sge {

/// Aims a change at the members that Grid Engine calls "12.2" or "12.1-9:2". It returns nothing for
/// a name of any other form.
std::optional<Control> control_of_tasks(std::string_view name, Control change);

}  // namespace drover::frontend::sge
