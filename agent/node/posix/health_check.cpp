#include "agent/node/posix/health_check.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "agent/slot/posix/site_script.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover {

HealthCheck::HealthCheck(const HostSettings& host, const NodeRules& rules)
    : host_(&host), rules_(&rules) {
  if (host.health_check) {
    health_problem_ = "its health check has yet to pass";
    due_ = os::steady_now();
  }
}

HealthCheck::~HealthCheck() {
  if (child_) {
    ::kill(-*child_, SIGKILL);
  }
}

os::SteadyTime HealthCheck::advance() {
  const os::SteadyTime now = os::steady_now();
  if (!child_ && last_ended_ != os::SteadyTime{}) {
    due_ = last_ended_ + interval();  // The server may have sent another interval.
  }
  if (now < due_) {
    return due_;
  }
  if (child_) {
    // No other check starts until this one has exited, which on a hung disk may be never.
    ::kill(-*child_, SIGKILL);
    has_timed_out_ = true;
    health_problem_ =
        "its health check took more than " + format_duration(host_->rules.script_time);
    return due_ = os::SteadyTime::max();
  }
  if (const Result<> started = start(); !started) {
    health_problem_ = "its health check cannot run: " + started.error().message;
    last_ended_ = now;
    return due_ = now + interval();
  }
  return due_ = now + host_->rules.script_time;
}

Result<pid_t> HealthCheck::spawn(const std::string& script, os::Fd& output) const {
  DROVER_CHECK(check_is_trusted(script));
  DROVER_TRY(output, os::memory_file());
  return os::spawn({.arguments = {script},
                    .descriptors = {-1, output.get(), output.get()},
                    .environment = {{std::string(kScriptPath), "DROVER_NODE=" + host_->name}}});
}

Result<> HealthCheck::start() {
  DROVER_TRY(child_, spawn(host_->health_check.value(), output_));
  return {};
}

void HealthCheck::reboot() {
  if (rebooter_) {
    return;
  }
  const Result<pid_t> child = host_->reboot ? spawn(*host_->reboot, reboot_output_)
                                            : fail(Fault::invalid, "its host.toml names none");
  reboot_failure_.reset();
  if (child) {
    rebooter_ = *child;
  } else {
    reboot_failure_ = "its program for a reboot cannot run: " + child.error().message;
  }
}

void HealthCheck::on_child_ended(pid_t child, int status) {
  if (child == rebooter_ && status != 0) {
    rebooter_.reset();
    reboot_failure_ = fmt::format("its program for a reboot failed, with code {}: {}", status,
                                  last_line_of(reboot_output_));
  }
  if (child != child_) {
    return;
  }
  child_.reset();
  last_ended_ = os::steady_now();
  if (std::exchange(has_timed_out_, false)) {
    return;
  }
  // A check that was written for Torque exits with 0 when it fails, and starts its output with
  // ERROR.
  std::array<char, 512> start{};
  std::ignore = ::pread(output_.get(), start.data(), start.size() - 1, 0);
  const std::string_view first_line = cut(start.data(), '\n').first;
  if (first_line.starts_with("ERROR")) {
    health_problem_ = "its health check failed: " + printable(first_line);
  } else if (status != 0) {
    const std::string said = last_line_of(output_);
    health_problem_ = "its health check failed" + (said.empty() ? "" : ": " + said);
  } else {
    health_problem_.reset();
  }
}

}  // namespace drover
