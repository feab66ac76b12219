#pragma once

#include <optional>
#include <string>

#include "config/host_settings.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover {

/// Runs the site's health check at intervals, without ever waiting for it.
class HealthCheck {
 public:
  explicit HealthCheck(const HostSettings& host);
  HealthCheck(const HealthCheck&) = delete;
  HealthCheck& operator=(const HealthCheck&) = delete;
  ~HealthCheck();

  /// Why the node should take no work. A node that has a check takes none until the check has
  /// passed.
  [[nodiscard]] const std::optional<std::string>& health_problem() const { return health_problem_; }
  void on_child_ended(pid_t child, int status);
  /// Starts the script if it is due, or kills it if it has taken too long. Returns when to call
  /// again.
  os::SteadyTime advance();

 private:
  Result<> start();

  const HostSettings* host_;
  std::optional<std::string> health_problem_;
  std::optional<pid_t> child_;
  bool has_timed_out_ = false;
  os::Fd output_;
  os::SteadyTime due_ = os::SteadyTime::max();
};

}  // namespace drover
