#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/fields.hpp"

// Finds which of a machine's devices can compute, and tells each job which GPUs are its own.
namespace drover {

/// The numbers of a character device.
struct DeviceNumber {
  uint32_t driver = 0;
  uint32_t unit = 0;
  DROVER_FIELDS(driver, unit)
  bool operator==(const DeviceNumber&) const = default;
};

struct Gpu {
  enum class Vendor : uint8_t { nvidia, amd, kCount };

  std::string type;
  Vendor vendor = Vendor::nvidia;
  uint32_t index = 0;                 ///< The number by which its vendor's libraries know it.
  std::vector<DeviceNumber> devices;  ///< Those through which a program reaches it.
  DROVER_FIELDS(type, vendor, index, devices)
  bool operator==(const Gpu&) const = default;
};

struct PciDevice {
  uint16_t vendor = 0;
  uint16_t device = 0;
  uint8_t base_class = 0;
  std::string model;
};

/// The keys are addresses such as "0000:f7:00.0".
using PciDevices = std::map<std::string, PciDevice>;

/// What the vendors' drivers say about their devices. A field is absent if that driver is not
/// loaded.
struct GpuDrivers {
  std::optional<std::map<std::string, std::string>> nvidia_models;  ///< The keys are PCI addresses.
  /// In the order in which ROCm numbers them.
  std::optional<std::vector<std::string>> amd_addresses;
  std::map<std::string, std::vector<DeviceNumber>> devices_by_address;
};

/// The GPUs that can compute. It leaves out display chips, integrated GPUs, and devices that their
/// vendor's driver does not list.
std::vector<Gpu> compute_gpus(const PciDevices& devices, const GpuDrivers& drivers);

/// The GPUs that host.toml lists by type, with the vendors and numbers of those that were found.
std::vector<Gpu> listed_gpus(const std::vector<std::string>& types, const std::vector<Gpu>& found);

/// A short, plain name for a GPU's model: "a100" for "NVIDIA A100-SXM4-80GB".
std::string gpu_type_of(std::string_view model);

/// The variables that show a job the GPUs at the positions `own` in its node's list, and hide the
/// rest.
std::vector<std::pair<std::string_view, std::string>> gpu_variables(
    const std::vector<Gpu>& of_node, const std::vector<uint32_t>& own);

/// The devices that a job with the GPUs at these positions must not open.
std::vector<DeviceNumber> foreign_devices(const std::vector<Gpu>& of_node,
                                          const std::vector<uint32_t>& own);
/// The node's GPUs as such a job numbers them. The vendors' libraries count only the GPUs that they
/// can open.
std::vector<Gpu> seen_from_fence(const std::vector<Gpu>& of_node, const std::vector<uint32_t>& own);

}  // namespace drover
