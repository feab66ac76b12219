#include "agent/node/agent_log.hpp"

#include <spdlog/spdlog.h>

#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover {
namespace {

constexpr Duration kBetweenReminders = std::chrono::minutes(10);

}  // namespace

void log_start(const AttemptId& attempt, const std::string& owner, const Resources& resources) {
  spdlog::info("job {} attempt {} starts for {}, with {}", to_string(attempt.job), attempt.number,
               printable(owner), to_string(resources));
}

void log_result(const AttemptResult& result) {
  const auto& [job, number] = result.attempt;
  const Outcome& outcome = result.outcome;
  const bool concerns_node = outcome.reason == Reason::node_fault ||
                             outcome.reason == Reason::no_account || outcome.reason == Reason::lost;
  // Only the server knows who cancelled a job, or why.
  spdlog::log(concerns_node ? spdlog::level::warn : spdlog::level::info, "job {} attempt {} {}",
              to_string(job), number,
              outcome.reason == Reason::cancelled ? "was stopped at the server's order"
                                                  : printable(describe(outcome)));
  for (const auto& problem : {outcome.undelivered, result.node_problem}) {
    if (problem) {
      spdlog::warn("job {} attempt {}: {}", to_string(job), number, printable(*problem));
    }
  }
}

os::SteadyTime ServerLog::advance(const Agent& agent) {
  if (const auto& incompatibility = agent.incompatibility();
      !std::exchange(was_incompatible_, incompatibility.has_value()) && incompatibility) {
    spdlog::warn("this node takes no jobs: {}", *incompatibility);
  }
  const bool is_connected = agent.is_welcome();
  if (std::exchange(was_connected_, is_connected) != is_connected) {
    if (is_connected) {
      spdlog::info("connected to the server at {}", endpoint_);
    } else {
      spdlog::warn("lost the server at {}; jobs go on while their lease lasts", endpoint_);
      away_since_ = os::steady_now();
    }
    due_ = is_connected ? os::SteadyTime::max() : away_since_ + kBetweenReminders;
  } else if (!is_connected && os::steady_now() >= due_) {
    spdlog::warn("the server at {} has been out of reach for {}", endpoint_,
                 format_duration(os::steady_now() - away_since_));
    due_ = os::steady_now() + kBetweenReminders;
  }
  return due_;
}

}  // namespace drover
