// Jobs that ask for a part of a GPU share one. The planner gives each GPU of a node a *bin*, which
// is a resource that holds hundredths of it. A bin is no particular device: one that is in use
// takes a GPU of its type from those that whole jobs can get, and the agent chooses which.
#pragma once

#include <optional>
#include <string_view>

#include "core/model/common/resources.hpp"

namespace drover {

/// Whether it is a bin, or a share of one type. Listings leave those out.
bool is_detail_of_gpu_share(std::string_view resource);
bool is_gpu_bin(const Amount& amount);
/// The bin in a job's allocation, if it has one.
const Amount* bin_in(const NamedAmounts& amounts);
std::string_view type_of_bin(std::string_view bin);

/// Adds the bins to a node's capacity.
void add_gpu_bins(Resources& capacity);
void remove_gpu_shares(Resources& resources);

/// Returns the part of a node's free GPUs that no shared job is using.
NamedAmounts without_shared_gpus(NamedAmounts room, const NamedAmounts& capacity);
/// Chooses the fullest bin that has room for the share in `wanted`, and adds it to that.
[[nodiscard]] bool choose_gpu_bin(NamedAmounts& wanted, const NamedAmounts& room,
                                  const NamedAmounts& capacity);

}  // namespace drover
