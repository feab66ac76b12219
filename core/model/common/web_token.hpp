#pragma once

#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"

namespace drover {

/// A token lets whoever has its secret act as one user. The server keeps only a digest of the
/// secret.
struct WebToken {
  enum class Kind : uint8_t {
    api,
    link,     ///< It works for one call only, which exchanges it for a session.
    session,  ///< It belongs to a browser.
    kCount
  };

  std::string name;
  Digest digest;
  Kind kind = Kind::api;
  bool is_read_only = false;
  std::string home;  ///< The directory in which its jobs start, unless they name another.
  // The server fills in the next five fields.
  std::string user;
  std::vector<std::string> groups;
  std::string host;  ///< Its calls count as coming from this host.
  Time issued;
  Time expires;

  /// One more account on the server's host that may send the token without TLS. The token's user
  /// chooses it.
  std::string sender;
  DROVER_FIELDS(name, digest, kind, is_read_only, home, user, groups, host, issued, expires, sender)
};

}  // namespace drover
