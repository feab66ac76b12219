#pragma once

#include <variant>
#include <vector>

#include "runtime/config.hpp"
#include "storage/disk_reserve.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Deals with clients' requests away from the scheduling actors: it answers queries from a
/// snapshot, and checks changes before they go on. It has no state, so threads can share it.
class Desk {
 public:
  /// Where the request goes next.
  using Disposal = std::variant<GatewayMessage, Submission, Instruction, NodeInstruction>;

  /// With a `refusal`, every change is answered by it.
  Desk(const Store& store, const ServerConfig& config, const DiskReserve& disk,
       std::optional<Error> refusal);

  [[nodiscard]] Disposal serve(Inquiry inquiry) const;

  [[nodiscard]] const Policy& policy() const { return policy_; }

 private:
  [[nodiscard]] Result<Disposal> dispose(const Caller& caller, Request request, Bytes size) const;
  [[nodiscard]] Result<Disposal> pass_on(const Caller& caller, Request change, Bytes size) const;
  [[nodiscard]] ClusterView describe_cluster(const Reader& reader) const;

  const Store* store_;
  const ServerConfig* config_;
  const DiskReserve* disk_;
  std::optional<Error> refusal_;
  Policy policy_;
  Time started_;
};

}  // namespace drover
