#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "config/cluster_folder.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover {

/// Owns the list of keys that may connect. A change takes effect only once it has been saved.
class Keyring {
 public:
  using Save = std::function<Result<>(const KeyList&)>;

  /// A guest reaches the server through the gate, under keys that guest_proxy_keys() derives from
  /// the guest's own and `server_secret`.
  Keyring(KeyList keys, Save save, std::string server_secret);

  [[nodiscard]] bool admits(Port port, const std::string& key, Time now) const;
  /// The host that has this key, or null for an invitation's key or an unknown one. The pointer is
  /// valid until the list changes.
  [[nodiscard]] const HostKeys* host_of(Port port, const std::string& key) const;

  [[nodiscard]] std::optional<HostRole> role_of(const std::string& host) const;
  /// Whether the host's keys came back with a backup, and no operator has accepted them yet.
  [[nodiscard]] bool awaits_review(const std::string& host) const {
    return awaiting_review_.contains(host);
  }
  /// The host of this server. Unless it is set, it is the first to have keys.
  [[nodiscard]] std::string own_host() const {
    return own_host_.value_or(keys_.hosts.empty() ? "" : keys_.hosts.front().name);
  }
  /// Says that this server leads a cluster that standbys may join.
  void lead_as(std::string host) { own_host_ = std::move(host); }
  [[nodiscard]] const KeyList& list() const { return keys_; }

  Result<KeyList> manage(const ManageKeys& request, const Caller& caller, Time now);
  /// Joins a host, or replaces its keys. `key` is the key that the request came under.
  /// `is_name_free` says whether the last node of that name is gone for certain.
  Result<HostKeys> enrol(const std::string& key, const Enrol& request, Time now,
                         const Result<>& is_name_free = {});
  /// `rotate` stores the server's next key as its present one, and returns the one after that.
  void allow_rotation(std::function<Result<std::string>()> rotate) { rotate_ = std::move(rotate); }
  /// Whether the server must start again, to listen under its new key.
  [[nodiscard]] bool has_rotated() const { return has_rotated_; }

 private:
  Result<> rotate(KeyList& changed);
  Result<KeyList> review(bool accepts, const Caller& caller);
  [[nodiscard]] Result<> check_server_address(const Invitation& invitation,
                                              const std::string& address) const;
  [[nodiscard]] Result<> check_has_own_keys(const Enrol& request) const;
  [[nodiscard]] KeyList without_expired(Time now) const;
  Result<> adopt(KeyList changed);
  void index();
  /// The key that the server sees when the holder of this one connects.
  [[nodiscard]] const std::string& as_seen(const std::string& key, HostRole role) const;

  KeyList keys_;
  Save save_;
  std::function<Result<std::string>()> rotate_;
  bool has_rotated_ = false;
  std::optional<std::string> own_host_;
  std::string server_secret_;
  std::unordered_map<std::string, std::string> gate_key_by_guest_;
  std::unordered_map<std::string, size_t> host_by_key_;
  std::unordered_set<std::string> awaiting_review_;
};

}  // namespace drover
