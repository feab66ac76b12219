#include "runtime/requests/tokens.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using Kind = WebToken::Kind;

constexpr Duration kLinkLifetime = 5min;
constexpr Duration kSessionLifetime = 12h;

/// Trades a link for a browser's session. No other token may make one, since the new token would
/// outlive the revocation of the first.
Result<> trade_link(const Caller& caller, WebToken& session, TokenChange& change,
                    const Reader& reader) {
  const std::optional<WebToken> link = reader.token(caller.user, caller.token.value());
  if (!link || link->kind != Kind::link || session.kind != Kind::session) {
    return fail(Fault::forbidden, "a token cannot make another; run 'drover web' on a login host");
  }
  session.home = link->home;
  session.is_read_only = link->is_read_only;
  change.removed.push_back(*link);
  return {};
}

}  // namespace

Result<TokenCommit> issue_token(const Caller& caller, IssueToken request, const Reader& reader,
                                Time now) {
  WebToken& token = request.token;
  TokenChange change;
  DROVER_CHECK(caller.token ? trade_link(caller, token, change, reader) : Result<>{});
  if (token.kind != Kind::api) {
    const bool is_link = token.kind == Kind::link;
    token.name = fmt::format("{}-{:08x}", is_link ? "link" : "browser", token.digest.high >> 32U);
    request.lifetime = is_link ? kLinkLifetime : kSessionLifetime;
  }
  DROVER_CHECK(validate_plain_name(token.name));
  if (request.lifetime <= Duration(0) || request.lifetime > limits::kWebTokenLifetime) {
    return fail(Fault::invalid, "a token must last for some time, and may last up to {}",
                format_duration(limits::kWebTokenLifetime));
  }
  if (!token.home.starts_with('/') || token.home.size() > limits::kPath.count) {
    return fail(Fault::invalid, "{} cannot be your home; set HOME to its full path",
                quote(token.home));
  }
  if (token.sender.size() > limits::kName.count || printable(token.sender) != token.sender) {
    return fail(Fault::invalid, "{} cannot be the name of an account", quote(token.sender));
  }
  size_t others = 0;
  for (WebToken& old : reader.tokens(caller.user)) {
    if (old.expires <= now) {
      change.removed.push_back(std::move(old));
    } else if (old.name == token.name || old.digest == token.digest) {
      return fail(
          Fault::conflict,
          "you have a token {0} already; choose another name, or run 'drover web revoke {0}'",
          old.name);
    } else if (++others >= limits::kWebTokensPerUser + (caller.token ? 1 : 0)) {
      return fail(Fault::over_limit,
                  "you have {} tokens, which is the limit; 'drover web revoke' removes some",
                  others);
    }
  }
  token.user = caller.user;
  token.groups = caller.groups;
  token.host = caller.host;
  token.issued = now;
  token.expires = now + request.lifetime;
  change.added = {token};
  return TokenCommit{std::move(change), {caller, pack(Response(WebTokens{{token}}))}};
}

Result<TokenCommit> revoke_tokens(const Caller& caller, const RevokeTokens& request,
                                  const Reader& reader) {
  const std::string user = request.user.value_or(caller.user);
  DROVER_CHECK(check_authority(caller, user == caller.user ? Authority::user : Authority::manager,
                               "revoke other users' tokens"));
  std::vector<WebToken> tokens = reader.tokens(user);
  std::erase_if(tokens,
                [&](const WebToken& one) { return request.name && one.name != request.name; });
  if (tokens.empty()) {
    return fail(Fault::invalid, "{} has no token{}; 'drover web tokens' lists them",
                printable(user), request.name ? " " + quote(*request.name) : "");
  }
  return TokenCommit{{.removed = tokens}, {caller, pack(Response(WebTokens{tokens}))}};
}

}  // namespace drover
