#include "agent/node/windows/supervisors.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "os/windows/launch.hpp"
#include "os/windows/rights.hpp"

namespace drover {
namespace {

Result<> append(const os::Fd& orders, const ToSupervisor& message) {
  return os::write_all(orders.get(), "the node's spool", framed(encode(message)));
}

Result<FromSupervisor> read_report(const os::Path& file) {
  return os::read_file(file, limits::kRequest).and_then([](const std::string& bytes) {
    return decode<FromSupervisor>(bytes);
  });
}

}  // namespace

Supervisors::Supervisors(os::Path spool, std::string slot_prefix, NodeIdentity identity,
                         NodeContext context, DevicePool devices)
    : SlotExecutor(std::move(spool), std::move(identity), std::move(context), std::move(devices)),
      slot_prefix_(std::move(slot_prefix)) {}

SlotFolder Supervisors::folder_of(SlotNumber number) const {
  return {spool_path() / (slot_prefix_ + std::to_string(number))};
}

std::vector<HostedAttempt> Supervisors::adopt() {
  std::vector<HostedAttempt> attempts;
  for (SlotNumber number = 0; os::facts_of(folder_of(number).path, true); ++number) {
    if (const auto assignment = OrderReader(folder_of(number)).assignment()) {
      attempts.push_back(occupy(number, assignment->record));
      open_slots_[number] = {assignment->record,
                             os::try_open(folder_of(number).orders(), O_WRONLY | O_APPEND)};
    }
  }
  return attempts;
}

Result<> Supervisors::start(SlotNumber number, Assignment assignment) {
  const SlotFolder folder = folder_of(number);
  DROVER_CHECK(os::make_private_folder(folder.path));
  const os::Handle claim = folder.claim();
  if (!claim) {
    return os::system_failure("claim", folder.path.native());
  }
  os::remove_tree(folder.result());

  assignment.record.scratch =
      os::Path(context().rules.scratch) /
      fmt::format("{}-{}", file_name_of(assignment.record.attempt), assignment.record.mark) /
      "work";
  SlotRecord record = assignment.record;
  DROVER_TRY(os::Fd orders, os::open(folder.orders(), O_WRONLY | O_CREAT | O_TRUNC));
  os::Launch supervisor = os::Launch::of_sibling("drover-supervisor", {folder.path});
  supervisor.inherited = {claim.get()};
  if (const auto started =
          append(orders, std::move(assignment)).and_then([&] { return os::start(supervisor); });
      !started) {
    orders = {};
    os::remove_tree(folder.orders());
    return tl::unexpected(started.error());
  }
  open_slots_[number] = {std::move(record), std::move(orders)};
  return {};
}

void Supervisors::send(SlotNumber number, const ToSupervisor& message) {
  const auto& [record, orders] = open_slots_.at(number);
  if (const Result<> sent = orders ? append(orders, message) : Result<>{}; !sent) {
    spdlog::warn("job {}: {}", to_string(record.attempt.job), sent.error().message);
  }
}

void Supervisors::erase(SlotNumber number) { os::remove_tree(folder_of(number).orders()); }

void Supervisors::poll() {
  for (auto next = open_slots_.begin(); next != open_slots_.end();) {
    const SlotFolder folder = folder_of(next->first);
    // This is asked before the sample is read, so that a supervisor's last sample is not missed.
    const bool has_exited = static_cast<bool>(folder.claim());
    if (Result<FromSupervisor> sample = read_report(folder.sample())) {
      os::remove_tree(folder.sample());
      on_report(std::move(*sample));
    }
    if (has_exited) {
      on_report(result_of(next->first, next->second.record));
    }
    next = has_exited ? open_slots_.erase(next) : std::next(next);
  }
}

AttemptResult Supervisors::result_of(SlotNumber number, const SlotRecord& record) const {
  const Result<FromSupervisor> written = read_report(folder_of(number).result());
  if (const auto* result = written ? std::get_if<AttemptResult>(&*written) : nullptr;
      result != nullptr && result->attempt == record.attempt) {
    return *result;
  }
  // The job's processes need no killing, because its Job Object ended with the supervisor.
  os::remove_tree(os::Path(record.scratch).parent_path());
  return lost_result(record, os::facts_of(kept_folder(context(), record), true).has_value());
}

}  // namespace drover
