#include "runtime/auth/token_cache.hpp"

#include "core/base/limits.hpp"
#include "transport/crypto.hpp"

namespace drover {

void TokenCache::adopt(const TokenChange& change) {
  // Clients choose the digests, so one user's token must never remove or replace another's.
  for (const WebToken& token : change.removed) {
    if (const auto found = tokens_.find(token.digest);
        found != tokens_.end() && found->second.user == token.user) {
      tokens_.erase(found);
    }
  }
  for (const WebToken& token : change.added) {
    tokens_.try_emplace(token.digest, token);
  }
}

Result<WebToken> TokenCache::admit(const std::string& secret,
                                   const std::optional<std::string>& user,
                                   const RequestRules& rules, Time now) {
  const auto found =
      secret.size() <= limits::kName.count ? tokens_.find(digest_of(secret)) : tokens_.end();
  if (found == tokens_.end() || found->second.expires <= now) {
    return unknown_token();
  }
  if (user && user != found->second.user) {
    return fail(Fault::forbidden, "another user's token counts only over HTTP");
  }
  if (found->second.kind == WebToken::Kind::link) {
    return rules.allows(senders::kLink)
               ? Result<WebToken>(std::move(tokens_.extract(found).mapped()))
               : unknown_token();
  }
  if (!rules.allows(senders::kToken)) {
    return fail(Fault::forbidden, "a web token cannot ask for that");
  }
  if (found->second.is_read_only && !rules.allows(senders::kReadOnlyToken)) {
    return fail(Fault::forbidden,
                "this token is read-only, so it can neither change anything nor read jobs' output");
  }
  return found->second;
}

tl::unexpected<Error> unknown_token() {
  return fail(Fault::unauthenticated,
              "the token is unknown, used, expired or revoked; 'drover web' makes a link, and "
              "'drover web token' a token");
}

}  // namespace drover
