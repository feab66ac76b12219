#pragma once

#include <variant>
#include <vector>

#include "config/server/config.hpp"
#include "runtime/running_usage.hpp"
#include "runtime/users.hpp"
#include "storage/disk_reserve.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Deals with clients' requests away from the scheduling actors: it answers queries from a
/// snapshot, and checks changes before they go on. It has no state, so threads can share it.
class Desk {
 public:
  struct Reconfiguration {
    ServerConfig config;
    Receipt receipt;
  };
  using ToJob = std::pair<JobNumber, JobMessage>;
  using ToQueue = std::pair<std::string, QueueMessage>;
  /// Where the request goes next.
  using Disposal = std::variant<GatewayMessage, ToQueue, ToJob, NodeInstruction, PlannerMessage,
                                JournalMessage, Reconfiguration>;

  /// With a `refusal`, every change is answered by it.
  Desk(const Store& store, const LiveConfig& config, const DiskReserve& disk,
       const RunningUsage& usage, std::optional<Error> refusal);

  /// With a refusal, the result is one answer for the gateway.
  [[nodiscard]] std::vector<Disposal> serve(Inquiry inquiry) const;

 private:
  [[nodiscard]] Result<> serve(Inquiry inquiry, std::vector<Disposal>& next) const;
  [[nodiscard]] Result<Disposal> look_up(const Caller& caller, const Request& request) const;
  [[nodiscard]] Result<Disposal> pass_on(Caller caller, Request change, Bytes size,
                                         std::vector<Disposal>& before) const;
  [[nodiscard]] Result<Disposal> take_snapshot(const Caller& caller) const;
  [[nodiscard]] Result<Disposal> reload(const Caller& caller, const Reader& reader) const;
  [[nodiscard]] Result<Disposal> configure(const Caller& caller, const Configure& request,
                                           const Reader& reader) const;
  [[nodiscard]] Result<Disposal> put_in_force(const Caller& caller, std::string_view text,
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
