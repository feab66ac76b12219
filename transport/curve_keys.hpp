#pragma once

#include <string>

#include "config/cluster_folder.hpp"
#include "core/model/common/access.hpp"

namespace drover {

// CURVE keys, each as 40 characters of Z85, and the files that hold them.

inline constexpr size_t kCurveKeyBytes = 32;

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};

/// What a door or an agent needs to prove itself, and to recognise the server.
struct ConnectionKeys {
  KeyPair own;
  std::string server_key;
};

KeyPair make_key_pair();
/// Fails unless this is 32 bytes in Z85.
Result<KeyPair> key_pair_of(const std::string& secret_key);
/// The keys with which the gate speaks for a guest. Only the holder of the server's secret can make
/// them, so a guest cannot reach the server but by the gate.
KeyPair guest_proxy_keys(const std::string& server_secret, const std::string& guest_key);

bool is_key(std::string_view text);
/// A key in a form that is safe on a command line, and back.
std::string key_to_word(const std::string& key);
Result<std::string> key_from_word(std::string_view word);

os::Path connection_keys_file(const ClusterFolder& folder, Port port);
Result<ConnectionKeys> load_connection_keys(const os::Path& file);
Result<ConnectionKeys> load_connection_keys(const ClusterFolder& folder, Port port);
Result<> save_connection_keys(const os::Path& file, const ConnectionKeys& connection_keys);

bool has_server_key(const ClusterFolder& folder);
Result<KeyPair> load_server_key(const ClusterFolder& folder);
Result<> save_server_key(const ClusterFolder& folder, const KeyPair& key);
os::Path key_list_file(const ClusterFolder& folder);
Result<KeyList> load_key_list(const ClusterFolder& folder);
Result<> save_key_list(const ClusterFolder& folder, const KeyList& keys);

/// Makes the keys of a server and of its own host, an admin host, unless the folder has them.
Result<> ensure_keys(const ClusterFolder& folder, const std::string& host, bool runs_jobs);

}  // namespace drover
