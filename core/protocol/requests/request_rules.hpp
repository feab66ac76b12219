// The columns of the table of requests, which is in request_table.hpp.
#pragma once

#include <cstdint>

namespace drover {

/// What a request does in the server.
enum class RequestEffect : uint8_t {
  reads,    ///< It changes nothing that is stored, and is answered at once.
  waits,    ///< It changes nothing that is stored, and its answer may take any length of time.
  changes,  ///< It changes what is stored.
  /// It changes the configuration. Such a request stays in its lane however large it is, because
  /// one thread must make all those changes, or one could overwrite another.
  configures
};

/// Where a request is served. Each lane has a thread of its own, so that a slow kind of request
/// never delays a quick one.
enum class RequestLane : uint8_t {
  change,
  bulk_change,  ///< Slow changes. A large request moves here from `change`.
  job_lookup,   ///< A ListJobs that names only a few jobs moves here from `listing`.
  lookup,
  listing,   ///< Queries that read many records. The thread has a lower priority.
  forecast,  ///< Queries that compute for long. The thread has a lower priority.
  /// The gateway serves it on its own thread, with no access to the store. This stays the last.
  gateway
};

/// A set of the kinds of key and token that a call can come under.
enum class Senders : uint16_t {};

constexpr Senders operator|(Senders one, Senders other) {
  return static_cast<Senders>(static_cast<unsigned>(one) | static_cast<unsigned>(other));
}

constexpr bool includes(Senders set, Senders sender) { return (set | sender) == set; }

namespace senders {

// The key of the host that a call comes from. docs/admin/security.md describes the roles.
inline constexpr Senders kAdminHost{1U << 0U};
inline constexpr Senders kLoginHost{1U << 1U};
inline constexpr Senders kUserKey{1U << 2U};
/// A compute node, calling for a user who has a job running on it.
inline constexpr Senders kNodeWithJob{1U << 3U};

// Outside the gateway's lane, calls under the next three are served without the user's name, so
// they see only what any stranger would.
inline constexpr Senders kNodeWithoutJob{1U << 4U};
inline constexpr Senders kDesktop{1U << 5U};
/// A key that came back with a backup and awaits review. The request must allow its role too.
inline constexpr Senders kUnreviewed{1U << 6U};

// The next two are exceptions to that. They apply while a question waits for the user's helper for
// files on the host, since that helper has to read its job's paths.
/// The call keeps the user's name on a node or desktop where the user has no job.
inline constexpr Senders kFileHelper{1U << 7U};
/// The call keeps the user's name on a desktop where the user has a job. Await must not have this,
/// because whoever sits at the desktop could cancel a job by abandoning a wait for it.
inline constexpr Senders kDesktopHelper{1U << 8U};

// Web tokens. The request must also allow the key of the host where the token was made.
inline constexpr Senders kToken{1U << 9U};
inline constexpr Senders kReadOnlyToken{1U << 10U};
/// The token in a link to the dashboard, which is good for one call.
inline constexpr Senders kLink{1U << 11U};

/// The hosts that may speak for a user at any time.
inline constexpr Senders kUserHosts = kAdminHost | kLoginHost | kUserKey;
inline constexpr Senders kAnyHost = kUserHosts | kNodeWithJob | kNodeWithoutJob | kDesktop;
inline constexpr Senders kAnyKey = kAnyHost | kUnreviewed;
/// Who may make an ordinary change.
inline constexpr Senders kChangers = kUserHosts | kNodeWithJob | kToken;
/// Who may make an ordinary query.
inline constexpr Senders kReaders = kAnyKey | kDesktopHelper | kToken | kReadOnlyToken;

}  // namespace senders

/// What the table says about one kind of request, apart from its response.
struct RequestRules {
  RequestEffect effect = RequestEffect::reads;
  RequestLane lane = RequestLane::lookup;
  Senders senders{};

  [[nodiscard]] constexpr bool is_change() const {
    return effect == RequestEffect::changes || effect == RequestEffect::configures;
  }
  [[nodiscard]] constexpr bool allows(Senders sender) const { return includes(senders, sender); }
};

}  // namespace drover
