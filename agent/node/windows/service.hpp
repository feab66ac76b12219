#pragma once

#include <atomic>
#include <functional>

#include "os/windows/win32.hpp"

namespace drover {

/// A Windows service. It runs under the system account.
class SystemService {
 public:
  enum class StartMode : uint8_t { always, once };

  static Result<SystemService> open(const std::string& name);
  /// Creates the service, or changes the existing one. With StartMode::always it starts with the
  /// machine, and again after a failure.
  static Result<SystemService> define(const std::string& name,
                                      const std::vector<std::string>& command, StartMode mode);

  [[nodiscard]] Result<> start() const;
  /// Returns once the service has stopped.
  [[nodiscard]] Result<> stop() const;
  [[nodiscard]] bool is_stopped() const;
  [[nodiscard]] Result<> remove() const;

  /// Makes this process the service. It runs `body`, which should return soon after `stop` is set.
  static Result<> serve(const std::function<bool(const std::atomic<bool>& stop)>& body);

 private:
  using Handle = std::unique_ptr<SC_HANDLE__, decltype(&::CloseServiceHandle)>;

  SystemService(std::string name, Handle handle)
      : name_(std::move(name)), handle_(std::move(handle)) {}
  static Result<Handle> open_manager();

  std::string name_;
  Handle handle_;
};

/// Copies this program's folder to one that only administrators can change, and returns that
/// folder. Jobs may still be running from the files that it replaces.
Result<os::Path> install_programs();

}  // namespace drover
