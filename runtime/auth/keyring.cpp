#include "runtime/auth/keyring.hpp"

#include <algorithm>

#include "config/host_settings.hpp"
#include "core/base/host_ranges.hpp"
#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "transport/curve_keys.hpp"

namespace drover {
namespace {

bool is_named_in(std::string_view list, std::string_view host) {
  return std::ranges::any_of(split_outside_brackets(list), [&](std::string_view term) {
    return is_pattern(term) ? fits_pattern(host, term) : host == term;
  });
}

Result<> invite(KeyList& keys, Invitation invitation, Duration lifetime, Time now) {
  const std::string& nodes = invitation.nodes;
  const Duration longest =
      nodes.empty() ? limits::kInvitationLifetime : limits::kStandingInvitationLifetime;
  if (!is_key(invitation.key) || invitation.uses == 0 || lifetime <= Duration(0) ||
      lifetime > longest) {
    return fail(Fault::invalid, "a token needs at least one use, and may last up to {}",
                format_duration(longest));
  }
  if (!nodes.empty() && (invitation.role != HostRole::node || nodes.size() > limits::kNote.count)) {
    return fail(Fault::invalid,
                "a token for named nodes has the role node, and a list of up to {} bytes",
                limits::kNote.count);
  }
  // A token for one start of a node makes that for the start before useless.
  std::erase_if(keys.invitations, [&](const Invitation& one) {
    return !nodes.empty() && one.nodes == nodes && one.uses == 1 && invitation.uses == 1;
  });
  const bool is_for_user = invitation.role == HostRole::user;
  if (is_for_user == invitation.holder.user.empty() || (is_for_user && invitation.runs_jobs)) {
    return fail(Fault::invalid, "a user's key is issued with --user NAME, and runs no jobs");
  }
  if (keys.invitations.size() >= limits::kInvitations) {
    return fail(Fault::over_limit, "{} tokens are open; revoke some, or make one with many uses",
                limits::kInvitations);
  }
  invitation.expires = now + lifetime;
  invitation.holder.issued = now;
  if (std::ranges::count(keys.invitations, invitation.key, &Invitation::key) == 0) {
    keys.invitations.push_back(std::move(invitation));
  }
  return {};
}

Result<> revoke(KeyList& keys, const std::string& name, const Caller& caller) {
  if (is_named_in(name, caller.host)) {
    return fail(Fault::wrong_state, "you are on {}; revoke it from another admin host",
                caller.host);
  }
  const size_t revoked =
      std::erase_if(keys.hosts,
                    [&](const HostKeys& host) { return is_named_in(name, host.name); }) +
      std::erase_if(keys.invitations,
                    [&](const Invitation& one) { return fingerprint(one.key) == name; });
  if (revoked == 0) {
    return fail(Fault::invalid, "there is no host or token {}; 'drover keys' lists them",
                quote(name));
  }
  return {};
}

}  // namespace

Keyring::Keyring(KeyList keys, Save save, std::string server_secret)
    : keys_(std::move(keys)), save_(std::move(save)), server_secret_(std::move(server_secret)) {
  index();
}

bool Keyring::admits(Port port, const std::string& key, Time now) const {
  const auto is_open = [&](const Invitation& one) {
    return as_seen(one.key, one.role) == key && now < one.expires;
  };
  return host_of(port, key) != nullptr ||
         (port == Port::door && std::ranges::any_of(keys_.invitations, is_open));
}

const HostKeys* Keyring::host_of(Port port, const std::string& key) const {
  const auto found = host_by_key_.find(key);
  if (found == host_by_key_.end()) {
    return nullptr;
  }
  const HostKeys& host = keys_.hosts[found->second];
  return key == as_seen(port == Port::door ? host.door_key : host.agent_key, host.role) ? &host
                                                                                        : nullptr;
}

std::optional<HostRole> Keyring::role_of(const std::string& host) const {
  const auto found = std::ranges::find(keys_.hosts, host, &HostKeys::name);
  return found == keys_.hosts.end() ? std::nullopt : std::optional(found->role);
}

Result<KeyList> Keyring::manage(const ManageKeys& request, const Caller& caller, Time now) {
  if (request.lists_restored || request.accepts_restored) {
    return request.invite || request.revoke
               ? fail(Fault::invalid, "a review of keys can neither invite nor revoke")
               : review(request.accepts_restored, caller);
  }
  DROVER_CHECK(check_authority(caller, Authority::manager, "see or change keys and tokens"));
  KeyList changed = without_expired(now);
  if (request.invite && request.invite->is_for_server &&
      (!own_host_ || request.invite->role != HostRole::admin)) {
    return fail(Fault::wrong_state,
                "standbys need etcd; run 'drover server etcd' on the server's host first");
  }
  if (request.revoke && own_host_ && is_named_in(*request.revoke, *own_host_)) {
    return fail(Fault::wrong_state, "{} is the leader; run 'drover server switch' first",
                *own_host_);
  }
  if (request.invite) {
    DROVER_CHECK(invite(changed, *request.invite, request.lifetime, now));
  }
  if (request.revoke) {
    DROVER_CHECK(revoke(changed, *request.revoke, caller));
  }
  if (request.invite || request.revoke) {
    DROVER_CHECK(adopt(changed));
  }
  // A request that is repeated after the rotation finds another key, and so does nothing.
  DROVER_CHECK(request.retires_server_key == keys_.server_key ? rotate(changed) : Result<>{});
  return changed;
}

Result<> Keyring::rotate(KeyList& changed) {
  if (!rotate_ || has_rotated_) {
    return fail(Fault::wrong_state, "the server cannot change its key now; try again");
  }
  DROVER_TRY(std::string after_next, rotate_());
  has_rotated_ = true;
  changed.server_key = std::exchange(changed.next_server_key, std::move(after_next));
  // Their tokens know only the old key.
  std::erase_if(changed.invitations, [](const Invitation& one) { return one.nodes.empty(); });
  return adopt(changed);
}

Result<KeyList> Keyring::review(bool accepts, const Caller& caller) {
  DROVER_CHECK(check_authority(caller, Authority::site_operator, "review a restoration"));
  KeyList accepted = keys_;
  KeyList restored;
  for (HostKeys& host : accepted.hosts) {
    if (std::exchange(host.awaits_review, false)) {
      restored.hosts.push_back(host);
    }
  }
  if (accepts && !restored.hosts.empty()) {
    DROVER_CHECK(adopt(std::move(accepted)));
  }
  return restored;
}

Result<> Keyring::check_has_own_keys(const Enrol& request) const {
  for (const std::string& wanted : {request.door_key, request.agent_key}) {
    const auto holder = host_by_key_.find(wanted);
    if (!is_key(wanted) || request.door_key == request.agent_key ||
        std::ranges::count(keys_.invitations, wanted, &Invitation::key) > 0 ||
        (holder != host_by_key_.end() && keys_.hosts[holder->second].name != request.name)) {
      return fail(Fault::invalid, "a host needs two keys of its own");
    }
  }
  return {};
}

Result<HostKeys> Keyring::enrol(const std::string& key, const Enrol& request, Time now,
                                const Result<>& is_name_free) {
  DROVER_CHECK(check_version(request.version));
  DROVER_CHECK(validate_plain_name(request.name));
  const HostKeys* present = host_of(Port::door, key);
  if (present != nullptr && present->awaits_review) {
    return fail(Fault::wrong_state, "keys from a backup stay as they are until 'drover review'");
  }
  DROVER_CHECK(check_has_own_keys(request));
  KeyList changed = without_expired(now);
  const auto invitation = std::ranges::find_if(changed.invitations, [&](const Invitation& one) {
    return as_seen(one.key, one.role) == key;
  });
  const auto same_name = std::ranges::find(changed.hosts, request.name, &HostKeys::name);
  HostKeys host{request.name, HostRole::node, request.door_key, request.agent_key, now};
  if (present != nullptr && present->name == request.name) {
    host.role = present->role;
    host.holder = present->holder;
    host.server_address = present->server_address;
    host.holder.issued = present->holder.issued.value_or(present->issued);
    host.agent_key = present->agent_key.empty() ? "" : host.agent_key;
    *same_name = host;
  } else if (invitation == changed.invitations.end()) {
    return fail(Fault::forbidden, "that key may not enrol {}", request.name);
  } else if (!invitation->nodes.empty() && !is_named_in(invitation->nodes, request.name)) {
    return fail(Fault::invalid, "that token is for the nodes {}, and not for {}; see --name",
                printable(invitation->nodes), request.name);
  } else if (same_name != changed.hosts.end() && same_name->door_key == request.door_key) {
    // The host did not get the first answer, and is asking again.
    return invitation->is_for_server || request.server_address.empty()
               ? Result<HostKeys>(*same_name)
               : fail(Fault::forbidden, "that token is not for a standby");
  } else if (same_name != changed.hosts.end() && !invitation->nodes.empty() &&
             same_name->role == HostRole::node) {
    DROVER_CHECK(is_name_free);
    host.holder = invitation->holder;
    *same_name = host;
  } else if (same_name != changed.hosts.end() || changed.hosts.size() >= limits::kHosts) {
    return fail(
        Fault::conflict,
        "a host named {0} has already joined; choose another with --name, or have a manager "
        "run 'drover keys revoke {0}'",
        request.name);
  } else {
    DROVER_CHECK(check_server_address(*invitation, request.server_address));
    host.server_address = request.server_address;
    host.role = invitation->role;
    host.holder = invitation->holder;
    host.agent_key = invitation->runs_jobs ? host.agent_key : "";
    changed.hosts.push_back(host);
    if (--invitation->uses == 0) {
      changed.invitations.erase(invitation);
    }
  }
  DROVER_CHECK(adopt(std::move(changed)));
  return host;
}

Result<> Keyring::check_server_address(const Invitation& invitation,
                                       const std::string& address) const {
  if (invitation.is_for_server == address.empty()) {
    return fail(Fault::invalid, "{}",
                address.empty() ? "that token is for a standby; use 'drover server join'"
                                : "a standby needs a token from 'drover token --role server'");
  }
  if (address.empty()) {
    return {};
  }
  const std::vector<std::string> taken = keys_.server_addresses();
  if (!own_host_) {
    return fail(Fault::wrong_state, "the cluster no longer uses etcd, so it can have no standby");
  }
  if (taken.size() >= kMostServers) {
    return fail(Fault::over_limit, "a cluster can have {} servers; remove one first", kMostServers);
  }
  if (std::ranges::count(taken, address) > 0) {
    return fail(Fault::conflict, "a server has the address {} already; see 'drover server list'",
                printable(address));
  }
  return validate_address(address);
}

KeyList Keyring::without_expired(Time now) const {
  KeyList keys = keys_;
  std::erase_if(keys.invitations, [&](const Invitation& one) { return one.expires <= now; });
  return keys;
}

Result<> Keyring::adopt(KeyList changed) {
  DROVER_CHECK(save_(changed));
  keys_ = std::move(changed);
  index();
  return {};
}

void Keyring::index() {
  // Deriving a guest's key takes as long as indexing a thousand hosts, so those that are known are
  // kept.
  const auto known = std::exchange(gate_key_by_guest_, {});
  const auto add_gate_key = [&](const std::string& key, HostRole role) {
    if (is_guest(role) && !key.empty()) {
      gate_key_by_guest_[key] =
          known.contains(key) ? known.at(key) : guest_proxy_keys(server_secret_, key).public_key;
    }
  };
  for (const Invitation& invitation : keys_.invitations) {
    add_gate_key(invitation.key, invitation.role);
  }
  host_by_key_.clear();
  awaiting_review_.clear();
  for (size_t index = 0; index < keys_.hosts.size(); ++index) {
    const HostKeys& host = keys_.hosts[index];
    if (host.awaits_review) {
      awaiting_review_.insert(host.name);
    }
    for (const std::string* key : {&host.door_key, &host.agent_key}) {
      add_gate_key(*key, host.role);
      host_by_key_[*key] = host_by_key_[as_seen(*key, host.role)] = index;
    }
  }
  host_by_key_.erase("");
}

const std::string& Keyring::as_seen(const std::string& key, HostRole role) const {
  return is_guest(role) && !key.empty()
             ? gate_key_by_guest_.at(key)
             : key;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass members.
}

}  // namespace drover
