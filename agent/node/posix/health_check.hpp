#pragma once

#include <optional>
#include <string>

#include "config/host_settings.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover {

/// Runs the site's health check at intervals, and its program for a reboot, without ever waiting
/// for either.
class HealthCheck {
 public:
  /// Both must outlive the check.
  HealthCheck(const HostSettings& host, const NodeRules& rules);
  HealthCheck(const HealthCheck&) = delete;
  HealthCheck& operator=(const HealthCheck&) = delete;
  ~HealthCheck();

  /// Why the node should take no work. A node that has a check takes none until the check has
  /// passed.
  [[nodiscard]] const std::optional<std::string>& health_problem() const {
    return reboot_failure_ ? reboot_failure_ : health_problem_;
  }
  /// Runs the program that reboots the node. If that fails, so does the node's health.
  void reboot();
  void on_child_ended(pid_t child, int status);
  /// Starts the script if it is due, or kills it if it has taken too long. Returns when to call
  /// again.
  os::SteadyTime advance();

 private:
  Result<> start();

  [[nodiscard]] Duration interval() const {
    return rules_->health_interval.value_or(std::chrono::minutes(5));
  }
  Result<pid_t> spawn(const std::string& script, os::Fd& output) const;

  const HostSettings* host_;
  const NodeRules* rules_;
  std::optional<pid_t> rebooter_;
  os::Fd reboot_output_;
  std::optional<std::string> reboot_failure_;
  os::SteadyTime last_ended_{};
  std::optional<std::string> health_problem_;
  std::optional<pid_t> child_;
  bool has_timed_out_ = false;
  os::Fd output_;
  os::SteadyTime due_ = os::SteadyTime::max();
};

}  // namespace drover
