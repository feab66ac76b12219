#include "transport/enrolment.hpp"

#include <unistd.h>

#include <algorithm>

#include "config/toml_reader.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/node/node_record.hpp"
#include "transport/leader_link.hpp"

namespace drover {
namespace {

constexpr std::string_view kTokenPrefix = "drover1";
constexpr Duration kPatience = std::chrono::seconds(15);

os::Path pending_file(const ClusterFolder& folder, Port port) {
  return connection_keys_file(folder, port).native() + ".next";
}

/// Returns the new keys for a port, and makes them if an earlier try has not. They are saved before
/// the server hears of them, since it may admit them and its answer may then be lost.
Result<ConnectionKeys> pending_connection_keys(const ClusterFolder& folder, Port port,
                                               const ConnectionKeys& authority) {
  ConnectionKeys draft =
      load_connection_keys(pending_file(folder, port)).value_or(ConnectionKeys{make_key_pair()});
  draft.server_key = authority.server_key;
  draft.next_server_key = authority.next_server_key;
  DROVER_CHECK(save_connection_keys(pending_file(folder, port), draft));
  return draft;
}

}  // namespace

std::string to_string(const JoinToken& token) {
  std::vector addresses = token.other_servers;
  addresses.insert(addresses.begin(), token.server.host);
  const std::string& next = token.connection_keys.next_server_key;
  return fmt::format(
      "{},{},{},{},{}{}", kTokenPrefix, join(addresses, "+"), token.server.port,
      key_to_word(token.connection_keys.server_key) + (next.empty() ? "" : "+" + key_to_word(next)),
      key_to_word(token.connection_keys.own.secret_key), token.user ? "," + *token.user : "");
}

Result<JoinToken> read_join_token(const std::string& word) {
  DROVER_TRY(const std::string text, word == "-"
                                         ? os::read_all(STDIN_FILENO, "the token", kibibytes(4))
                                         : Result<std::string>(word));
  const auto parts = split(trim(without_bom(text)), ',');
  const auto port =
      parts.size() == 5 || parts.size() == 6 ? parse_integer<uint16_t>(parts[2]) : std::nullopt;
  if (!port || parts[0] != kTokenPrefix) {
    return fail(Fault::invalid,
                "that is not a whole token; copy all that 'drover token' printed, or use 'drover "
                "join - < FILE'");
  }
  const auto addresses = split(parts[1], '+');
  for (const std::string_view address : addresses) {
    DROVER_CHECK(validate_address(address));
  }
  JoinToken token{.server = {std::string(addresses.front()), *port},
                  .other_servers = {addresses.begin() + 1, addresses.end()}};
  const auto [present, next] = cut(parts[3], '+');
  DROVER_TRY(token.connection_keys.server_key, key_from_word(present));
  DROVER_TRY(token.connection_keys.next_server_key,
             next ? key_from_word(*next) : Result<std::string>());
  DROVER_TRY(token.connection_keys.own, key_from_word(parts[4]).and_then(key_pair_of));
  if (parts.size() == 6) {
    token.user = parts[5];
  }
  return token;
}

std::string JoinToken::default_name() const {
  // The name includes the user, since several people may have keys on one machine.
  const std::string with_user = os::host_name() + "-" + user.value_or("");
  return user && validate_plain_name(with_user) ? with_user : os::host_name();
}

Result<Enrolled> request_enrolment(const KnownServers& servers,
                                   const ConnectionKeys& connection_keys, const Enrol& request) {
  constexpr int kMostBrokenHandshakes = 5;
  zmq::context_t context;
  LeaderLink server(context, servers, connection_keys);
  const std::string endpoint = servers.description();
  int broken = 0;
  for (const auto deadline = os::steady_now() + kPatience; os::steady_now() < deadline;) {
    if (const auto bytes = server.receive()) {
      DROVER_TRY(ToDoor reply, decode<ToDoor>(bytes->to_string_view()));
      if (const auto* error = std::get_if<Error>(&reply)) {
        return tl::unexpected(*error);
      }
      return std::get<Enrolled>(std::move(reply));
    }
    const auto change = server.next_change();
    if (!change) {
      server.wait({}, deadline);
    } else if (change == Uplink::Change::connected) {
      server.send(encode(FromDoor(request)));
    } else if (change == Uplink::Change::refused) {
      return fail(Fault::forbidden, "the server does not know that key");
    } else if (++broken == kMostBrokenHandshakes) {
      return fail(Fault::unreachable,
                  "what answers at {} cannot prove that it is the server; get a new token",
                  endpoint);
    }
  }
  return fail(Fault::unreachable, "no server answers at {}; check the address and any firewall",
              endpoint);
}

Result<Enrolled> enrol_host(const ClusterFolder& folder, const KnownServers& servers,
                            const ConnectionKeys& authority, const std::string& name,
                            const std::string& server_address) {
  DROVER_TRY(const ConnectionKeys door, pending_connection_keys(folder, Port::door, authority));
  DROVER_TRY(const ConnectionKeys agent, pending_connection_keys(folder, Port::agent, authority));
  const Enrol request{.name = name,
                      .door_key = door.own.public_key,
                      .agent_key = agent.own.public_key,
                      .server_address = server_address};
  Result<Enrolled> enrolled = request_enrolment(servers, authority, request);
  if (!enrolled && enrolled.error().fault == Fault::forbidden) {
    // An earlier try may have succeeded, and the new key replaced the old.
    enrolled = request_enrolment(servers, door, request);
  }
  DROVER_CHECK(enrolled);
  for (const Port port : {Port::agent, Port::door}) {
    std::filesystem::remove(learnt_keys_file(folder, port));
    std::filesystem::rename(pending_file(folder, port), connection_keys_file(folder, port));
  }
  if (enrolled->host.agent_key.empty()) {
    std::filesystem::remove(connection_keys_file(folder, Port::agent));
  }
  DROVER_CHECK(os::sync_folder(folder.keys()));
  return enrolled;
}

SettingList shared_host_settings(const std::string& name, const ServerAddress& server,
                                 const std::string& server_name, bool allows_root) {
  SettingList settings = {{"name", toml_text(name)},
                          {"server", toml_text(server.host)},
                          {"port", std::to_string(server.port)},
                          {"server_name", toml_text(server_name)}};
  if (allows_root) {
    settings.emplace_back("allow_root", "true");
  }
  return settings;
}

Result<Enrolled> join_by_token(const ClusterFolder& folder, const JoinToken& token,
                               const std::string& name, bool allows_root,
                               const std::string& server_address) {
  DROVER_CHECK(validate_plain_name(name));
  DROVER_TRY(const HostSettings before, load_host_settings(folder));
  if (before.is_shared() && before.user.has_value() != token.user.has_value()) {
    return fail(Fault::conflict, "{} holds another kind of key; set DROVER_DIR to another folder",
                folder.path().native());
  }
  Result<Enrolled> enrolled = enrol_host(folder, {token.server, token.other_servers},
                                         token.connection_keys, name, server_address);
  if (!enrolled && enrolled.error().fault == Fault::forbidden) {
    return fail(
        Fault::forbidden,
        "the token has expired, been used up or been revoked; make another with 'drover token'");
  }
  DROVER_CHECK(enrolled);
  DROVER_CHECK(validate_plain_name(enrolled->server));
  const HostRole role = enrolled->host.role;
  // A standby names itself, since it must still find a server when it is the only one left.
  const ServerAddress server{server_address.empty() ? token.server.host : server_address,
                             token.server.port};
  SettingList settings = shared_host_settings(name, server, enrolled->server, allows_root);
  if (role == HostRole::user) {
    settings.emplace_back("user", toml_text(enrolled->host.holder.user));
  }
  if (role == HostRole::desktop || before.desktop) {
    settings.emplace_back("desktop", role == HostRole::desktop ? "true" : "false");
  }
  DROVER_CHECK(change_host_settings(folder, settings, role != HostRole::user));
  std::vector addresses = token.other_servers;
  addresses.push_back(token.server.host);
  KnownServers(folder, {.server = server}, Port::door).learn(std::move(addresses));
  return enrolled;
}

Result<> trust_server(const ClusterFolder& folder, const std::string& server_key) {
  for (const Port port : {Port::door, Port::agent}) {
    if (const os::Path file = connection_keys_file(folder, port); std::filesystem::exists(file)) {
      DROVER_TRY(const ConnectionKeys old, load_connection_keys(file));
      DROVER_CHECK(save_connection_keys(file, {old.own, server_key}));
      std::filesystem::remove(learnt_keys_file(folder, port));
    }
  }
  return {};
}

}  // namespace drover
