#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "config/server/config.hpp"
#include "core/protocol/messages/messages.hpp"
#include "runtime/queries/running_usage.hpp"
#include "storage/disk_reserve.hpp"
#include "storage/reader.hpp"

namespace drover {

/// What the running server knows that is not in the store.
struct ServerStatus {
  const RunningUsage* usage = nullptr;
  const DiskReserve* disk = nullptr;  ///< This is null for a store that is kept in memory.
  Time started;
  std::optional<Error> refusal;  ///< If the store is read-only, every change is answered by this.
  // These two are set if the cluster uses etcd.
  std::function<ServersView()> view_servers;
  std::function<Result<>(const std::string& successor)> hand_over;

  [[nodiscard]] Result<> check_room(Bytes bytes) const {
    return disk == nullptr ? Result<>{} : disk->check_room(bytes);
  }
};

/// Answers a request that changes nothing, and that is not in the gateway's lane. If only the
/// planner knows the answer, it returns the question for that.
Result<std::variant<GatewayMessage, PlannerMessage>> answer_query(
    const Request& request, const Caller& caller, const std::optional<QueueSample>& sample,
    const Reader& snapshot, const ServerConfig& config, const ServerStatus& server, Time now);

}  // namespace drover
