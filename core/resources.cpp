#include "core/resources.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace drover {

Resources Resources::less(const Resources& used) const {
  return {cores - std::min(cores, used.cores),
          {memory.count - std::min(memory, used.memory).count}};
}

std::string to_string(const Resources& resources) {
  const std::string cores = counted(resources.cores, "core");
  return resources.memory.count == 0
             ? cores
             : fmt::format("{} and {} of memory", cores, format_size(resources.memory));
}

std::optional<uint64_t> ResourceRequest::total(std::string_view resource) const {
  // Sums stop just past the limit, so that no request can wrap around to a small one.
  constexpr uint64_t kCeiling = limits::kAmount + 1;
  std::optional<uint64_t> sum;
  const auto add = [&](const std::vector<Amount>& amounts, uint64_t times) {
    for (const Amount& amount : amounts) {
      if (amount.resource == resource) {
        const bool too_much = times != 0 && amount.value > kCeiling / times;
        sum = std::min(kCeiling, sum.value_or(0) + (too_much ? kCeiling : amount.value * times));
      }
    }
  };
  add(job_wide, 1);
  for (const Chunk& chunk : chunks) {
    add(chunk.amounts, chunk.count);
  }
  return sum;
}

std::optional<uint64_t> ResourceRequest::nodes() const {
  std::optional<uint64_t> sum;
  for (const Chunk& chunk : chunks) {
    sum = sum.value_or(0) + chunk.count;
  }
  return sum;
}

Resources ResourceRequest::totals() const {
  return {static_cast<uint32_t>(total(kCores).value_or(0)), {total(kMemory).value_or(0)}};
}

void ResourceRequest::set_total(std::string_view resource, uint64_t value) {
  const auto is_replaced = [&](const Amount& amount) { return amount.resource == resource; };
  for (Chunk& chunk : chunks) {
    std::erase_if(chunk.amounts, is_replaced);
  }
  std::erase_if(job_wide, is_replaced);
  job_wide.push_back({std::string(resource), value});
}

}  // namespace drover
