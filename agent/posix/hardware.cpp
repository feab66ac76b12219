#include "agent/hardware.hpp"

#include <hwloc.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <memory>

#include "core/text.hpp"
#include "os/files.hpp"

namespace drover {
namespace {

std::string info(hwloc_obj_t object, const char* name) {
  const char* value = ::hwloc_obj_get_info_by_name(object, name);
  return value == nullptr ? "" : value;
}

/// The display chip of a server's management board is of neither vendor.
bool is_gpu(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& device) {
  constexpr unsigned kNvidia = 0x10DE;
  constexpr unsigned kAmd = 0x1002;
  constexpr unsigned kDisplay = 0x03;
  constexpr unsigned kAccelerator = 0x12;
  const unsigned kind = device.class_id >> 8U;
  return (device.vendor_id == kNvidia || device.vendor_id == kAmd) &&
         (kind == kDisplay || kind == kAccelerator);
}

/// hwloc knows the model only with its plugins, and NVIDIA's driver always does.
std::string model_of(hwloc_obj_t device, const std::string& address) {
  const std::string facts =
      os::read_file("/proc/driver/nvidia/gpus/" + address + "/information", kibibytes(64))
          .value_or("");
  const auto [key, model] = cut(cut(facts, '\n').first, ':');
  return key == "Model" && model ? std::string(*model) : info(device, "PCIDevice");
}

std::vector<std::string> find_gpus(hwloc_topology_t topology) {
  std::map<std::string, std::string> type_by_address;
  for (hwloc_obj_t device = nullptr;
       (device = ::hwloc_get_next_pcidev(topology, device)) != nullptr;) {
    if (const auto& pci = device->attr->pcidev; is_gpu(pci)) {
      const std::string address =
          fmt::format("{:04x}:{:02x}:{:02x}.{}", pci.domain, pci.bus, pci.dev, pci.func);
      type_by_address[address] = gpu_type_of(model_of(device, address));
    }
  }
  std::vector<std::string> types;
  types.reserve(type_by_address.size());
  for (const auto& [address, type] : type_by_address) {
    types.push_back(type);
  }
  return types;
}

}  // namespace

std::string gpu_type_of(std::string_view model) {
  // The PCI database writes "GA100 [A100 SXM4 80GB]", with the chip before the product.
  std::string words = lowercase(cut(model, '[').second.value_or(model));
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  std::string_view previous;
  for (const std::string_view word : split(words, ' ')) {
    if (const size_t digit = word.find_first_of("0123456789"); digit != std::string_view::npos) {
      return std::string(digit == 0 ? previous : "").append(word);  // "RTX 4090" needs both.
    }
    previous = word;
  }
  return "gpu";
}

Result<Hardware> discover_hardware() {
  hwloc_topology_t topology = nullptr;
  if (::hwloc_topology_init(&topology) != 0) {
    return os::failure("start", "hwloc");
  }
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          ::hwloc_topology_destroy);
  ::hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
                                   HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (::hwloc_topology_load(topology) != 0) {
    return os::failure("read", "this machine's topology");
  }
  hwloc_obj_t machine = ::hwloc_get_root_obj(topology);
  Hardware hardware{.sockets = static_cast<uint32_t>(
                        std::max(::hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE), 1)),
                    .memory = {machine->total_memory},
                    .gpu_types = find_gpus(topology),
                    .system = lowercase(info(machine, "OSName")),
                    .architecture = lowercase(info(machine, "Architecture")),
                    .is_this_machine = ::hwloc_topology_is_thissystem(topology) != 0};
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> usable(
      ::hwloc_bitmap_alloc_full(), ::hwloc_bitmap_free);
  ::hwloc_get_cpubind(topology, usable.get(), HWLOC_CPUBIND_PROCESS);
  for (hwloc_obj_t cpu = nullptr;
       (cpu = ::hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu)) != nullptr;) {
    if (::hwloc_bitmap_isset(usable.get(), cpu->os_index) != 0) {
      hwloc_obj_t socket = ::hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, cpu);
      hardware.cpus.push_back({cpu->os_index, socket == nullptr ? 0 : socket->logical_index});
    }
  }
  return hardware;
}

}  // namespace drover
