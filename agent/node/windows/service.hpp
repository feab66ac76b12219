#pragma once

#include <atomic>
#include <functional>

#include "os/windows/win32.hpp"

namespace drover {

/// One entry of the system's list of services. They run as the system.
class SystemService {
 public:
  enum class StartMode : uint8_t { always, once };

  static Result<SystemService> open(const std::string& name);
  /// Makes it, or changes the one that is there. One that lives always starts with the machine, and
  /// again after a failure.
  static Result<SystemService> define(const std::string& name,
                                      const std::vector<std::string>& command, StartMode mode);

  [[nodiscard]] Result<> start() const;
  /// Returns once it has stopped.
  [[nodiscard]] Result<> stop() const;
  [[nodiscard]] bool is_stopped() const;
  [[nodiscard]] Result<> remove() const;

  /// What a service's process does: it runs `body`, which should return soon after its flag is set.
  static Result<> serve(const std::function<bool(const std::atomic<bool>& stop)>& body);

 private:
  using Handle = std::unique_ptr<SC_HANDLE__, decltype(&::CloseServiceHandle)>;

  SystemService(std::string name, Handle handle)
      : name_(std::move(name)), handle_(std::move(handle)) {}
  static Result<Handle> open_manager();

  std::string name_;
  Handle handle_;
};

/// Copies this program's folder to one that only administrators can change, and returns that. Jobs
/// may be running from the files that it replaces.
Result<os::Path> install_programs();

}  // namespace drover
