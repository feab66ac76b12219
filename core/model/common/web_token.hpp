#pragma once

#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"

namespace drover {

/// Lets whoever has its secret act as one user. The server keeps only the secret's digest.
struct WebToken {
  enum class Kind : uint8_t {
    api,
    link,     ///< Good for one call, which trades it for a session.
    session,  ///< A browser's.
    kCount
  };

  std::string name;
  Digest digest;
  Kind kind = Kind::api;
  bool is_read_only = false;
  std::string home;  ///< Where its jobs start, unless they say.
  // The server fills in the rest.
  std::string user;
  std::vector<std::string> groups;
  std::string host;  ///< Its calls count as coming from there.
  Time issued;
  Time expires;

  /// Its user's choice of one more account on the server's host that may send it without TLS.
  std::string sender;
  DROVER_FIELDS(name, digest, kind, is_read_only, home, user, groups, host, issued, expires, sender)
};

}  // namespace drover
