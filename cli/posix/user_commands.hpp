#pragma once

#include "cli/commands.hpp"

namespace drover::frontend {

/// `drover user retire NAME` and `drover user keep NAME`.
Result<Exit> manage_user(const ManageUser& request, Format format);

}  // namespace drover::frontend
