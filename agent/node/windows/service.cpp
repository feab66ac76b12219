#include "agent/node/windows/service.hpp"

#include <array>
#include <thread>

#include "os/host.hpp"
#include "os/windows/launch.hpp"
#include "os/windows/rights.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestStop = 30s;
constexpr DWORD kRestartAfterMs = 5000;

// These are globals, because Windows gives no way to pass them to a service's entry point.
const std::function<bool(const std::atomic<bool>&)>* service_body = nullptr;
std::atomic<bool> is_told_to_stop = false;

DWORD WINAPI on_control(DWORD control, DWORD /*kind*/, void* /*data*/, void* /*context*/) {
  if (control == SERVICE_CONTROL_STOP || control == SERVICE_CONTROL_SHUTDOWN) {
    is_told_to_stop = true;
  }
  return NO_ERROR;
}

void WINAPI service_main(DWORD /*argc*/, wchar_t** argv) {
  SERVICE_STATUS_HANDLE manager = ::RegisterServiceCtrlHandlerExW(argv[0], on_control, nullptr);
  SERVICE_STATUS status{.dwServiceType = SERVICE_WIN32_OWN_PROCESS,
                        .dwCurrentState = SERVICE_RUNNING,
                        .dwControlsAccepted = SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN};
  ::SetServiceStatus(manager, &status);
  status.dwWin32ExitCode = (*service_body)(is_told_to_stop) ? NO_ERROR : ERROR_EXCEPTION_IN_SERVICE;
  status.dwCurrentState = SERVICE_STOPPED;
  ::SetServiceStatus(manager, &status);
}

}  // namespace

Result<SystemService::Handle> SystemService::open_manager() {
  Handle manager(::OpenSCManagerW(nullptr, nullptr, SC_MANAGER_ALL_ACCESS), ::CloseServiceHandle);
  if (!manager) {
    return fail(Fault::forbidden, "{}; run this as an administrator",
                os::system_failure("manage", "services").value().message);
  }
  return manager;
}

Result<SystemService> SystemService::open(const std::string& name) {
  DROVER_TRY(const Handle manager, open_manager());
  Handle service(::OpenServiceW(manager.get(), os::wide(name).c_str(), SERVICE_ALL_ACCESS),
                 ::CloseServiceHandle);
  if (!service) {
    return os::system_failure("find the service", name);
  }
  return SystemService(name, std::move(service));
}

Result<SystemService> SystemService::define(const std::string& name,
                                            const std::vector<std::string>& command,
                                            StartMode mode) {
  DROVER_TRY(const Handle manager, open_manager());
  const std::wstring title = os::wide(name);
  const std::wstring line = os::wide(os::command_line_of(command));
  const DWORD when = mode == StartMode::always ? SERVICE_AUTO_START : SERVICE_DEMAND_START;
  const Handle made(
      ::CreateServiceW(manager.get(), title.c_str(), title.c_str(), SERVICE_ALL_ACCESS,
                       SERVICE_WIN32_OWN_PROCESS, when, SERVICE_ERROR_NORMAL, line.c_str(), nullptr,
                       nullptr, nullptr, nullptr, nullptr),
      ::CloseServiceHandle);
  if (!made && ::GetLastError() != ERROR_SERVICE_EXISTS) {
    return os::system_failure("create the service", name);
  }
  DROVER_TRY(SystemService service, open(name));
  SC_HANDLE handle = service.handle_.get();
  SC_ACTION restart{SC_ACTION_RESTART, kRestartAfterMs};
  SERVICE_FAILURE_ACTIONSW on_failure{.cActions = 1, .lpsaActions = &restart};
  SERVICE_FAILURE_ACTIONS_FLAG on_any_failure{TRUE};
  if (::ChangeServiceConfigW(handle, SERVICE_NO_CHANGE, when, SERVICE_NO_CHANGE, line.c_str(),
                             nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) == 0) {
    return os::system_failure("change the service", name);
  }
  if (mode == StartMode::always) {
    // Failures are ignored, because Wine supports neither setting and runs the service all the
    // same.
    ::ChangeServiceConfig2W(handle, SERVICE_CONFIG_FAILURE_ACTIONS, &on_failure);
    ::ChangeServiceConfig2W(handle, SERVICE_CONFIG_FAILURE_ACTIONS_FLAG, &on_any_failure);
  }
  return service;
}

Result<> SystemService::start() const {
  return ::StartServiceW(handle_.get(), 0, nullptr) != 0
             ? Result<>{}
             : os::system_failure("start the service", name_);
}

bool SystemService::is_stopped() const {
  SERVICE_STATUS status{};
  return ::QueryServiceStatus(handle_.get(), &status) == 0 ||
         status.dwCurrentState == SERVICE_STOPPED;
}

Result<> SystemService::stop() const {
  SERVICE_STATUS status{};
  ::ControlService(handle_.get(), SERVICE_CONTROL_STOP, &status);
  for (const auto deadline = os::steady_now() + kLongestStop; !is_stopped();
       std::this_thread::sleep_for(50ms)) {
    if (os::steady_now() > deadline) {
      return fail(Fault::system, "the service {} will not stop", name_);
    }
  }
  return {};
}

Result<> SystemService::remove() const {
  DROVER_CHECK(stop());
  return ::DeleteService(handle_.get()) != 0 ? Result<>{}
                                             : os::system_failure("remove the service", name_);
}

Result<> SystemService::serve(const std::function<bool(const std::atomic<bool>&)>& body) {
  service_body = &body;
  std::wstring any_name;
  const std::array<SERVICE_TABLE_ENTRYW, 2> table{{{any_name.data(), service_main}}};
  return ::StartServiceCtrlDispatcherW(table.data()) != 0
             ? Result<>{}
             : os::system_failure("run as", "a service");
}

Result<os::Path> install_programs() {
  namespace fs = std::filesystem;
  const os::Path from = os::own_program().parent_path();
  os::Path to = os::Path(os::variable("ProgramFiles").value_or("C:/Program Files")) / "Drover";
  std::error_code error;
  if (fs::equivalent(from, to, error)) {
    return to;
  }
  fs::create_directories(to / "licences", error);
  for (const std::string& old : os::paths_matching(to / "*.old")) {
    os::remove_tree(old);  // This fails harmlessly if a job is still using the file.
  }
  for (const char* pattern : {"drover*.exe", "*.dll", "licences/*"}) {
    for (const os::Path file : os::paths_matching(from / pattern)) {
      const os::Path target = to / os::Path(pattern).parent_path() / file.filename();
      if (!os::remove_tree(target)) {
        // A program that is running cannot be replaced, but it can be renamed.
        os::rename(target, fmt::format("{}.{:x}.old", target.native(), random_bits()));
      }
      if (::CopyFileW(file.c_str(), target.c_str(), TRUE) == 0) {
        return os::system_failure("write", target.native());
      }
    }
  }
  return to;
}

}  // namespace drover
