#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "config/server/config.hpp"
#include "runtime/auth/group_cache.hpp"
#include "runtime/auth/keyring.hpp"
#include "runtime/auth/owner_verifier.hpp"
#include "runtime/auth/token_cache.hpp"
#include "runtime/gateway/relay.hpp"
#include "runtime/gateway/request_tracker.hpp"

namespace drover {

/// Decides, from the host that a call came by, who the caller is and what they may say; then hands
/// the call to whatever serves it. It does no I/O.
class CallRouter {
 public:
  /// `owner` is the account that the server runs as.
  CallRouter(Keyring& keys, Staff staff, std::string owner);

  void appoint(Staff staff);
  void on_door_joined(const std::string& door, const HostKeys& host, const DoorHello& hello = {});
  void on_door_left(const std::string& door);
  void on_call(const std::string& door, RelayedCall relayed, Time now);
  void on_client_left(const ClientId& client);
  void on_helper_failed(const std::string& door, const HelperFailed& failure);
  void on_user_groups(const std::string& door, UserGroups answer, Time now);
  void on_tenancy(const NodeOccupancy& tenancy);
  void on_delivery_wanted(const DeliveryWanted& wanted);
  /// `known_uid` is the id that the store has for the user on the host in `check`.
  void on_account_check(const AccountCheck& check, std::optional<UserId> known_uid);

  RequestTracker& tracker() { return tracker_; }
  TokenCache& tokens() { return tokens_; }
  OwnerVerifier& owners() { return owners_; }
  /// What has been done to keys since the last call.
  std::vector<AuditEntry> take_key_changes() { return std::exchange(key_changes_, {}); }
  /// All that is to be sent, each with its door.
  std::vector<std::pair<std::string, ToDoor>> take_mail();

 private:
  /// Has the token name the caller instead. Returns the role of the host that it came from.
  Result<HostRole> heed_token(const Call& call, Caller& caller, Time now);
  [[nodiscard]] Authority authority_of(const Caller& caller) const;
  [[nodiscard]] bool has_job_on(const std::string& node, const std::string& user) const;
  [[nodiscard]] bool is_on(const std::string& node, const std::string& user,
                           const JobId& job) const;
  Result<> route(const ReturnAddress& from, HostRole role, Caller caller, Packed<Request> packed,
                 Time now);
  /// Refuses what the caller's host may not ask, and clears the user if it may not speak for them.
  Result<> limit_to_host(HostRole role, Caller& caller, const Packed<Request>& packed) const;
  Result<> manage_keys(const ReturnAddress& from, const Caller& caller, const ManageKeys& request,
                       Time now);
  Result<> relay(const ReturnAddress& from, HostRole role, const Caller& caller, Request request);

  Keyring* keys_;
  std::string owner_;
  Staff staff_;
  RequestTracker tracker_{{}};
  Relay relay_;
  TokenCache tokens_;
  GroupCache groups_;
  OwnerVerifier owners_{groups_};
  std::map<std::string, HostKeys> host_by_door_;
  std::map<std::string, std::string> door_by_host_;
  std::set<std::tuple<std::string, std::string, JobId>> tenancies_;  ///< Node, user, job.
  std::vector<Outgoing> replies_;
  std::vector<AuditEntry> key_changes_;
};

}  // namespace drover
