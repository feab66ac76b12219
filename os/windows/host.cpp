#include "os/host.hpp"

#include <array>

#include "core/base/text.hpp"
#include "os/windows/win32.hpp"

namespace drover::os {

Duration since_boot() { return Duration(::GetTickCount64()); }

Result<std::string> boot_id() {
  // The id is kept in a volatile registry key, which Windows forgets when it shuts down.
  HKEY opened = nullptr;
  LSTATUS status =
      ::RegCreateKeyExW(HKEY_LOCAL_MACHINE, L"SOFTWARE\\DroverBoot", 0, nullptr,
                        REG_OPTION_VOLATILE, KEY_READ | KEY_WRITE, nullptr, &opened, nullptr);
  const std::unique_ptr<HKEY__, decltype(&::RegCloseKey)> key(opened, ::RegCloseKey);
  int64_t first_asked = 0;
  if (DWORD size = sizeof first_asked;
      status == ERROR_SUCCESS && ::RegGetValueW(opened, nullptr, L"id", RRF_RT_REG_QWORD, nullptr,
                                                &first_asked, &size) != ERROR_SUCCESS) {
    first_asked = now().time_since_epoch().count();
    status = ::RegSetKeyValueW(opened, nullptr, L"id", REG_QWORD, &first_asked, sizeof first_asked);
  }
  if (status != ERROR_SUCCESS) {
    return system_failure("write", "the registry", static_cast<DWORD>(status));
  }
  return std::to_string(first_asked);
}

std::string host_name() {
  std::array<wchar_t, 256> name{};
  DWORD size = name.size();
  ::GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size);
  return lowercase(narrow(name.data()));
}

std::optional<std::string> variable(const char* name) {
  const wchar_t* value = ::_wgetenv(wide(name).c_str());
  return value == nullptr || *value == L'\0' ? std::nullopt : std::optional(narrow(value));
}

Account own_account() {
  std::array<wchar_t, 512> name{};
  DWORD size = name.size();
  ::GetUserNameW(name.data(), &size);
  return {narrow(name.data()), Path(variable("USERPROFILE").value_or(""))};
}

std::pair<uint32_t, uint32_t> own_ids() { return {65534, 65534}; }

uint32_t exchange_umask(uint32_t /*mask*/) { return 022; }

}  // namespace drover::os
