#pragma once

#include <map>

#include "core/messages.hpp"

namespace drover {

/// Knows the web tokens that are in force, and what each may ask for.
class Bearers {
 public:
  void adopt(const TokenChange& change);

  /// The token whose secret this is, if it may make that request. This spends a link.
  Result<WebToken> admit(const std::string& secret, const Packed<Request>& request, Time now);

 private:
  std::map<Digest, WebToken> tokens_;
};

tl::unexpected<Error> unknown_token();

}  // namespace drover
