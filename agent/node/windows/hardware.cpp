#include "agent/node/hardware.hpp"

#include "core/model/node/owner_presence.hpp"
#include "os/windows/win32.hpp"

namespace drover {

Result<Hardware> discover_hardware() {
  MEMORYSTATUSEX memory{.dwLength = sizeof memory};
  std::vector<uint64_t> packages(kibibytes(8).count);
  auto size = static_cast<DWORD>(packages.size() * sizeof(uint64_t));
  auto* table = reinterpret_cast<char*>(packages.data());
  const auto entry_at = [&](DWORD offset) {
    return reinterpret_cast<SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX*>(table + offset);
  };
  if (::GlobalMemoryStatusEx(&memory) == 0 ||
      ::GetLogicalProcessorInformationEx(RelationProcessorPackage, entry_at(0), &size) == 0) {
    return os::system_failure("read", "this machine's topology");
  }
  Hardware hardware{
      .memory = {memory.ullTotalPhys}, .system = std::string(kWindows), .architecture = "x86_64"};
  for (DWORD offset = 0; offset < size; offset += entry_at(offset)->Size) {
    ++hardware.sockets;
  }
  // Only the number of processors matters, because jobs are not bound on Windows.
  hardware.cpus.resize(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
  return hardware;
}

}  // namespace drover
