#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace drover {

enum class JobNumber : uint64_t {};
/// Names one grant of resources by the planner. It is unique across restarts of the server.
enum class AllocationId : uint64_t {};
/// A counter that rises each time the server starts.
enum class Epoch : uint32_t {};
/// Names one life of a node. It changes when the node reboots or loses its spool, because the node
/// then forgets all its attempts.
enum class Incarnation : uint64_t {};
/// Names one connection from an agent to the gateway.
enum class SessionId : uint64_t {};
/// Names one request inside the server, from its arrival until its reply.
enum class RequestId : uint64_t {};

template <class Id>
constexpr auto value_of(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

/// The index of a member, which is one of the jobs in an array.
using MemberIndex = uint32_t;

/// Names a job or a whole array ("12"), or one member of an array ("12[3]").
struct JobId {
  JobNumber number{};
  std::optional<MemberIndex> index;
  DROVER_FIELDS(number, index)
  auto operator<=>(const JobId&) const = default;
};

/// Names an attempt, which is one try at running a job or member. Attempts are numbered from 1.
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

/// Returns a name that is safe in a path: "12.1", or "12-3.1" for a member.
std::string file_name_of(const AttemptId& attempt);
/// Reads "12", "12[]" or "12[3]".
Result<JobId> parse_job_id(std::string_view text);

tl::unexpected<Error> unknown_job(const JobId& id);

}  // namespace drover
