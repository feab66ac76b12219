#pragma once

#include <set>
#include <string>
#include <utility>

#include "transport/cluster_folder.hpp"

// CURVE keys, each as 40 characters of Z85.
namespace drover {

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};

/// What a door or an agent needs to prove itself, and to recognise the server.
struct Credentials {
  KeyPair own;
  std::string server_key;
};

struct ServerKeys {
  std::string secret_key;
  std::set<std::pair<std::string, std::string>> admitted;  ///< Roles' names, with public keys.
};

KeyPair make_key_pair();

/// Makes the keys of a server, a door and an agent, unless the folder has them.
Result<> ensure_keys(const ClusterFolder& folder);
Result<Credentials> load_credentials(const ClusterFolder& folder, Role role);
Result<ServerKeys> load_server_keys(const ClusterFolder& folder);

}  // namespace drover
