#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace drover {

enum class JobNumber : uint64_t {};
/// One grant of resources by the planner. Unique across server restarts.
enum class AllocationId : uint64_t {};
/// Rises with each start of the server.
enum class Epoch : uint32_t {};
/// Changes when a node reboots or loses its spool, and with it all memory of its attempts.
enum class Incarnation : uint64_t {};
/// One connection from an agent to the gateway.
enum class SessionId : uint64_t {};
/// One request inside the server, from its arrival to its reply.
enum class RequestId : uint64_t {};

template <class Id>
constexpr auto value_of(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

using MemberIndex = uint32_t;

/// A job or a whole array ("12"), or one member of an array ("12[3]").
struct JobId {
  JobNumber number{};
  std::optional<MemberIndex> index;
  DROVER_FIELDS(number, index)
  auto operator<=>(const JobId&) const = default;
};

/// One try at running a job or member, counted from 1.
struct AttemptId {
  JobId job;
  uint32_t number = 0;
  DROVER_FIELDS(job, number)
  auto operator<=>(const AttemptId&) const = default;
};

template <class Tag>
struct Id128 {
  uint64_t high = 0;
  uint64_t low = 0;
  DROVER_FIELDS(high, low)
  auto operator<=>(const Id128&) const = default;
};

/// The hash of a script or an environment.
using Digest = Id128<struct DigestTag>;
/// Chosen at random by a client, so that a request sent twice takes effect once.
using RequestKey = Id128<struct RequestKeyTag>;
using ClusterId = Id128<struct ClusterIdTag>;

std::string to_string(const JobId& id);

/// For file names: "12.1", or "12-3.1" for a member.
std::string file_name_of(const AttemptId& attempt);
/// Reads "12", "12[]" or "12[3]".
Result<JobId> parse_job_id(std::string_view text);

tl::unexpected<Error> unknown_job(const JobId& id);

}  // namespace drover
