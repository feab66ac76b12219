#pragma once

#include <string>
#include <vector>

namespace drover {

/// Returns text such as "n[01-03,7],x". The hosts keep their order.
std::string compress_hosts(const std::vector<std::string>& hosts);

}  // namespace drover
