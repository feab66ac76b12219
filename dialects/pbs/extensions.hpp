#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dialects/common/drafting.hpp"
#include "dialects/pbs/resource_list.hpp"
#include "dialects/pbs/values.hpp"

// Reads the settings of qsub's -W.
namespace drover::frontend::pbs {

/// Splits the value of one -W into names, in lower case, and values.
std::vector<std::pair<std::string, std::string>> split_extensions(std::string_view list);

/// The last value that any -W among the options gives to a setting.
std::optional<std::string> extension_value(const std::vector<Option>& options,
                                           std::string_view name);

/// The jobs that -W depend=before* makes wait for this one, each as the `parent` of its entry.
Result<std::vector<Dependency>> successors_in(const std::vector<Option>& options);

bool is_true(std::string_view value);

Result<> apply_extensions(const Option& option, Origin origin, const Submitter& submitter,
                          JobSpec& spec, ResourceList& resources, Warnings& warnings);

}  // namespace drover::frontend::pbs
