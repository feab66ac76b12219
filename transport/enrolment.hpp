#pragma once

#include <string>

#include "config/host_settings.hpp"
#include "core/protocol/client_protocol.hpp"
#include "transport/curve_keys.hpp"

namespace drover {

/// All that a host needs to join: where the server is, the key by which to know it, and a key that
/// the server admits for a while.
struct JoinToken {
  ServerAddress server;
  ConnectionKeys connection_keys;
  std::optional<std::string> user;  ///< If it is for a user's key.

  /// For the host, unless someone chooses one.
  [[nodiscard]] std::string usual_name() const;
};

std::string to_string(const JoinToken& token);
/// `word` is a token, or - for the one on standard input.
Result<JoinToken> read_join_token(const std::string& word);

/// Sends one Enrol under these passport. The fault `forbidden` means that they were refused.
Result<Enrolled> request_enrolment(const std::string& endpoint,
                                   const ConnectionKeys& connection_keys, const Enrol& request);

/// Gives this host new keys, on the authority of a token or of its present key. If it is cut short,
/// calling it again completes it.
Result<Enrolled> enrol_host(const ClusterFolder& folder, const std::string& endpoint,
                            const ConnectionKeys& authority, const std::string& name);

/// Enrols this host by a token, and tells its host.toml where the server is.
Result<Enrolled> join_by_token(const ClusterFolder& folder, const JoinToken& token,
                               const std::string& name, bool allows_root);

/// What host.toml must say for a host of a shared cluster.
SettingList shared_host_settings(const std::string& name, const ServerAddress& server,
                                 const std::string& server_name, bool allows_root);

/// Has this host's keys know the server by a new key.
Result<> trust_server(const ClusterFolder& folder, const std::string& server_key);

}  // namespace drover
