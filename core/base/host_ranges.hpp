#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace drover {

/// Returns text such as "n[01-03,7],x". The hosts keep their order.
std::string compress_hosts(const std::vector<std::string>& hosts);

/// Returns a count for each host as text such as "2(x3),1".
std::string compress_counts(const std::vector<uint32_t>& counts);

}  // namespace drover
