#pragma once

#include <variant>
#include <vector>

#include "config/server/config.hpp"
#include "runtime/queries/running_usage.hpp"
#include "runtime/requests/users.hpp"
#include "storage/disk_reserve.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Deals with clients' requests away from the scheduling actors: it answers queries from a
/// snapshot, and checks changes before they go on. It has no state, so threads can share it.
class RequestHandler {
 public:
  struct Reconfiguration {
    ServerConfig config;
    Receipt receipt;
  };
  using ToJob = std::pair<JobNumber, JobMessage>;
  using ToQueue = std::pair<std::string, QueueMessage>;
  /// Where the request goes next.
  using NextStep = std::variant<GatewayMessage, ToQueue, ToJob, NodeCommand, PlannerMessage,
                                JournalMessage, Reconfiguration>;

  /// With a `refusal`, every change is answered by it.
  RequestHandler(const Store& store, const LiveConfig& config, const DiskReserve& disk,
                 const RunningUsage& usage, std::optional<Error> refusal);

  /// With a refusal, the result is one answer for the gateway.
  [[nodiscard]] std::vector<NextStep> serve(ClientRequest inquiry) const;

 private:
  [[nodiscard]] Result<> serve(ClientRequest inquiry, std::vector<NextStep>& next) const;
  [[nodiscard]] Result<NextStep> look_up(const Caller& caller, const Request& request) const;
  [[nodiscard]] Result<NextStep> pass_on(Caller caller, Request change, Bytes size,
                                         std::vector<NextStep>& before) const;
  [[nodiscard]] Result<NextStep> take_snapshot(const Caller& caller) const;
  [[nodiscard]] Result<NextStep> reload(const Caller& caller, const Reader& reader) const;
  [[nodiscard]] Result<NextStep> configure(const Caller& caller, const Configure& request,
                                           const Reader& reader) const;
  [[nodiscard]] Result<NextStep> put_in_force(const Caller& caller, std::string_view text,
                                              std::vector<Override> overrides,
                                              const Reader& reader) const;
  [[nodiscard]] ClusterView complete(ClusterView view) const;

  const Store* store_;
  const LiveConfig* config_;
  const DiskReserve* disk_;
  const RunningUsage* usage_;
  std::optional<Error> refusal_;
  Time started_;
};

}  // namespace drover
