#include "core/model/common/resources.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/common/gpu_shares.hpp"

namespace drover {
namespace {

bool is_kind_of(std::string_view resource, std::string_view wanted) {
  return resource == wanted ||
         ((wanted == kGpus || wanted == kGpuShare) && cut(resource, ':').first == wanted);
}

void withdraw(ResourceRequest& request, std::string_view resource) {
  const std::string_view family = cut(resource, ':').first;
  const auto is_replaced = [&](const Amount& amount) {
    const bool is_gpu = family == kGpus || family == kGpuShare;
    return is_gpu ? is_kind_of(amount.resource, kGpus) || is_kind_of(amount.resource, kGpuShare)
                  : amount.resource == family;
  };
  for (Chunk& chunk : request.chunks) {
    std::erase_if(chunk.amounts, is_replaced);
  }
  std::erase_if(request.job_wide, is_replaced);
  if (resource == kMemory) {
    request.memory_rule = MemoryRule::limit;
  }
}

}  // namespace

uint64_t NamedAmounts::of(std::string_view resource) const {
  const auto found = std::ranges::find(amounts, resource, &Amount::resource);
  return found == amounts.end() ? 0 : found->value;
}

void NamedAmounts::set(std::string_view resource, uint64_t value) {
  auto place = std::ranges::lower_bound(amounts, resource, std::less{}, &Amount::resource);
  if (place != amounts.end() && place->resource == resource) {
    place = amounts.erase(place);
  }
  if (value > 0) {
    amounts.insert(place, {std::string(resource), value});
  }
}

bool NamedAmounts::fits_in(const NamedAmounts& room) const {
  return std::ranges::all_of(
      amounts, [&](const Amount& amount) { return amount.value <= room.of(amount.resource); });
}

NamedAmounts& NamedAmounts::operator+=(const NamedAmounts& other) {
  for (const auto& [resource, value] : other.amounts) {
    set(resource, of(resource) + value);
  }
  return *this;
}

NamedAmounts& NamedAmounts::operator-=(const NamedAmounts& other) {
  for (const auto& [resource, value] : other.amounts) {
    set(resource, std::max(of(resource), value) - value);
  }
  return *this;
}

void Resources::add(std::string_view resource, uint64_t value) {
  if (resource == kCores) {
    cores += static_cast<uint32_t>(value);
  } else if (resource == kMemory) {
    memory.count += value;
  } else {
    others.set(resource, others.of(resource) + value);
    if (const auto [family, type] = cut(resource, ':');
        type && (family == kGpus || family == kGpuShare)) {
      add(family, value);
    }
  }
}

Resources& Resources::operator+=(const Resources& other) {
  cores += other.cores;
  memory.count += other.memory.count;
  others += other.others;
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  cores -= std::min(cores, other.cores);
  memory.count -= std::min(memory, other.memory).count;
  others -= other.others;
  return *this;
}

NamedAmounts least_of(const NamedAmounts& one, const NamedAmounts& other) {
  NamedAmounts least;
  for (const auto& [resource, value] : one.amounts) {
    least.set(resource, std::min(value, other.of(resource)));
  }
  return least;
}

Resources least_of(const Resources& one, const Resources& other) {
  return {std::min(one.cores, other.cores), std::min(one.memory, other.memory),
          least_of(one.others, other.others)};
}

Resources most_of(const Resources& one, const Resources& other) {
  Resources most{std::max(one.cores, other.cores), std::max(one.memory, other.memory), one.others};
  for (const auto& [resource, value] : other.others.amounts) {
    most.others.set(resource, std::max(value, one.others.of(resource)));
  }
  return most;
}

std::string to_string(const NamedAmounts& named) {
  std::vector<std::string> parts;
  uint64_t untyped_gpus = named.of(kGpus);
  for (const auto& [resource, value] : named.amounts) {
    if (resource.starts_with(kGpuTypePrefix)) {
      untyped_gpus -= std::min(untyped_gpus, value);
      parts.push_back(counted(value, resource.substr(kGpuTypePrefix.size()) + " GPU"));
    } else if (resource == kGpuShare) {
      parts.push_back(describe_gpus(value));
    } else if (resource != kGpus && !is_detail_of_gpu_share(resource)) {
      const bool is_size = value % mebibytes(1).count == 0;
      parts.push_back((is_size ? format_size({value}) : std::to_string(value)) + " of " + resource);
    }
  }
  if (untyped_gpus > 0) {
    parts.insert(parts.begin(), counted(untyped_gpus, "GPU"));
  }
  return join(parts, " and ");
}

std::string to_string(const Resources& resources) {
  std::string text = counted(resources.cores, "core");
  if (resources.memory.count > 0) {
    text += fmt::format(" and {} of memory", format_size(resources.memory));
  }
  return resources.others.amounts.empty() ? text : text + " and " + to_string(resources.others);
}

uint64_t hundredths_of_gpus(const NamedAmounts& amounts) {
  return amounts.amounts.empty() ? 0 : (amounts.of(kGpus) * kWholeGpu) + amounts.of(kGpuShare);
}

std::string describe_gpus(uint64_t hundredths) {
  return hundredths % kWholeGpu == 0
             ? counted(hundredths / kWholeGpu, "GPU")
             : fmt::format("{} GPUs", static_cast<double>(hundredths) / kWholeGpu);
}

Result<Amount> parse_gpus(std::string_view text) {
  const auto [first, second] = cut(trim(text), ':');
  if (const auto [whole, decimals] = cut(second.value_or(first), '.');
      decimals && (whole.empty() || starts_with_digit(whole))) {
    const auto share = parse_integer<uint32_t>(fmt::format("{:0<2}", *decimals));
    if (decimals->size() > 2 || share.value_or(0) == 0 || (whole != "0" && !whole.empty())) {
      return fail(Fault::invalid, "{} is not a part of one GPU; give from 0.01 to 0.99",
                  quote(text));
    }
    return Amount{std::string(kGpuShare) + (second ? ":" + lowercase(first) : ""), *share};
  }
  const bool has_type = second || !parse_integer<int64_t>(first);
  const auto count = parse_integer<uint32_t>(has_type ? second.value_or("1") : first);
  if (!count || *count > limits::kCores || first.empty()) {
    return fail(Fault::invalid, "{} is not a number of GPUs; write it like 2, or a100:2",
                quote(text));
  }
  return Amount{has_type ? std::string(kGpuTypePrefix) + lowercase(first) : std::string(kGpus),
                *count};
}

std::optional<uint64_t> ResourceRequest::total(std::string_view resource) const {
  // Sums stop just past the limit, so that no request can wrap around to a small one.
  constexpr uint64_t kCeiling = limits::kAmount + 1;
  std::optional<uint64_t> sum;
  const auto add = [&](const std::vector<Amount>& amounts, uint64_t times) {
    for (const Amount& amount : amounts) {
      if (is_kind_of(amount.resource, resource)) {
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
  withdraw(*this, resource);
  job_wide.push_back({std::string(resource), value});
}

void ResourceRequest::set_per_node(std::string_view resource, uint64_t value) {
  withdraw(*this, resource);
  for (Chunk& chunk : chunks) {
    chunk.amounts.push_back({std::string(resource), value});
  }
  if (chunks.empty()) {
    job_wide.push_back({std::string(resource), value});
  }
}

std::vector<Chunk>& ResourceRequest::as_chunks() {
  if (chunks.empty()) {
    chunks.push_back({.amounts = std::exchange(job_wide, {})});
  }
  return chunks;
}

uint64_t Footprint::cores() const {
  uint64_t sum = 0;
  for (const Part& part : parts) {
    sum += uint64_t{part.count} * part.each.cores;
  }
  return sum;
}

std::vector<Footprint> Footprint::alternatives() const {
  std::vector<Footprint> all;
  for (const Part& part : parts) {
    const auto choice = std::ranges::find_if(part.properties, is_shared_choice);
    if (choice == part.properties.end()) {
      continue;
    }
    for (const std::string_view alternative : alternatives_of(*choice)) {
      for (Part& narrowed : all.emplace_back(*this).parts) {
        std::ranges::replace(narrowed.properties, *choice, std::string(alternative));
      }
    }
    break;
  }
  return all;
}

bool ResourceRequest::lists(std::string_view property) const {
  return std::ranges::any_of(chunks, [&](const Chunk& chunk) {
    return std::ranges::count(chunk.properties, property) > 0;
  });
}

void ResourceRequest::add_property(std::string_view property) {
  for (Chunk& chunk : as_chunks()) {
    if (std::ranges::count(chunk.properties, property) == 0) {
      chunk.properties.emplace_back(property);
    }
  }
}

Footprint footprint_of(const ResourceRequest& request) {
  static const std::vector<Chunk> kOneNode(1);
  const uint64_t pieces = request.nodes().value_or(1);
  Footprint footprint{.is_exclusive = request.needs_idle_nodes(),
                      .fills_slots = request.is_exclusive && request.fills_slots,
                      .takes_only_memory = request.needs_idle_nodes() && !request.is_exclusive};
  for (const Chunk& chunk : request.chunks.empty() ? kOneNode : request.chunks) {
    Part& part = footprint.parts.emplace_back(Part{.count = chunk.count,
                                                   .properties = chunk.properties,
                                                   .may_share_node = chunk.may_share_node});
    for (const auto& [resource, value] : chunk.amounts) {
      part.each.add(resource, value);
    }
    for (const auto& [resource, value] : request.job_wide) {
      part.each.add(resource, resource == kMemory ? 0 : (value + pieces - 1) / pieces);
    }
    part.slots = chunk.slots.value_or(part.each.cores);
  }
  // Job-wide memory is divided in proportion to the cores.
  const uint64_t cores = std::max<uint64_t>(footprint.cores(), 1);
  for (const auto& [resource, value] : request.job_wide) {
    for (Part& part : footprint.parts) {
      const uint64_t own = resource == kMemory ? part.each.cores : 0;
      part.each.memory.count += (value / cores * own) + (value % cores * own / cores);
    }
  }
  for (const auto& [licence, value] : request.licences) {
    footprint.licences.set(licence, footprint.licences.of(licence) + value);
  }
  return footprint;
}

std::string to_string(const Footprint& footprint) {
  std::vector<std::string> parts;
  for (const Part& part : footprint.parts) {
    std::string text = to_string(part.each);
    if (part.count > 1 || footprint.parts.size() > 1) {
      text.insert(0, part.may_share_node ? fmt::format("{} times ", part.count)
                                         : counted(part.count, "node") + " with ");
    }
    if (!part.properties.empty()) {
      text += fmt::format(" ({})", printable(join(part.properties, " and ")));
    }
    parts.push_back(std::move(text));
  }
  if (!footprint.licences.amounts.empty()) {
    parts.push_back("the licences " + to_string(footprint.licences));
  }
  return join(parts, ", and ") + (footprint.is_exclusive ? ", with no other job beside it" : "");
}

std::optional<size_t> Allocation::position_of(std::string_view node) const {
  const auto found = std::ranges::find(shares, node, &NodeShare::node);
  return found == shares.end() ? std::nullopt : std::optional<size_t>(found - shares.begin());
}

}  // namespace drover
