#pragma once

#include <set>
#include <string>
#include <tuple>

#include "core/protocol/messages/messages.hpp"
#include "runtime/auth/group_cache.hpp"
#include "runtime/auth/keyring.hpp"
#include "runtime/auth/token_cache.hpp"

namespace drover {

/// Who made a call, and the role of the host that speaks for them.
struct Sender {
  Caller caller;
  HostRole role = HostRole::node;
  /// Whether the host is a compute node, where a question waits for the user's helper for files.
  bool is_file_helper = false;
};

/// Decides who a caller is, from the key of their host and from any web token, and whether the
/// table of requests lets them send a request. It does no I/O.
class Authorizer {
 public:
  /// `owner` is the account that the server runs as.
  Authorizer(const Keyring& keys, Staff staff, std::string owner);

  void set_staff(Staff staff);
  void on_occupancy(const NodeOccupancy& occupancy);
  [[nodiscard]] bool has_jobs_on(const std::string& node) const {
    const auto next = occupancies_.lower_bound({node, "", JobId{}});
    return next != occupancies_.end() && std::get<0>(*next) == node;
  }
  TokenCache& tokens() { return tokens_; }
  GroupCache& groups() { return groups_; }

  /// Names the caller, taking the user's name and groups out of `relayed`. It refuses a token that
  /// may not send the request.
  Result<Sender> identify(const HostKeys& host, RelayedCall& relayed, const RequestRules& rules,
                          Time now);

  /// Refuses a request that the key of the sender's host may not send.
  [[nodiscard]] Result<> check_host(const Sender& sender, const RequestRules& rules,
                                    const Packed<Request>& request) const;
  /// Whether the request is to be served in the user's name, and not as a stranger's.
  [[nodiscard]] bool speaks_for_user(const Sender& sender, const RequestRules& rules) const;

  // Which helper a caller may be, or may reach, depends on where their job runs.
  [[nodiscard]] Result<> check_may_listen(const Caller& caller, const Listen& listen) const;
  [[nodiscard]] Result<> check_may_ask(const Sender& sender, const Helper& helper) const;

 private:
  /// Has the call's token name the caller, in place of the kernel.
  Result<> apply_token(const Call& call, const RequestRules& rules, Sender& sender, Time now);
  [[nodiscard]] Authority authority_of(const Caller& caller) const;
  [[nodiscard]] Senders key_of(const Sender& sender) const;
  [[nodiscard]] bool has_job_on(const std::string& node, const std::string& user) const;
  [[nodiscard]] bool is_on(const std::string& node, const std::string& user,
                           const JobId& job) const;

  const Keyring* keys_;
  std::string owner_;
  Staff staff_;
  TokenCache tokens_;
  GroupCache groups_;
  /// The node, the user and the job of each running attempt.
  std::set<std::tuple<std::string, std::string, JobId>> occupancies_;
};

constexpr bool is_compute_node(HostRole role) {
  return role == HostRole::node || role == HostRole::desktop;
}

/// Refuses a name that could not be shown or stored safely.
Result<> check_user_name(const std::string& user);

Error job_is_not_on(const JobId& job, const std::string& node);

}  // namespace drover
