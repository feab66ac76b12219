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
  struct Reconfiguration {
    ServerConfig config;
    Answer answer;
  };
  /// Where the request goes next.
  using Disposal = std::variant<GatewayMessage, Submission, Instruction, NodeInstruction, Booking,
                                Reconfiguration>;

  /// With a `refusal`, every change is answered by it.
  Desk(const Store& store, const LiveConfig& config, const DiskReserve& disk,
       std::optional<Error> refusal);

  [[nodiscard]] Disposal serve(Inquiry inquiry) const;

 private:
  [[nodiscard]] Result<Disposal> look_up(const Caller& caller, const Request& request) const;
  [[nodiscard]] Result<Disposal> pass_on(const Caller& caller, Request change, Bytes size) const;
  [[nodiscard]] Result<Disposal> reload(const Caller& caller, const Reader& reader) const;
  [[nodiscard]] Result<Openings> openings(const Caller& caller, Credentials who,
                                          const Reader& reader) const;
  [[nodiscard]] ClusterView describe_cluster(const Reader& reader) const;
  [[nodiscard]] Policy policy(const Reader& reader) const;

  const Store* store_;
  const LiveConfig* config_;
  const DiskReserve* disk_;
  std::optional<Error> refusal_;
  Time started_;
};

}  // namespace drover
