#pragma once

#include <chrono>
#include <string>
#include <utility>

#include "agent/node/agent.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "os/host.hpp"

// The lines that an agent logs about jobs and about the server, on every system.
namespace drover {

void log_start(const AttemptId& attempt, const std::string& owner, const Resources& resources);
void log_result(const AttemptResult& result);

/// Logs each time that the server is reached or lost, and repeats a warning while it stays away.
class ServerLog {
 public:
  explicit ServerLog(std::string endpoint) : endpoint_(std::move(endpoint)) {}

  /// Returns when to call again, unless something happens first.
  os::SteadyTime advance(const Agent& agent);

 private:
  std::string endpoint_;
  bool was_connected_ = false;
  bool was_incompatible_ = false;
  os::SteadyTime away_since_ = os::steady_now();
  os::SteadyTime due_ = away_since_ + std::chrono::seconds(10);
};

}  // namespace drover
