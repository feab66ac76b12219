// The requests about hosts' keys, web tokens and users, with their responses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/common/access.hpp"
#include "core/model/common/web_token.hpp"

namespace drover {

/// Lists the keys and join tokens. Any changes are made durable before the response is sent.
struct ManageKeys {
  std::optional<Invitation> invite;  ///< Its `expires` is ignored, in favour of `lifetime`.
  Duration lifetime{};
  std::optional<std::string> revoke;  ///< Hosts' names, or an invitation's fingerprint.
  bool lists_restored = false;        ///< The answer has only the hosts that await a review.
  bool accepts_restored = false;      ///< Has the server trust those hosts again.
  /// Has the server change to its next key, if this is still its present one.
  std::optional<std::string> retires_server_key;
  DROVER_FIELDS(invite, lifetime, revoke, lists_restored, accepts_restored, retires_server_key)
};

/// Registers a web token. The response lists that token alone.
struct IssueToken {
  WebToken token;
  /// This applies only to a token for the API, since the other kinds have fixed lifetimes.
  Duration lifetime{};
  DROVER_FIELDS(token, lifetime)
};

/// Revokes web tokens. The response lists those that were revoked.
struct RevokeTokens {
  std::optional<std::string> user;  ///< If this is absent, the caller is meant.
  /// If this is absent, all of that user's tokens are meant.
  std::optional<std::string> name;
  DROVER_FIELDS(user, name)
};

struct ListTokens {
  bool is_for_everyone = false;
  DROVER_FIELDS(is_for_everyone)
};

struct WebTokens {
  std::vector<WebToken> tokens;
  DROVER_FIELDS(tokens)
};

/// Asks who the server takes the caller to be.
struct DescribeCaller {};

struct CallerView {
  std::string user;
  std::string host;
  Authority authority = Authority::user;
  std::optional<WebToken> token;
  std::optional<std::string> web_url;  ///< The dashboard's address, if there is one.
  DROVER_FIELDS(user, host, authority, token, web_url)
};

enum class UserAction : uint8_t {
  retire,  ///< The person has left. This ends their jobs and tokens, and hides their history.
  keep,    ///< The user id has changed, but the person is the same.
  kCount
};

struct ManageUser {
  UserAction action = UserAction::retire;
  std::string user;
  DROVER_FIELDS(action, user)
};

}  // namespace drover
