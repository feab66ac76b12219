#include "agent/node/windows/supervisors.hpp"

#include <spdlog/spdlog.h>

#include "agent/node/agent_log.hpp"
#include "os/windows/launch.hpp"
#include "os/windows/rights.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

Result<> append(const os::Fd& orders, const ToSupervisor& message) {
  return os::write_all(orders.get(), "the node's spool", framed(encode(message)));
}

Result<FromSupervisor> read_news(const os::Path& file) {
  return os::read_file(file, limits::kRequest).and_then([](const std::string& bytes) {
    return decode<FromSupervisor>(bytes);
  });
}

}  // namespace

Supervisors::Supervisors(os::Path spool, std::string slot_prefix, NodeIdentity identity,
                         NodeContext context, DevicePool devices)
    : spool_(std::move(spool)),
      slot_prefix_(std::move(slot_prefix)),
      identity_(std::move(identity)),
      context_(std::move(context)),
      devices_(std::move(devices)) {}

SlotFolder Supervisors::folder_of(size_t number) const {
  return {spool_ / (slot_prefix_ + std::to_string(number))};
}

std::vector<HostedAttempt> Supervisors::adopt() {
  std::vector<HostedAttempt> attempts;
  for (size_t number = 0; os::facts_of(folder_of(number).path, true); ++number) {
    if (const auto assignment = OrderReader(folder_of(number)).assignment()) {
      const SlotRecord& record = assignment->record;
      attempts.push_back({record.attempt, record.owner, record.resources});
      devices_.hold(record.devices);
      slots_[number] = {record, os::try_open(folder_of(number).orders(), O_WRONLY | O_APPEND)};
    }
  }
  return attempts;
}

void Supervisors::remember(const Welcome& welcome) {
  context_.server = welcome.server;
  context_.node_settings = welcome.node_settings;
  identity_.cluster = welcome.cluster;
  identity_.epoch = welcome.epoch;
  if (const Result<> saved = identity_.save(spool_); !saved) {
    spdlog::warn("{}", saved.error().message);
  }
}

void Supervisors::launch(LaunchOrder order) {
  const AttemptId attempt = order.attempt;
  if (const Result<> assigned = assign(std::move(order)); !assigned) {
    refusals_.emplace_back(
        AttemptResult{attempt, {.reason = Reason::node_fault, .detail = assigned.error().message}});
  }
}

Result<> Supervisors::assign(LaunchOrder order) {
  size_t number = 0;
  while (slots_.contains(number)) {
    ++number;
  }
  const SlotFolder folder = folder_of(number);
  DROVER_CHECK(os::make_private_folder(folder.path));
  const os::Handle claim = folder.claim();
  if (!claim) {
    return os::system_failure("claim", folder.path.native());
  }
  os::remove_tree(folder.result());

  order.command.nice = context_.is_desktop ? kDesktopNice : order.command.nice;
  const std::string mark = fmt::format("{:016x}", random_bits());
  SlotRecord record{.attempt = order.attempt,
                    .incarnation = identity_.incarnation,
                    .mark = mark,
                    .owner = order.owner,
                    .scratch = os::Path(context_.rules.scratch) /
                               fmt::format("{}-{}", file_name_of(order.attempt), mark) / "work",
                    .resources = order.node_role.own().resources};
  DROVER_TRY(record.devices, devices_.choose(record.resources));
  DROVER_TRY(os::Fd orders, os::open(folder.orders(), O_WRONLY | O_CREAT | O_TRUNC));
  os::Launch supervisor = os::Launch::of_sibling("drover-supervisor", {folder.path});
  supervisor.inherited = {claim.get()};
  if (const auto started =
          append(orders, Assignment{record, std::move(order), context_, lease_}).and_then([&] {
            return os::start(supervisor);
          });
      !started) {
    orders = {};
    os::remove_tree(folder.orders());
    return tl::unexpected(started.error());
  }
  devices_.hold(record.devices);
  log_start(record.attempt, record.owner, record.resources);
  slots_[number] = {std::move(record), std::move(orders)};
  return {};
}

void Supervisors::tell(const AttemptId& attempt, const ToSupervisor& message) {
  for (const auto& [number, slot] : slots_) {
    if (const Result<> told = slot.orders && slot.record.attempt == attempt
                                  ? append(slot.orders, message)
                                  : Result<>{};
        !told) {
      spdlog::warn("job {}: {}", to_string(attempt.job), told.error().message);
    }
  }
}

void Supervisors::tell_all(const ToSupervisor& message) {
  for (const auto& [number, slot] : slots_) {
    tell(slot.record.attempt, message);
  }
}

void Supervisors::renew(std::optional<Uptime> lease_end) {
  if (std::exchange(lease_.end, lease_end) != lease_end) {
    tell_all(lease_);
  }
}

void Supervisors::forget(const AttemptId& attempt) {
  std::erase_if(slots_, [&](const auto& slot) {
    const bool is_forgotten = slot.second.record.attempt == attempt;
    if (is_forgotten) {
      os::remove_tree(
          folder_of(slot.first).orders());  // If this fails the result is merely sent once more.
    }
    return is_forgotten;
  });
}

std::vector<FromSupervisor> Supervisors::collect() {
  std::vector<FromSupervisor> news = std::exchange(refusals_, {});
  for (auto& [number, slot] : slots_) {
    const SlotFolder folder = folder_of(number);
    if (Result<FromSupervisor> sample = read_news(folder.sample())) {
      os::remove_tree(folder.sample());
      news.push_back(std::move(*sample));
    }
    if (slot.orders && folder.claim()) {
      slot.orders = {};
      devices_.give_back(slot.record.devices);
      news.emplace_back(result_of(number, slot.record));
    }
  }
  return news;
}

AttemptResult Supervisors::result_of(size_t number, const SlotRecord& record) const {
  const Result<FromSupervisor> written = read_news(folder_of(number).result());
  if (const auto* result = written ? std::get_if<AttemptResult>(&*written) : nullptr;
      result != nullptr && result->attempt == record.attempt) {
    return *result;
  }
  // Its Job Object, and so all of the job, went with the supervisor.
  os::remove_tree(os::Path(record.scratch).parent_path());
  AttemptResult result{record.attempt, {.reason = Reason::lost}};
  result.outcome.detail =
      record.incarnation == identity_.incarnation
          ? fmt::format("its supervisor on {} died", context_.node)
          : fmt::format("node {} restarted while the job was on it", context_.node);
  result.keeps_files =
      os::facts_of(os::Path(context_.kept) / record.owner / file_name_of(record.attempt), true)
          .has_value();
  if (result.keeps_files) {
    result.outcome.undelivered = "the job was lost before that";
  }
  return result;
}

}  // namespace drover
