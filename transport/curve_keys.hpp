#pragma once

#include <string>

#include "config/cluster_folder.hpp"
#include "core/model/common/access.hpp"

namespace drover {

// The keys for ZeroMQ's CURVE encryption, and the files that hold them. A key is written as 40
// characters of Z85.

inline constexpr size_t kCurveKeyBytes = 32;

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};

/// What a door or an agent needs to connect: its own key pair, with which it proves who it is, and
/// the public key by which it recognises the server.
struct ConnectionKeys {
  KeyPair own;
  std::string server_key;
  /// The key that the server will change to. A host that knows it finds the server after a
  /// rotation, even if it was switched off at the time.
  std::string next_server_key;
};

KeyPair make_key_pair();
/// Derives the public key. It fails unless the secret key is 32 bytes in Z85.
Result<KeyPair> key_pair_of(const std::string& secret_key);
/// The keys with which the gate connects to the server on behalf of a guest, which is a desktop or
/// a user's own machine. They are derived from the server's secret key, so the guest cannot make
/// them itself, and can reach the server only through the gate.
KeyPair guest_proxy_keys(const std::string& server_secret, const std::string& guest_key);

bool is_key(std::string_view text);
/// These convert a key to and from base64, which, unlike Z85, is safe on a command line.
std::string key_to_word(const std::string& key);
Result<std::string> key_from_word(std::string_view word);

os::Path connection_keys_file(const ClusterFolder& folder, Port port);
/// The file in which a door or an agent keeps the server's keys as it has last heard of them. Each
/// has its own, so that a door cannot choose the agent's server.
os::Path learnt_keys_file(const ClusterFolder& folder, Port port);
std::string learnt_keys_text(const ConnectionKeys& keys);
Result<ConnectionKeys> load_connection_keys(const os::Path& file);
Result<ConnectionKeys> load_connection_keys(const ClusterFolder& folder, Port port);
Result<> save_connection_keys(const os::Path& file, const ConnectionKeys& connection_keys);

bool has_server_key(const ClusterFolder& folder);
Result<KeyPair> load_server_key(const ClusterFolder& folder);
Result<KeyPair> load_next_server_key(const ClusterFolder& folder);
/// The contents of the file that has the server's key, with a new one to follow it.
std::string server_key_text(const KeyPair& key);
os::Path server_key_file(const ClusterFolder& folder);
Result<> save_server_key(const ClusterFolder& folder, const KeyPair& key);
/// The file that lists the public keys which the server admits.
os::Path key_list_file(const ClusterFolder& folder);
Result<KeyList> load_key_list(const ClusterFolder& folder);
Result<> save_key_list(const ClusterFolder& folder, const KeyList& keys);

/// Makes the server's key and the keys of its own host, which is an admin host. It does nothing if
/// the folder has a server key already.
Result<> ensure_keys(const ClusterFolder& folder, const std::string& host, bool runs_jobs);

}  // namespace drover
