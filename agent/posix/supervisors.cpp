#include "agent/posix/supervisors.hpp"

#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>

#include "agent/posix/process_table.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"

namespace drover {

Supervisors::Supervisors(Spool spool, std::string node)
    : spool_(std::move(spool)),
      node_(std::move(node)),
      account_(os::own_account()),
      program_(os::sibling_program("drover-supervisor")),
      open_files_(os::raise_open_file_limit()),
      poller_(::epoll_create1(EPOLL_CLOEXEC)) {}

Result<std::vector<AttemptId>> Supervisors::adopt() {
  std::vector<AttemptId> attempts;
  for (SlotNumber number = 0; spool_.has_slot(number); ++number) {
    Slot& slot = slots_.emplace_back();
    DROVER_TRY(slot.record, spool_.open_record(number));
    const auto record = read_record(slot.record.get());
    if (!record) {
      idle_.insert(number);
      continue;
    }
    attempts.push_back(record->attempt);
    slot_by_attempt_[record->attempt] = number;
    slot.running = record->attempt;
    if (record->result || !connect(number)) {
      on_supervisor_gone(number, false);
    }
  }
  return attempts;
}

void Supervisors::remember(const Welcome& welcome) {
  server_ = welcome.server;
  if (const Result<> saved = spool_.remember(welcome.cluster, welcome.epoch); !saved) {
    spdlog::warn("{}", saved.error().message);
  }
}

void Supervisors::launch(LaunchOrder order) {
  const AttemptId attempt = order.attempt;
  if (order.owner != account_.name) {
    const std::string detail = fmt::format("this node runs only the jobs of {}", account_.name);
    results_.push_back({attempt, {.reason = Reason::bad_command, .detail = detail}});
  } else if (const Result<> assigned = assign(std::move(order)); !assigned) {
    spdlog::error("cannot start job {}: {}", to_string(attempt.job), assigned.error().message);
    results_.push_back(
        {attempt, {.reason = Reason::node_fault, .detail = assigned.error().message}});
  }
}

Result<> Supervisors::assign(LaunchOrder order) {
  if (idle_.empty()) {
    DROVER_TRY(os::Fd record, spool_.open_record(slots_.size()));
    idle_.insert(slots_.size());
    slots_.push_back({.record = std::move(record)});
  }
  const SlotNumber number = *idle_.begin();
  Slot& slot = slots_[number];
  if (!slot.supervisor) {
    DROVER_CHECK(start_supervisor(number));
  }
  const SlotRecord record{.attempt = order.attempt,
                          .incarnation = spool_.identity().incarnation,
                          .mark = fmt::format("{:016x}", random_bits())};
  DROVER_CHECK(write_record(slot.record.get(), record));
  idle_.erase(number);
  slot_by_attempt_[record.attempt] = number;
  slot.running = record.attempt;
  if (!slot.supervisor.value().send(ToSupervisor(Assignment{
          record, std::move(order), server_, node_, account_.home, account_.shell, open_files_}))) {
    on_supervisor_gone(number, true);
  }
  return {};
}

Result<> Supervisors::start_supervisor(SlotNumber number) {
  Slot& slot = slots_[number];
  DROVER_TRY(const os::Fd listener, spool_.listen(number));
  // Connected first, so that the supervisor has an agent to lose, and never waits for one for ever.
  if (!connect(number)) {
    return os::failure("connect to", spool_.slot_path(number).native());
  }
  static_assert(kListenerDescriptor == 3 && kRecordDescriptor == 4);
  const auto spawned =
      os::spawn({.arguments = {program_, spool_.slot_path(number)},
                 .descriptors = {-1, -1, STDERR_FILENO, listener.get(), slot.record.get()}});
  if (!spawned) {
    slot.supervisor.reset();
    return tl::unexpected(spawned.error());
  }
  return {};
}

bool Supervisors::connect(SlotNumber number) {
  auto& supervisor = slots_[number].supervisor;
  supervisor = spool_.connect(number);
  epoll_event event{.events = EPOLLIN, .data = {.u64 = number}};
  return supervisor &&
         ::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, supervisor->descriptor(), &event) == 0;
}

void Supervisors::stop(const StopOrder& order) {
  if (const auto found = slot_by_attempt_.find(order.attempt); found != slot_by_attempt_.end()) {
    if (auto& supervisor = slots_[found->second].supervisor) {
      supervisor->send(ToSupervisor(order));  // If it has gone, collect() finds that out.
    }
  }
}

void Supervisors::forget(const AttemptId& attempt) {
  if (const auto forgotten = slot_by_attempt_.extract(attempt)) {
    // If this fails the result is merely sent once more after a restart.
    (void)write_record(slots_[forgotten.mapped()].record.get(), std::nullopt);
    idle_.insert(forgotten.mapped());
  }
}

std::vector<AttemptResult> Supervisors::collect() {
  std::array<epoll_event, 64> events{};
  const int ready = ::epoll_wait(poller_.get(), events.data(), events.size(), 0);
  for (int i = 0; i < ready; ++i) {
    on_readable(events.at(static_cast<size_t>(i)).data.u64);
  }
  return std::exchange(results_, {});
}

void Supervisors::on_readable(SlotNumber number) {
  Slot& slot = slots_[number];
  Channel& supervisor = slot.supervisor.value();
  if (!supervisor.read()) {
    on_supervisor_gone(number, true);
  } else if (auto result = supervisor.next<AttemptResult>()) {
    slot.running.reset();
    results_.push_back(std::move(*result));
  }
}

void Supervisors::on_supervisor_gone(SlotNumber number, bool just_now) {
  Slot& slot = slots_[number];
  slot.supervisor.reset();
  const auto attempt = std::exchange(slot.running, std::nullopt);
  if (!attempt) {
    return;
  }
  const SlotRecord record = read_record(slot.record.get()).value_or(SlotRecord{});
  Outcome outcome{.reason = Reason::lost};
  if (record.result) {
    results_.push_back(*record.result);
    return;
  }
  if (record.incarnation != spool_.identity().incarnation) {
    outcome.detail = fmt::format("node {} restarted while the job was on it", node_);
  } else if (record.may_have_started) {
    // The session's number may since have passed to others, unless the death was seen just now.
    kill_strays(fmt::format("{}={}", kMarkVariable, record.mark),
                just_now ? record.session : std::nullopt);
    outcome.detail = fmt::format("its supervisor on {} died", node_);
  } else {
    outcome = {.reason = Reason::node_fault,
               .detail = "a supervisor ended before starting its job"};
  }
  spdlog::warn("job {}: {}", to_string(attempt->job), outcome.detail);
  results_.push_back({*attempt, outcome});
}

}  // namespace drover
