#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/protocol/messages/messages.hpp"

namespace drover {

/// Keeps the web tokens that are in force, so that the gateway can check a call without reading the
/// store.
class TokenCache {
 public:
  void adopt(const TokenChange& change);

  /// Returns the token with this secret, if the rules let it send the request. A link is used up by
  /// this. If `user` is given, the token must be that user's.
  Result<WebToken> admit(const std::string& secret, const std::optional<std::string>& user,
                         const RequestRules& rules, Time now);

 private:
  std::map<Digest, WebToken> tokens_;
};

tl::unexpected<Error> unknown_token();

}  // namespace drover
