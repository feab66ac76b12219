#include "core/lifecycle.hpp"

namespace drover::lifecycle {
namespace {

bool runs_again(JobStatus& job, Reason reason, const JobSpec& spec) {
  if (reason == Reason::node_fault) {
    return true;
  }
  if (reason == Reason::lost) {
    return spec.rerunnable && ++job.losses < kMostLosses;
  }
  return ++job.failures <= spec.retries;
}

}  // namespace

void start(JobStatus& job, const Allocation& allocation, Time now) {
  job.state = State::running;
  ++job.attempts;
  job.allocation = allocation;
  job.started = now;
  job.outcome = {};
}

void finish(JobStatus& job, const AttemptResult& result, const JobSpec& spec, Time now) {
  Outcome outcome = result.outcome;
  if (job.state == State::exiting) {
    job.state = State::cancelled;
    outcome.reason = job.outcome.reason;
    outcome.detail = job.outcome.detail;
  } else if (outcome.reason == Reason::exited && outcome.exit_code == 0) {
    job.state = State::succeeded;
  } else {
    job.state = runs_again(job, outcome.reason, spec) ? State::queued : State::failed;
  }
  job.outcome = std::move(outcome);
  if (has_ended(job.state)) {
    // The node's times are the true ones when the server was away.
    job.started = result.started ? result.started : job.started;
    job.ended = result.ended.value_or(now);
  } else {
    job.started.reset();
  }
}

void cancel(JobStatus& job, const Outcome& why, std::optional<Duration> grace, Time now) {
  job.outcome = why;
  if (is_on_node(job.state)) {
    job.state = State::exiting;
    job.stop_grace = grace;
  } else {
    job.state = State::cancelled;
    job.ended = now;
  }
}

}  // namespace drover::lifecycle
