#include "agent/node/hardware.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>

#include "agent/node/posix/gpu_drivers.hpp"
#include "core/base/text.hpp"
#include "os/files.hpp"

namespace drover {
namespace {

std::string info(hwloc_obj_t object, const char* name) {
  const char* value = ::hwloc_obj_get_info_by_name(object, name);
  return value == nullptr ? "" : value;
}

void read_distribution(Hardware& hardware) {
  const std::string text = os::read_file("/etc/os-release", kibibytes(4)).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (const auto [key, value] = cut(line, '='); value && is_one_of(key, "ID VERSION_ID")) {
      (key == "ID" ? hardware.distribution : hardware.distribution_version) =
          replace_all(replace_all(trim(*value), "\"", ""), "'", "");
    }
  }
}

PciDevices find_pci_devices(hwloc_topology_t topology) {
  PciDevices devices;
  for (hwloc_obj_t device = nullptr;
       (device = ::hwloc_get_next_pcidev(topology, device)) != nullptr;) {
    const auto& pci = device->attr->pcidev;
    devices[pci_address(pci.domain, pci.bus, pci.dev, pci.func)] = {
        pci.vendor_id, pci.device_id, static_cast<uint8_t>(pci.class_id >> 8U),
        info(device, "PCIDevice")};
  }
  return devices;
}

}  // namespace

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
                    .system = lowercase(info(machine, "OSName")),
                    .architecture = lowercase(info(machine, "Architecture")),
                    .is_this_machine = ::hwloc_topology_is_thissystem(topology) != 0};
  read_distribution(hardware);
  hardware.gpus = compute_gpus(find_pci_devices(topology),
                               hardware.is_this_machine ? read_gpu_drivers("/") : GpuDrivers{});
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> usable(
      ::hwloc_bitmap_alloc_full(), ::hwloc_bitmap_free);
  ::hwloc_get_cpubind(topology, usable.get(), HWLOC_CPUBIND_PROCESS);
  for (hwloc_obj_t cpu = nullptr;
       (cpu = ::hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu)) != nullptr;) {
    if (::hwloc_bitmap_isset(usable.get(), cpu->os_index) != 0) {
      hwloc_obj_t socket = ::hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, cpu);
      hwloc_obj_t core = ::hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu);
      hardware.cpus.push_back({cpu->os_index, socket == nullptr ? 0 : socket->logical_index,
                               (core == nullptr ? cpu : core)->logical_index});
    }
  }
  return hardware;
}

}  // namespace drover
