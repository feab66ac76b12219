#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/auth/authorizer.hpp"
#include "runtime/auth/keyring.hpp"
#include "runtime/auth/owner_verifier.hpp"
#include "runtime/gateway/relay.hpp"
#include "runtime/gateway/request_tracker.hpp"

namespace drover {

/// Takes the messages that arrive from doors. It has the Authorizer judge each call, and hands the
/// call to whatever serves it: the keyring, the relay, or a lane by way of the RequestTracker. It
/// does no I/O, so what it produces is collected by the take_ methods.
///
/// A door is named by its ZeroMQ routing id.
class CallRouter {
 public:
  /// `owner` is the account that the server runs as.
  CallRouter(Keyring& keys, Staff staff, std::string owner)
      : keys_(&keys), authorizer_(keys, std::move(staff), std::move(owner)) {}

  // From doors.
  void on_door_joined(const std::string& door, const HostKeys& host, const DoorHello& hello = {});
  void on_door_left(const std::string& door);
  void on_call(const std::string& door, RelayedCall relayed, Time now);
  void on_client_left(const ClientId& client);
  void on_helper_failed(const std::string& door, const HelperFailed& failure);
  void on_user_groups(const std::string& door, UserGroups answer, Time now);

  // From the actors.
  void on_occupancy(const NodeOccupancy& occupancy);
  void on_delivery_wanted(const DeliveryWanted& wanted);
  /// `known_uid` is the id that the store has for the user on the host in `check`.
  void on_account_check(const AccountCheck& check, std::optional<UserId> known_uid);

  RequestTracker& tracker() { return tracker_; }
  Authorizer& authorizer() { return authorizer_; }
  OwnerVerifier& owners() { return owners_; }

  /// Audit entries for what has been done to keys since this was last called.
  std::vector<AuditEntry> take_key_changes() { return std::exchange(key_changes_, {}); }
  /// The messages that are to be sent, each with its door.
  std::vector<std::pair<std::string, ToDoor>> take_outgoing();

 private:
  Result<> route(const ReturnAddress& from, const HostKeys& host, RelayedCall relayed, Time now);
  void pass_to_lane(const ReturnAddress& from, Sender sender, const RequestRules& rules,
                    Packed<Request> request);
  Result<> serve_here(const ReturnAddress& from, const Sender& sender,
                      const Packed<Request>& packed, Time now);

  // One for each request in the gateway's lane.
  Result<> serve(const ReturnAddress& from, const Sender& sender, const ManageKeys& request,
                 Time now);
  Result<> serve(const ReturnAddress& from, const Sender& sender, Ask request, Time now);
  Result<> serve(const ReturnAddress& from, const Sender& sender, const Listen& request, Time now);
  Result<> serve(const ReturnAddress& from, const Sender& sender, Respond request, Time now);

  Keyring* keys_;
  Authorizer authorizer_;
  OwnerVerifier owners_{authorizer_.groups()};
  RequestTracker tracker_{{}};
  Relay relay_;
  std::map<std::string, HostKeys> host_by_door_;
  std::map<std::string, std::string> door_by_host_;  ///< This leaves out direct connections.
  std::vector<Outgoing> replies_;
  std::vector<AuditEntry> key_changes_;
};

}  // namespace drover
