#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/protocol/messages.hpp"

namespace drover {

/// Knows the web tokens that are in force, and what each may ask for.
class TokenCache {
 public:
  void adopt(const TokenChange& change);

  /// The token whose secret this is, if it may make that request. This spends a link.
  /// With a `user`, no other user's token will do.
  Result<WebToken> admit(const std::string& secret, const std::optional<std::string>& user,
                         const RequestRules& rules, Time now);

 private:
  std::map<Digest, WebToken> tokens_;
};

tl::unexpected<Error> unknown_token();

}  // namespace drover
