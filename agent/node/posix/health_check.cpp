#include "agent/node/posix/health_check.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "agent/slot/posix/site_script.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover {

HealthCheck::HealthCheck(const HostSettings& host) : host_(&host) {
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
    return due_ = now + host_->health_interval;
  }
  return due_ = now + host_->rules.script_time;
}

Result<> HealthCheck::start() {
  const std::string& script = host_->health_check.value();
  DROVER_CHECK(check_is_trusted(script));
  DROVER_TRY(output_, os::memory_file());
  DROVER_TRY(
      child_,
      os::spawn({.arguments = {script},
                 .descriptors = {-1, output_.get(), output_.get()},
                 .environment = {{std::string(kScriptPath), "DROVER_NODE=" + host_->name}}}));
  return {};
}

void HealthCheck::on_child_ended(pid_t child, int status) {
  if (child != child_) {
    return;
  }
  child_.reset();
  due_ = os::steady_now() + host_->health_interval;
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
