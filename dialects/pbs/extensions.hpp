#pragma once

#include "dialects/common/drafting.hpp"
#include "dialects/pbs/resource_list.hpp"

namespace drover::cli::pbs {

/// The settings in one -W, as keys and values.
std::vector<std::pair<std::string, std::string>> split_extensions(std::string_view list);

Result<> apply_extensions(const Option& option, const Submitter& submitter, Draft& draft,
                          ResourceList& resources, Warnings& warnings);

}  // namespace drover::cli::pbs
