#include "agent/node/posix/supervisors.hpp"

#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>

#include "agent/node/agent_log.hpp"
#include "agent/slot/posix/cgroup.hpp"
#include "agent/slot/posix/process_table.hpp"
#include "agent/slot/posix/site_script.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"

namespace drover {

Supervisors::Supervisors(Spool spool, NodeContext context, DevicePool devices,
                         std::optional<os::Path> cgroups)
    : spool_(std::move(spool)),
      context_(std::move(context)),
      devices_(std::move(devices)),
      cgroups_(std::move(cgroups)),
      program_(os::sibling_program("drover-supervisor")),
      poller_(::epoll_create1(EPOLL_CLOEXEC)) {}

Result<std::vector<HostedAttempt>> Supervisors::adopt() {
  std::vector<HostedAttempt> attempts;
  for (SlotNumber number = 0; spool_.has_slot(number); ++number) {
    Slot& slot = slots_.emplace_back();
    DROVER_TRY(slot.record, spool_.open_record(number));
    const auto record = read_record(slot.record.get());
    if (!record) {
      idle_.insert(number);
      continue;
    }
    attempts.push_back({record->attempt, record->owner, record->resources});
    slot_by_attempt_[record->attempt] = number;
    slot.running = record->attempt;
    slot.is_adopted = true;
    if (!record->result) {
      slot.devices = record->devices;
      slot.cores = record->resources.cores;
      slot.has_lent_cpus = record->is_suspended;
      if (slot.has_lent_cpus) {
        slot.devices.cpus.clear();
      }
      devices_.hold(slot.devices);
    }
    if (record->result || !connect(number)) {
      on_supervisor_gone(number, false);
    }
  }
  return attempts;
}

void Supervisors::remember(const Welcome& welcome) {
  context_.server = welcome.server;
  context_.node_settings = welcome.node_settings;
  if (const Result<> saved = spool_.remember(welcome.cluster, welcome.epoch); !saved) {
    spdlog::warn("{}", saved.error().message);
  }
}

void Supervisors::launch(LaunchOrder order) {
  const AttemptId attempt = order.attempt;
  if (const Result<> assigned = assign(std::move(order)); !assigned) {
    news_.emplace_back(
        AttemptResult{attempt, {.reason = Reason::node_fault, .detail = assigned.error().message}});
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
  order.command.nice = context_.is_desktop ? kDesktopNice : order.command.nice;
  const std::string mark = fmt::format("{:016x}", random_bits());
  const std::string name = fmt::format("{}-{}", file_name_of(order.attempt), mark);
  SlotRecord record{
      .attempt = order.attempt,
      .incarnation = spool_.identity().incarnation,
      .mark = mark,
      .owner = order.owner,
      .scratch = os::Path(context_.rules.scratch) / ("drover-" + name),
      .cgroup = cgroups_ ? std::optional<std::string>(*cgroups_ / name) : std::nullopt,
      .must_rescue_scratch =
          !order.is_rerunnable && order.node_role.position == 0 && !order.command.stage_out.empty(),
      .resources = order.node_role.own().resources};
  // No user can foresee it, since none knows the cluster's id.
  const ClusterId cluster = spool_.identity().cluster.value_or(ClusterId{});
  const Digest common =
      digest_of(fmt::format("{} {} {}", cluster.high, cluster.low, file_name_of(order.attempt)));
  const os::Path common_scratch =
      os::Path(context_.rules.scratch) /
      fmt::format("drover-{}-{:016x}", file_name_of(order.attempt), common.high);
  DROVER_TRY(record.devices, devices_.choose(order.node_role.own().resources));
  DROVER_CHECK(write_record(slot.record.get(), record));
  devices_.hold(slot.devices = record.devices);
  idle_.erase(number);
  slot_by_attempt_[record.attempt] = number;
  slot.running = record.attempt;
  slot.cores = record.resources.cores;
  if (!slot.supervisor.value().send(
          ToSupervisor(Assignment{record, std::move(order), context_, lease_, common_scratch}))) {
    on_supervisor_gone(number, true);
  }
  log_start(record.attempt, record.owner, record.resources);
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

void Supervisors::tell(const AttemptId& attempt, const ToSupervisor& message) {
  if (const auto found = slot_by_attempt_.find(attempt); found != slot_by_attempt_.end()) {
    if (auto& supervisor = slots_[found->second].supervisor) {
      supervisor->send(message);  // If it has gone, collect() finds that out.
    }
  }
}

void Supervisors::stop(const StopOrder& order) { tell(order.attempt, order); }

void Supervisors::signal(const SignalOrder& order) { tell(order.attempt, order); }

void Supervisors::preempt(const PreemptOrder& order) {
  const auto found = slot_by_attempt_.find(order.attempt);
  if (found == slot_by_attempt_.end() || !slots_[found->second].running) {
    return;
  }
  Slot& slot = slots_[found->second];
  const bool is_suspended = order.preemption.is_suspended;
  if (const bool was_suspended = std::exchange(slot.has_lent_cpus, is_suspended);
      is_suspended && !was_suspended) {
    devices_.give_back({std::exchange(slot.devices.cpus, {})});
  } else if (!is_suspended && was_suspended) {
    // If too few are free, as where a cancelled job has yet to go, it stays on its old ones.
    slot.devices.cpus = devices_.choose({slot.cores}).value_or(Devices{}).cpus;
    devices_.hold({slot.devices.cpus});
  }
  if (slot.supervisor) {
    slot.supervisor->send(ToSupervisor(PreemptionUpdate{order, slot.devices.cpus}));
  }
}

void Supervisors::renew(std::optional<Uptime> lease_end) {
  if (std::exchange(lease_.end, lease_end) != lease_end) {
    tell_all(lease_);
  }
}

void Supervisors::announce_owner(const OwnerUpdate& news) { tell_all(news); }

void Supervisors::tell_all(const ToSupervisor& message) {
  for (Slot& slot : slots_) {
    // One that has stopped reading must not hold up the others.
    if (slot.running && slot.supervisor && slot.supervisor->has_room()) {
      slot.supervisor->send(message);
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

std::vector<FromSupervisor> Supervisors::collect() {
  std::array<epoll_event, 64> events{};
  const int ready = ::epoll_wait(poller_.get(), events.data(), events.size(), 0);
  for (int i = 0; i < ready; ++i) {
    on_readable(events.at(static_cast<size_t>(i)).data.u64);
  }
  return std::exchange(news_, {});
}

void Supervisors::on_readable(SlotNumber number) {
  std::optional<Channel>& supervisor = slots_[number].supervisor;
  if (!supervisor.value().read()) {
    on_supervisor_gone(number, true);
  }
  while (auto message = supervisor ? supervisor->next<FromSupervisor>() : std::nullopt) {
    if (auto* result = std::get_if<AttemptResult>(&*message)) {
      finish(number, std::move(*result));
    } else {
      news_.push_back(std::move(*message));
    }
  }
}

void Supervisors::finish(SlotNumber number, AttemptResult result) {
  Slot& slot = slots_[number];
  slot.running.reset();
  slot.has_lent_cpus = false;
  devices_.give_back(std::exchange(slot.devices, {}));
  if (std::exchange(slot.is_adopted, false)) {
    slot.supervisor.reset();
  }
  news_.emplace_back(std::move(result));
}

void Supervisors::on_supervisor_gone(SlotNumber number, bool just_now) {
  Slot& slot = slots_[number];
  slot.supervisor.reset();
  if (!slot.running) {
    return;
  }
  const SlotRecord record = read_record(slot.record.get()).value_or(SlotRecord{});
  if (record.result) {
    finish(number, *record.result);
    return;
  }
  Outcome outcome{.reason = Reason::lost};
  if (record.incarnation != spool_.identity().incarnation) {
    outcome.detail = fmt::format("node {} restarted while the job was on it", context_.node);
  } else {
    // The session's number may since have passed to others, unless the death was seen just now.
    kill_marked_processes(fmt::format("{}={}", kMarkVariable, record.mark),
                          just_now ? record.session : std::nullopt);
    outcome.reason = record.may_have_started ? Reason::lost : Reason::node_fault;
    outcome.detail = fmt::format("its supervisor on {} died", context_.node);
  }
  if (record.cgroup) {
    Cgroup::clear(*record.cgroup);
  }
  AttemptResult result{*slot.running, outcome};
  result.keeps_files = clean_up_scratch(record);
  if (result.keeps_files) {
    result.outcome.undelivered = "the job was lost before that";
  }
  finish(number, std::move(result));
}

bool Supervisors::clean_up_scratch(const SlotRecord& record) const {
  const os::Path kept = os::Path(context_.kept) / record.owner / file_name_of(record.attempt);
  const bool rescues = record.must_rescue_scratch && record.may_have_started &&
                       ::access(record.scratch.c_str(), F_OK) == 0;
  std::vector<std::string> command =
      rescues ? rescue_command(record.scratch, kept) : removal_command(record.scratch);
  command.insert(command.begin(), {program_, std::string(kAsUserVerb), record.owner});
  (void)os::spawn({.arguments = command,
                   .descriptors = {-1, -1, -1},
                   .environment = std::vector<std::string>{}});
  return rescues || ::access(kept.c_str(), F_OK) == 0;
}

}  // namespace drover
