#pragma once

#include "dialects/common/drafting.hpp"
#include "dialects/pbs/resource_list.hpp"

namespace drover::frontend::pbs {

/// Splits the value of one -W option into its keys and values.
std::vector<std::pair<std::string, std::string>> split_extensions(std::string_view list);

/// Applies one -W option to the draft, or to `resources` where it stands for a resource.
Result<> apply_extensions(const Option& option, const Submitter& submitter, Draft& draft,
                          ResourceList& resources, Warnings& warnings);

}  // namespace drover::frontend::pbs
