// How a host finds out which server leads. Both messages start with a byte that msgpack never uses,
// so they cannot be taken for any other.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"

namespace drover {

/// A host sends this on each new connection, before its hello.
inline constexpr std::string_view kWhoLeads = "\xC1";

/// The leader's answer. It sends another whenever the servers change.
struct Announcement {
  ClusterId cluster;
  /// A later leader has a higher one, because each start is confirmed before anyone is served.
  Epoch epoch{};
  std::vector<std::string> addresses;  ///< Those of all servers, or none if it has never used etcd.
  /// The server's public key, and the one that it will change to when that is rotated.
  std::vector<std::string> keys;
  DROVER_FIELDS(cluster, epoch, addresses, keys)
};

std::string to_frame(const Announcement& announcement);
/// Returns nothing for any other message.
std::optional<Announcement> announcement_in(std::string_view frame);

}  // namespace drover
