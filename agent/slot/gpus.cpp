#include "agent/slot/gpus.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <numeric>

#include "core/base/text.hpp"

namespace drover {
namespace {

using Vendor = Gpu::Vendor;

constexpr uint16_t kNvidia = 0x10DE;
constexpr uint16_t kAmd = 0x1002;
constexpr uint8_t kDisplayClass = 0x03;
constexpr uint8_t kAcceleratorClass = 0x12;

/// The device ids of AMD's cards that can compute: Vega 20, Polaris, Vega 10, and all from Fiji and
/// Navi on. Its display chips and integrated GPUs have the same PCI classes, but other ids.
constexpr auto kAmdCards = std::to_array<std::pair<uint16_t, uint16_t>>(
    {{0x66A0, 0x66AF}, {0x67C0, 0x67FF}, {0x6860, 0x687F}, {0x7300, 0x77FF}});

bool is_amd_card(const PciDevice& pci) {
  return pci.vendor == kAmd &&
         (pci.base_class == kAcceleratorClass ||
          (pci.base_class == kDisplayClass && std::ranges::any_of(kAmdCards, [&](const auto& ids) {
             return pci.device >= ids.first && pci.device <= ids.second;
           })));
}

bool is_nvidia_card(const PciDevice& pci) {
  return pci.vendor == kNvidia &&
         (pci.base_class == kDisplayClass || pci.base_class == kAcceleratorClass);
}

uint32_t count_of(const std::vector<Gpu>& gpus, Vendor vendor) {
  return static_cast<uint32_t>(std::ranges::count(gpus, vendor, &Gpu::vendor));
}

Vendor vendor_of(const std::string& type, const std::vector<Gpu>& found) {
  if (const auto same = std::ranges::find(found, type, &Gpu::type); same != found.end()) {
    return same->vendor;
  }
  const bool is_instinct = type.starts_with("mi") && starts_with_digit(type.substr(2));
  const bool are_all_amd = !found.empty() && count_of(found, Vendor::nvidia) == 0;
  return is_instinct || are_all_amd ? Vendor::amd : Vendor::nvidia;
}

}  // namespace

std::vector<Gpu> compute_gpus(const PciDevices& devices, const GpuDrivers& drivers) {
  const auto& [models, order, numbers] = drivers;
  std::vector<Gpu> gpus;
  for (const auto& [address, pci] : devices) {
    const size_t before = gpus.size();
    if (is_nvidia_card(pci) && (!models || models->contains(address))) {
      const bool has_model = models && !models->at(address).empty();
      gpus.push_back({gpu_type_of(has_model ? models->at(address) : pci.model), Vendor::nvidia,
                      count_of(gpus, Vendor::nvidia)});
    } else if (is_amd_card(pci) && !order) {
      gpus.push_back({gpu_type_of(pci.model), Vendor::amd, count_of(gpus, Vendor::amd)});
    } else if (is_amd_card(pci) && std::ranges::count(*order, address) > 0) {
      // The index is the position in ROCm's list, because ROCm numbers integrated GPUs too.
      gpus.push_back({gpu_type_of(pci.model), Vendor::amd,
                      static_cast<uint32_t>(std::ranges::find(*order, address) - order->begin())});
    }
    if (gpus.size() > before && numbers.contains(address)) {
      gpus.back().devices = numbers.at(address);
    }
  }
  return gpus;
}

std::vector<Gpu> listed_gpus(const std::vector<std::string>& types, const std::vector<Gpu>& found) {
  std::vector<Gpu> gpus;
  for (const std::string& written : types) {
    const std::string type = lowercase(written);
    const Vendor vendor =
        types.size() == found.size() ? found[gpus.size()].vendor : vendor_of(type, found);
    std::vector<Gpu> alike;
    std::ranges::copy_if(found, std::back_inserter(alike),
                         [&](const Gpu& gpu) { return gpu.vendor == vendor; });
    const uint32_t place = count_of(gpus, vendor);
    gpus.push_back(place < alike.size() ? alike[place] : Gpu{.vendor = vendor, .index = place});
    gpus.back().type = type;
  }
  return gpus;
}

std::vector<DeviceNumber> foreign_devices(const std::vector<Gpu>& of_node,
                                          const std::vector<uint32_t>& own) {
  std::vector<DeviceNumber> devices;
  for (uint32_t place = 0; place < of_node.size(); ++place) {
    if (std::ranges::count(own, place) == 0) {
      std::ranges::copy(of_node[place].devices, std::back_inserter(devices));
    }
  }
  return devices;
}

std::vector<Gpu> seen_from_fence(const std::vector<Gpu>& of_node,
                                 const std::vector<uint32_t>& own) {
  std::vector<Gpu> seen = of_node;
  for (const uint32_t place : own) {
    const Gpu& gpu = of_node.at(place);
    for (uint32_t other = 0; other < of_node.size(); ++other) {
      const bool is_hidden_before = std::ranges::count(own, other) == 0 &&
                                    of_node[other].vendor == gpu.vendor &&
                                    of_node[other].index < gpu.index;
      seen[place].index -= is_hidden_before ? 1 : 0;
    }
  }
  return seen;
}

std::string gpu_type_of(std::string_view model) {
  // The PCI database writes "GA100 [A100 SXM4 80GB]", with the chip before the product.
  std::string words = lowercase(cut(model, '[').second.value_or(model));
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  std::string_view previous;
  for (const std::string_view word : split(words, ' ')) {
    if (const size_t digit = word.find_first_of("0123456789"); digit != std::string_view::npos) {
      // A bare number keeps the word before it, as in "RTX 4090".
      return std::string(digit == 0 ? previous : "").append(word);
    }
    previous = word;
  }
  return "gpu";
}

std::vector<std::pair<std::string_view, std::string>> gpu_variables(
    const std::vector<Gpu>& of_node, const std::vector<uint32_t>& own) {
  std::vector<uint32_t> nvidia;
  std::vector<uint32_t> amd;
  for (const uint32_t place : own) {
    const Gpu& gpu = of_node.at(place);
    (gpu.vendor == Vendor::nvidia ? nvidia : amd).push_back(gpu.index);
  }
  // An empty list hides every GPU from a job that asked for none.
  const auto list = [](const auto& numbers) { return fmt::to_string(fmt::join(numbers, ",")); };
  const bool has_nvidia = count_of(of_node, Vendor::nvidia) > 0;
  const bool has_amd = count_of(of_node, Vendor::amd) > 0;
  std::vector<std::pair<std::string_view, std::string>> variables;
  if (has_nvidia) {
    variables.emplace_back("CUDA_VISIBLE_DEVICES", list(nvidia));
    variables.emplace_back("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  }
  if (has_amd) {
    variables.emplace_back("ROCR_VISIBLE_DEVICES", list(amd));
  }
  if (has_nvidia && has_amd) {
    // Without its own variable, HIP would obey CUDA's. It numbers only the devices that ROCm shows
    // it, starting from zero.
    std::iota(amd.begin(), amd.end(), 0U);
    variables.emplace_back("HIP_VISIBLE_DEVICES", list(amd));
  }
  return variables;
}

}  // namespace drover
