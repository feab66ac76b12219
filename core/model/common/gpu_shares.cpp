#include "core/model/common/gpu_shares.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/text.hpp"

namespace drover {
namespace {

/// No name that a site or a user gives can start with this.
constexpr char kBinMark = '#';

std::string whole_of_type(std::string_view type) {
  return std::string(kGpuTypePrefix).append(type);
}
std::string share_of_type(std::string_view type) { return fmt::format("{}:{}", kGpuShare, type); }

}  // namespace

bool is_gpu_bin(const Amount& amount) { return amount.resource.starts_with(kBinMark); }

bool is_detail_of_gpu_share(std::string_view resource) {
  return resource.starts_with(kBinMark) ||
         (resource != kGpuShare && cut(resource, ':').first == kGpuShare);
}

const Amount* bin_in(const NamedAmounts& amounts) {
  const auto found = std::ranges::find_if(amounts.amounts, is_gpu_bin);
  return found == amounts.amounts.end() ? nullptr : &*found;
}

std::string_view type_of_bin(std::string_view bin) { return cut(bin.substr(1), kBinMark).first; }

void add_gpu_bins(Resources& capacity) {
  NamedAmounts& all = capacity.others;
  for (const auto& [resource, count] : std::vector(all.amounts)) {
    if (resource.starts_with(kGpuTypePrefix)) {
      const std::string_view type = std::string_view(resource).substr(kGpuTypePrefix.size());
      for (uint64_t bin = 0; bin < count; ++bin) {
        all.set(fmt::format("{0}{1}{0}{2}", kBinMark, type, bin), kWholeGpu);
      }
      all.set(share_of_type(type), count * kWholeGpu);
    }
  }
  all.set(kGpuShare, all.of(kGpus) * kWholeGpu);
}

void remove_gpu_shares(Resources& resources) {
  std::erase_if(resources.others.amounts, [](const Amount& amount) {
    return amount.resource == kGpuShare || is_detail_of_gpu_share(amount.resource);
  });
}

NamedAmounts without_shared_gpus(NamedAmounts room, const NamedAmounts& capacity) {
  Resources taken;
  for (const Amount& bin : capacity.amounts) {
    if (is_gpu_bin(bin) && room.of(bin.resource) < kWholeGpu) {
      taken.add(whole_of_type(type_of_bin(bin.resource)), 1);
    }
  }
  room -= taken.others;
  return room;
}

bool choose_gpu_bin(NamedAmounts& wanted, const NamedAmounts& room, const NamedAmounts& capacity) {
  const uint64_t share = wanted.of(kGpuShare);
  const bool has_type = std::ranges::any_of(
      wanted.amounts, [](const Amount& one) { return is_detail_of_gpu_share(one.resource); });
  const NamedAmounts unused = without_shared_gpus(room, capacity);
  std::optional<std::pair<uint64_t, std::string_view>> best;
  for (const Amount& bin : capacity.amounts) {
    const std::string_view type = type_of_bin(bin.resource);
    const std::pair<uint64_t, std::string_view> option(room.of(bin.resource), bin.resource);
    if (is_gpu_bin(bin) && option.first >= share &&
        (!has_type || wanted.of(share_of_type(type)) > 0) &&
        (option.first < kWholeGpu || unused.of(whole_of_type(type)) > 0)) {
      best = std::min(best.value_or(option), option);
    }
  }
  if (best) {
    wanted.set(best->second, share);
  }
  return best.has_value();
}

}  // namespace drover
