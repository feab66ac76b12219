#pragma once

#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

namespace drover::frontend::lsf {

/// Reads the expression of -w, as in "done(12) && (ended(merge*) || exit(13))".
Result<std::vector<Dependency>> parse_dependencies(std::string_view text,
                                                   const Submitter& submitter);

}  // namespace drover::frontend::lsf
