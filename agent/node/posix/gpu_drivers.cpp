#include "agent/node/posix/gpu_drivers.hpp"

#include <filesystem>
#include <system_error>

#include "core/base/text.hpp"

namespace drover {
namespace {

/// Finds a key in lines that each have a key, a separator and a value. Returns an empty string if
/// the key is missing.
std::string value_in(const std::string& text, std::string_view key, char separator) {
  for (const std::string_view line : split(text, '\n')) {
    if (const auto [name, value] = cut(line, separator); name == key && value) {
      return std::string(trim(*value));
    }
  }
  return "";
}

std::string read(const os::Path& file) { return os::read_file(file, kibibytes(64)).value_or(""); }

std::optional<std::map<std::string, std::string>> read_nvidia(const os::Path& folder) {
  std::map<std::string, std::string> models;
  std::error_code absent;
  for (const auto& gpu : std::filesystem::directory_iterator(folder, absent)) {
    models[gpu.path().filename()] = value_in(read(gpu.path() / "information"), "Model", ':');
  }
  return models.empty() ? std::nullopt : std::optional(std::move(models));
}

/// A GPU is reached through NVIDIA's device for it, and through those for graphics and rendering.
std::map<std::string, std::vector<DeviceNumber>> read_device_numbers(const os::Path& root) {
  namespace fs = std::filesystem;
  constexpr uint32_t kNvidiaDriver = 195;
  std::map<std::string, std::vector<DeviceNumber>> numbers;
  std::error_code absent;
  for (const auto& gpu : fs::directory_iterator(root / "proc/driver/nvidia/gpus", absent)) {
    if (const auto unit = parse_integer<uint32_t>(
            value_in(read(gpu.path() / "information"), "Device Minor", ':'))) {
      numbers[gpu.path().filename()].push_back({kNvidiaDriver, *unit});
    }
  }
  for (const auto& pci : fs::directory_iterator(root / "sys/bus/pci/devices", absent)) {
    for (const auto& node : fs::directory_iterator(pci.path() / "drm", absent)) {
      const std::string text = read(node.path() / "dev");
      const auto [driver, unit] = cut(trim(text), ':');
      if (unit) {
        numbers[pci.path().filename()].push_back({parse_integer<uint32_t>(driver).value_or(0),
                                                  parse_integer<uint32_t>(*unit).value_or(0)});
      }
    }
  }
  return numbers;
}

/// The driver numbers processors and GPUs together, from zero and with no gaps.
std::optional<std::vector<std::string>> read_amd(const os::Path& folder) {
  std::vector<std::string> addresses;
  for (size_t node = 0; os::facts_of(folder / std::to_string(node), true); ++node) {
    const std::string properties = read(folder / std::to_string(node) / "properties");
    const auto number = [&](std::string_view key) {
      return parse_integer<unsigned>(value_in(properties, key, ' ')).value_or(0);
    };
    if (const unsigned place = number("location_id"); number("simd_count") > 0) {
      addresses.push_back(
          pci_address(number("domain"), place >> 8U, (place >> 3U) & 0x1FU, place & 0x7U));
    }
  }
  return addresses.empty() ? std::nullopt : std::optional(std::move(addresses));
}

}  // namespace

std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, bus, device, function);
}

GpuDrivers read_gpu_drivers(const os::Path& root) {
  return {read_nvidia(root / "proc/driver/nvidia/gpus"),
          read_amd(root / "sys/class/kfd/kfd/topology/nodes"), read_device_numbers(root)};
}

}  // namespace drover
