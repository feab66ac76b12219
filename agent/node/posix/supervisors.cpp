#include "agent/node/posix/supervisors.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "agent/slot/posix/cgroup.hpp"
#include "agent/slot/posix/process_table.hpp"
#include "agent/slot/posix/site_script.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"

namespace drover {

Supervisors::Supervisors(Spool spool, NodeIdentity identity, NodeContext context,
                         DevicePool devices, std::optional<os::Path> cgroups)
    : SlotExecutor(spool.path(), std::move(identity), std::move(context), std::move(devices)),
      spool_(std::move(spool)),
      cgroups_(std::move(cgroups)),
      program_(os::sibling_program("drover-supervisor")),
      poller_(::epoll_create1(EPOLL_CLOEXEC)) {}

Result<std::vector<HostedAttempt>> Supervisors::adopt() {
  std::vector<HostedAttempt> attempts;
  for (SlotNumber number = 0; spool_.has_slot(number); ++number) {
    OpenSlot& slot = open_slots_.emplace_back();
    DROVER_TRY(slot.record, spool_.open_record(number));
    if (const auto record = read_record(slot.record.get())) {
      attempts.push_back(occupy(number, *record));
      slot.is_adopted = true;
      if (record->result || !connect(number)) {
        on_supervisor_gone(number, false);
      }
    }
  }
  return attempts;
}

Result<> Supervisors::start(SlotNumber number, Assignment assignment) {
  if (number == open_slots_.size()) {
    DROVER_TRY(os::Fd record, spool_.open_record(number));
    open_slots_.push_back({.record = std::move(record)});
  }
  OpenSlot& slot = open_slots_.at(number);
  if (!slot.supervisor) {
    DROVER_CHECK(start_supervisor(number));
  }
  choose_folders(assignment);
  DROVER_CHECK(write_record(slot.record.get(), assignment.record));
  if (!slot.supervisor.value().send(ToSupervisor(std::move(assignment)))) {
    on_supervisor_gone(number, true);
  }
  return {};
}

void Supervisors::choose_folders(Assignment& assignment) const {
  SlotRecord& record = assignment.record;
  const LaunchOrder& order = assignment.order;
  const os::Path tmpdir(context().rules.scratch);
  const std::string attempt = file_name_of(order.attempt);
  const std::string name = fmt::format("{}-{}", attempt, record.mark);
  record.scratch = tmpdir / ("drover-" + name);
  record.cgroup = cgroups_ ? std::optional<std::string>(*cgroups_ / name) : std::nullopt;
  record.must_rescue_scratch =
      !order.is_rerunnable && order.node_role.position == 0 && !order.command.stage_out.empty();
  // Every node of the job arrives at this name. No user can predict it and take it first, because
  // users do not know the cluster's id.
  const ClusterId cluster = identity().cluster.value_or(ClusterId{});
  const Digest common = digest_of(fmt::format("{} {} {}", cluster.high, cluster.low, attempt));
  assignment.common_scratch = tmpdir / fmt::format("drover-{}-{:016x}", attempt, common.high);
}

Result<> Supervisors::start_supervisor(SlotNumber number) {
  OpenSlot& slot = open_slots_[number];
  DROVER_TRY(const os::Fd listener, spool_.listen(number));
  // The agent connects before it starts the supervisor. If the agent then dies, the supervisor sees
  // the connection close, and does not wait for ever for its first one.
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
  auto& supervisor = open_slots_[number].supervisor;
  supervisor = spool_.connect(number);
  epoll_event event{.events = EPOLLIN, .data = {.u64 = number}};
  return supervisor &&
         ::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, supervisor->descriptor(), &event) == 0;
}

void Supervisors::send(SlotNumber number, const ToSupervisor& message) {
  if (auto& supervisor = open_slots_[number].supervisor) {
    supervisor->send(message);  // If the supervisor has died, poll() finds that out.
  }
}

bool Supervisors::can_send(SlotNumber number) const {
  const auto& supervisor = open_slots_[number].supervisor;
  return supervisor && supervisor->has_room();
}

void Supervisors::erase(SlotNumber number) {
  (void)write_record(open_slots_[number].record.get(), std::nullopt);
}

void Supervisors::poll() {
  std::array<epoll_event, 64> events{};
  const int ready = ::epoll_wait(poller_.get(), events.data(), events.size(), 0);
  for (int i = 0; i < ready; ++i) {
    on_readable(events.at(static_cast<size_t>(i)).data.u64);
  }
}

void Supervisors::on_readable(SlotNumber number) {
  std::optional<Channel>& supervisor = open_slots_[number].supervisor;
  if (!supervisor.value().read()) {
    on_supervisor_gone(number, true);
  }
  while (auto message = supervisor ? supervisor->next<FromSupervisor>() : std::nullopt) {
    if (auto* result = std::get_if<AttemptResult>(&*message)) {
      finish(number, std::move(*result));
    } else {
      on_report(std::move(*message));
    }
  }
}

void Supervisors::finish(SlotNumber number, AttemptResult result) {
  if (OpenSlot& slot = open_slots_[number]; std::exchange(slot.is_adopted, false)) {
    slot.supervisor.reset();
  }
  on_report(std::move(result));
}

void Supervisors::on_supervisor_gone(SlotNumber number, bool just_now) {
  OpenSlot& slot = open_slots_[number];
  slot.supervisor.reset();
  const std::optional<AttemptId> running = running_in(number);
  if (!running) {
    return;
  }
  const SlotRecord record =
      read_record(slot.record.get()).value_or(SlotRecord{.attempt = *running});
  if (record.has_steps) {
    for (StepReport& report : read_step_reports(spool_.slot_path(number))) {
      on_report(std::move(report));
    }
  }
  if (record.result) {
    finish(number, *record.result);
    return;
  }
  const bool has_rebooted = has_rebooted_since(record);
  if (!has_rebooted) {
    // Unless the supervisor died just now, the number of the session may have been used again.
    kill_marked_processes(fmt::format("{}={}", kMarkVariable, record.mark),
                          just_now ? record.session : std::nullopt);
  }
  if (record.cgroup) {
    Cgroup::at(*record.cgroup)->clear();
  }
  AttemptResult result = lost_result(record, clean_up_scratch(record));
  if (!has_rebooted && !record.may_have_started) {
    result.outcome.reason = Reason::node_fault;
  }
  finish(number, std::move(result));
}

bool Supervisors::clean_up_scratch(const SlotRecord& record) const {
  const os::Path kept = kept_folder(context(), record);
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
