#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/common/cluster_facts.hpp"
#include "dialects/common/options.hpp"
#include "dialects/common/task_shape.hpp"

namespace drover::frontend::sge {

/// One item of -l.
struct ResourceItem {
  std::string name;  ///< The long name, in lower case.
  std::string value;
  std::string place;
};

/// Adds the items of one -l to a list. Each replaces any earlier item of the same name.
void add_resource_items(const Option& option, std::vector<ResourceItem>& items);

/// Reads -pe, whose value is "NAME RANGE", and Altair's -par. The job gets the fewest slots that
/// the range allows.
Result<> apply_parallel_environment(const ParsedArguments& given, ClusterFacts& cluster,
                                    TaskShape& shape);

/// Puts the items into the job's shape and limits. The shape must have its slots already, since
/// most amounts are for each slot.
Result<> apply_resource_items(const std::vector<ResourceItem>& items, std::string_view environment,
                              ClusterFacts& cluster, TaskShape& shape, JobSpec& spec,
                              Warnings& warnings);

}  // namespace drover::frontend::sge
