#include "runtime/replication/standby_loop.hpp"

#include <spdlog/spdlog.h>

#include <array>

#include "config/server/config.hpp"
#include "runtime/replication/held_ports.hpp"

namespace drover::replication {
namespace {

/// A new leader has the only copy that can be elected. If it cannot serve, it must stay until
/// another is in step, or no server could take its place.
void wait_for_successor(Replica& replica) {
  constexpr Duration kLongestWait = std::chrono::seconds(10);
  std::array items = {readable(replica.ended())};
  for (const os::SteadyTime end = os::steady_now() + kLongestWait;
       !replica.has_ended() && os::steady_now() < end;
       wait_for(items, os::steady_now() + kTickLength)) {
    if (const ServersView view = replica.view(); view.copies() > 1 || view.servers.size() == 1) {
      return;
    }
  }
}

/// Returns when the replica's run has ended.
Result<> run_once(Replica& replica, const ServerAddress& own,
                  const std::function<Result<>(Replica&)>& lead) {
  DROVER_CHECK(replica.start());
  {
    HeldPorts ports;
    DROVER_CHECK(ports.listen(own));
    std::array items = {readable(replica.ended()), readable(replica.elected())};
    ports.hold_until(items);
  }
  Result<> led = replica.has_ended() ? Result<>{} : lead(replica);
  if (replica.has_ended()) {
    return {};
  }
  wait_for_successor(replica);
  return led;
}

}  // namespace

Result<> run_as_standby(const ClusterFolder& folder, const HostSettings& host, int stop,
                        const std::function<Result<>(Replica&)>& lead) {
  // After a failed write, this pause lets a server with a better disk go first.
  constexpr Duration kAfterFailure = std::chrono::seconds(1);
  DROVER_TRY(const ServerConfig config, load_config(folder.server_config()));
  const ServerAddress own = host.own_address(config.listen).value();
  std::array items = {readable(stop)};
  while (!is_ready(items.front())) {
    DROVER_TRY(const KeyPair key, load_server_key(folder));
    std::optional<Error> failure;
    {
      Replica replica(folder, host.name, own, key, stop);
      Result<> ran = run_once(replica, own, lead);
      failure = ran ? replica.failure() : ran.error();
      if (replica.is_removed()) {
        spdlog::warn("{}", failure.value().message);
        return {};
      }
      if (!failure || (!ran && failure->fault != Fault::disk_full)) {
        return ran;
      }
    }
    const bool is_deposed = failure->fault == Fault::conflict;
    spdlog::log(is_deposed ? spdlog::level::warn : spdlog::level::err,
                "{}; starting again as a standby", failure->message);
    wait_for(items, os::steady_now() + (is_deposed ? Duration(0) : kAfterFailure));
  }
  return {};
}

}  // namespace drover::replication
