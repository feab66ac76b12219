#pragma once

#include <optional>
#include <string>

#include "cli/commands.hpp"

namespace drover::frontend {

// The subcommands that make a shared cluster, join hosts to it, and look after their keys.

struct HostArgs {
  std::optional<std::string> name;
  bool allows_root = false;
  bool stays_down = false;
};

struct InitArgs {
  std::optional<std::string> address;
  uint16_t port = kDefaultPort;
  bool runs_jobs = false;
};

struct TokenArgs {
  HostRole role = HostRole::node;
  bool is_for_server = false;
  bool runs_jobs = false;
  std::optional<std::string> user;
  uint32_t uses = 1;
  std::optional<Duration> lifetime;
  std::string nodes;
};

/// Looks up the groups of an account on this host.
Result<KeyHolder> holder_named(const std::string& user);

Result<Exit> init_server(const InitArgs& init, const HostArgs& host, Format format);
Result<Exit> make_token(const TokenArgs& args, Format format);
Result<Exit> join_cluster(const std::string& token, const HostArgs& host, Format format);
Result<Exit> join_as_standby(const std::string& token, const std::optional<std::string>& address,
                             const HostArgs& host, Format format);

Result<Exit> list_servers(Format format);
/// If no successor is named, it is any standby that is in step.
Result<Exit> switch_leader(const std::optional<std::string>& successor, Format format);
Result<Exit> remove_server(const std::string& name, Format format);
/// Shows a new standby's progress, and returns once it is in step.
Result<> await_standby(const ClusterFolder& folder, const std::string& name, Format format);

/// Lists the keys, or revokes the one with this name.
Result<Exit> keys(const std::optional<std::string>& revoked, Format format);
Result<Exit> reload_host(Format format);
Result<Exit> rotate_host_keys(Format format);
Result<Exit> rotate_server_key(Format format);
Result<Exit> trust_server_key(const std::string& word, Format format);

}  // namespace drover::frontend
