#pragma once

#include <string_view>

#include "core/base/units.hpp"
#include "os/accounts.hpp"
#include "os/files.hpp"

namespace drover {

/// A job's script stays in its slot for this long after the job. The members of an array then find
/// it there, which saves making and removing a file for each.
inline constexpr Duration kScriptLinger{100};

os::Path script_file(const os::Path& slot);
/// Leaves the slot with this script, which only its owner can read. `owner` is null if that is the
/// supervisor's own user.
Result<> place_script(const os::Path& slot, std::string_view script, const os::Identity* owner);
void remove_script(const os::Path& slot);

}  // namespace drover
