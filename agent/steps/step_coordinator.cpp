#include "agent/steps/step_coordinator.hpp"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

namespace drover::steps {
namespace {

void bring_forward(std::optional<Duration>& deadline, std::optional<Duration> other) {
  deadline = deadline && (!other || deadline < other) ? deadline : other;
}

}  // namespace

StepCoordinator::StepCoordinator(JobDescription job, uint32_t first_number, Outbox& out)
    : job_(std::move(job)), out_(&out), allocator_(job_.nodes), next_number_(first_number) {}

template <class Act>
void StepCoordinator::with_step(uint32_t number, Moment now, Act act) {
  const auto found = steps_.find(number);
  if (found == steps_.end()) {
    return;
  }
  Step& step = found->second;
  act(step);
  bring_forward(next_deadline_, step.deadline());
  if (step.is_over()) {
    step.finish(now.time);
    allocator_.give_back(step.shape(), step.grant().nodes);
    roles_.erase(step.client());
    std::ranges::for_each(step.runners(), [this](PeerId runner) { roles_.erase(runner); });
    steps_.erase(found);
    start_waiters(now);
  }
}

template <class Act>
void StepCoordinator::with_each_step(Moment now, Act act) {
  std::vector<uint32_t> numbers;
  numbers.reserve(steps_.size());
  for (const auto& [number, step] : steps_) {
    numbers.push_back(number);
  }
  for (const uint32_t number : numbers) {
    with_step(number, now, act);
  }
}

void StepCoordinator::on_message(PeerId peer, Message message, Moment now) {
  const auto found = roles_.find(peer);
  if (found == roles_.end()) {
    answer(peer, std::move(message), now);
    return;
  }
  const Role role = found->second;
  const bool is_launch = std::holds_alternative<StepLaunch>(message);
  with_step(role.step, now, [&](Step& step) {
    role.node ? step.on_runner(*role.node, std::move(message), now.run_time)
              : step.on_client(std::move(message), now.run_time);
    uint32_t node = 0;
    for (const PeerId runner : is_launch ? step.runners() : std::vector<PeerId>{}) {
      roles_[runner] = {role.step, node++};
    }
  });
}

void StepCoordinator::answer(PeerId peer, Message message, Moment now) {
  if (const auto* question = std::get_if<DescribeJob>(&message)) {
    out_->send(peer, question->with_environment
                         ? job_
                         : JobDescription{job_.attempt, job_.nodes, job_.grace});
  } else if (std::holds_alternative<ListRunning>(message)) {
    RunningSteps running;
    for (const auto& [number, step] : steps_) {
      running.steps.push_back(step.record_so_far());
    }
    out_->send(peer, running);
  } else if (auto* request = std::get_if<StepRequest>(&message)) {
    if (const Result<> admitted = admit(peer, std::move(*request), now); !admitted) {
      out_->send(peer, admitted.error());
    }
  }
}

Result<> StepCoordinator::admit(PeerId client, StepRequest request, Moment now) {
  DROVER_CHECK(validate(StepRecord{.name = request.name, .time_limit = request.time_limit}));
  DROVER_CHECK(allocator_.check(request.shape));
  if (try_to_start(client, request, now)) {
    return {};
  }
  const auto until =
      request.longest_wait ? std::optional(now.run_time + *request.longest_wait) : std::nullopt;
  bring_forward(next_deadline_, until);
  waiting_.push_back({client, std::move(request), until});
  out_->send(client, StepWaits{});
  return {};
}

bool StepCoordinator::try_to_start(PeerId client, StepRequest& request, Moment now) {
  if (const Result<> valid = validate(StepRecord{.number = next_number_}); !valid) {
    out_->send(client, Error{Fault::queue_full, valid.error().message});
    return true;
  }
  auto nodes = allocator_.take(request.shape);
  if (!nodes) {
    return false;
  }
  const uint32_t number = next_number_++;
  const auto [step, is_new] = steps_.try_emplace(
      number, job_, std::move(request), StepGrant{number, std::move(*nodes)}, client, now, *out_);
  bring_forward(next_deadline_, step->second.deadline());
  roles_[client] = {number};
  return true;
}

void StepCoordinator::start_waiters(Moment now) {
  for (auto next = waiting_.begin(); next != waiting_.end() && allocator_.has_free_core();) {
    next = try_to_start(next->client, next->request, now) ? waiting_.erase(next) : std::next(next);
  }
}

void StepCoordinator::on_left(PeerId peer, Moment now) {
  const auto found = roles_.find(peer);
  if (found == roles_.end()) {
    waiting_.remove_if([&](const Waiter& waiter) { return waiter.client == peer; });
    return;
  }
  const Role role = found->second;
  with_step(role.step, now, [&](Step& step) {
    role.node ? step.on_runner_left(*role.node, now.run_time) : step.on_client_left(now.run_time);
  });
}

void StepCoordinator::signal(std::optional<uint32_t> step, int32_t number, Moment now) {
  const auto send = [&](Step& one) { one.signal(number, now.run_time); };
  step ? with_step(*step, now, send) : with_each_step(now, send);
}

void StepCoordinator::on_job_ending(Moment now) {
  for (const Waiter& waiter : std::exchange(waiting_, {})) {
    out_->send(waiter.client, Error{Fault::wrong_state, "the job is ending"});
  }
  with_each_step(now, [](Step& step) { step.on_job_ending(); });
}

std::optional<Duration> StepCoordinator::on_time(Moment now) {
  if (!next_deadline_ || *next_deadline_ > now.run_time) {
    return next_deadline_;
  }
  next_deadline_.reset();
  waiting_.remove_if([&](const Waiter& waiter) {
    const bool has_given_up = waiter.until && *waiter.until <= now.run_time;
    has_given_up ? out_->send(waiter.client, Error{Fault::busy, "other steps have its resources"})
                 : bring_forward(next_deadline_, waiter.until);
    return has_given_up;
  });
  with_each_step(now, [&](Step& step) { step.on_time(now.run_time); });
  return next_deadline_;
}

}  // namespace drover::steps
