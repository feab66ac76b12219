#pragma once

#include <string>

#include "config/host_settings.hpp"
#include "core/protocol/client_protocol.hpp"
#include "transport/curve_keys.hpp"
#include "transport/known_servers.hpp"

// Enrolment is how a host gets keys that the server admits, when it joins or rotates its keys.
namespace drover {

/// Everything that a host needs to join a cluster: the server's address and public key, and a
/// temporary key pair that the server admits for enrolment alone.
struct JoinToken {
  ServerAddress server;
  ConnectionKeys connection_keys;
  std::optional<std::string> user;  ///< Set if the token issues a key for one user's own machine.
  std::vector<std::string> other_servers;  ///< Their addresses, if the cluster has standbys.

  /// The name that the host joins under, unless someone chooses one.
  [[nodiscard]] std::string default_name() const;
};

std::string to_string(const JoinToken& token);
/// Parses a token. If `word` is "-", the token is read from standard input.
Result<JoinToken> read_join_token(const std::string& word);

/// Connects with these keys and sends one Enrol. The fault `forbidden` means that the server
/// refused the keys.
Result<Enrolled> request_enrolment(const KnownServers& servers,
                                   const ConnectionKeys& connection_keys, const Enrol& request);

/// Makes new keys for this host and has the server admit them. `authority` is a token's keys, or
/// the host's present ones. If it is interrupted, calling it again completes the work.
Result<Enrolled> enrol_host(const ClusterFolder& folder, const KnownServers& servers,
                            const ConnectionKeys& authority, const std::string& name,
                            const std::string& server_address = "");

/// Enrols this host with a token, and writes the server's address to host.toml. A host that joins
/// as a standby gives its own `server_address`.
Result<Enrolled> join_by_token(const ClusterFolder& folder, const JoinToken& token,
                               const std::string& name, bool allows_root,
                               const std::string& server_address = "");

/// What host.toml must say for a host of a shared cluster.
SettingList shared_host_settings(const std::string& name, const ServerAddress& server,
                                 const std::string& server_name, bool allows_root);

/// Puts the server's new public key into this host's key files.
Result<> trust_server(const ClusterFolder& folder, const std::string& server_key);

}  // namespace drover
