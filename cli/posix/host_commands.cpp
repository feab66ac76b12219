#include "cli/host_commands.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/text/dates.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "config/toml_reader.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "os/accounts.hpp"
#include "os/network.hpp"
#include "os/process.hpp"
#include "transport/enrolment.hpp"

namespace drover::frontend {
namespace {

constexpr mode_t kOpenToAll = S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH;

Result<ClusterFolder> shared_folder() {
  const os::Path path = std::filesystem::absolute(
      os::variable("DROVER_DIR").value_or(std::string(ClusterFolder::kSystemPath)));
  if (!std::filesystem::exists(path) && ::access(path.parent_path().c_str(), W_OK) != 0 &&
      errno == EACCES) {
    return fail(Fault::forbidden,
                "cannot create {0}; have root run 'install -d -o {1} {0}', or set DROVER_DIR",
                path.string(), os::own_account().name);
  }
  return ClusterFolder::create(path);
}

/// Opens the folder to all users, since each must reach the door and their job's script. It warns
/// if a folder above it, or above the programs, shuts them out.
Result<> open_to_users(const ClusterFolder& folder) {
  DROVER_CHECK(os::set_mode(folder.path(), kOpenToAll));
  for (const os::Path& start : {folder.path(), os::sibling_program("").parent_path()}) {
    for (os::Path above = start; above != above.root_path(); above = above.parent_path()) {
      using std::filesystem::perms;
      if ((std::filesystem::status(above).permissions() & perms::others_exec) == perms::none) {
        warn(fmt::format("other users cannot enter {}, so they cannot use Drover on this host",
                         printable(above.native())));
        break;
      }
    }
  }
  return {};
}

Result<std::string> only_address() {
  const std::vector<std::string> addresses = os::own_ipv4_addresses();
  if (addresses.size() != 1) {
    return fail(Fault::invalid,
                "this host has {}; say with --address which one the other hosts should use",
                addresses.empty() ? "no IPv4 address" : "the addresses " + join(addresses, ", "));
  }
  return addresses.front();
}

/// Stops these daemons. Running jobs go on under their supervisors.
Result<> stop_all(const ClusterFolder& folder, std::initializer_list<Daemon> daemons) {
  for (const Daemon daemon : daemons) {
    DROVER_CHECK(stop(folder, daemon));
  }
  return {};
}

Result<Exit> start(const ClusterFolder& folder, const HostArgs& args, Format format) {
  if (folder.path() != ClusterFolder::kSystemPath &&
      load_host_settings(folder).value().serves_others()) {
    report(fmt::format("everyone who uses Drover on this host needs DROVER_DIR={}",
                       shell_word(folder.path().native())));
  }
  if (std::filesystem::exists(connection_keys_file(folder, Port::agent)) && ::geteuid() != 0) {
    warn("without root, this node can run only your own jobs");
  }
  if (!args.stays_down) {
    return bring_up(folder.path(), {}).map([&](const ClusterUp& up) {
      return print_up(up, format);
    });
  }
  print(format == Format::json ? json::up(std::nullopt, folder.path(), false) + "\n"
                               : "This host is set up; 'drover up' starts it.\n");
  return Exit::success;
}

Result<std::pair<ClusterFolder, HostSettings>> joined_host() {
  DROVER_TRY(
      ClusterFolder folder,
      ClusterFolder::open(ClusterFolder::default_path()).and_then([](const ClusterFolder& there) {
        return ClusterFolder::create(there.path());
      }));
  DROVER_TRY(HostSettings host, load_host_settings(folder));
  return std::pair(std::move(folder), std::move(host));
}

Result<> trust(const ClusterFolder& folder, const std::string& server_key) {
  DROVER_CHECK(trust_server(folder, server_key));
  DROVER_CHECK(stop_all(folder, {Daemon::agent, Daemon::door}));
  DROVER_CHECK(bring_up(folder.path(), {}));
  return {};
}

/// A socket cannot be bound to a name, or to an address that a router translates. In those cases
/// the server listens on every address.
std::string listen_address_for(const std::string& address) {
  const char* every_address = address.find(':') == std::string::npos ? "0.0.0.0" : "::";
  return os::is_own_address(address) ? address : every_address;
}

Result<> save_server_files(const ClusterFolder& folder, const ServerFiles& files,
                           const std::string& address) {
  // A store from an earlier time as a standby could be taken for a copy of the present one.
  if (std::filesystem::exists(folder.store() / "CURRENT")) {
    const os::Path aside =
        folder.path() / fmt::format("store.left-{}", os::now().time_since_epoch().count());
    if (!os::rename(folder.store(), aside)) {
      return os::failure("set aside", folder.store().native());
    }
    report(fmt::format("the store that this host had is now {}", aside.native()));
  }
  DROVER_TRY(const KeyPair key, key_pair_of(files.secret_key));
  DROVER_CHECK(
      change_host_settings(folder, {{"listen", toml_text(listen_address_for(address))}}, true));
  DROVER_CHECK(os::replace_file(folder.server_config(), files.configuration));
  DROVER_CHECK(os::replace_file(folder.etcd_settings(), files.etcd_settings));
  DROVER_CHECK(save_key_list(folder, files.keys));
  return save_server_key(folder, key);
}

std::string role_of(HostRole role, bool runs_jobs, bool is_server) {
  return fmt::format(
      "{}{}", is_server ? "server" : to_string(role),
      runs_jobs && role != HostRole::node && role != HostRole::desktop ? "+node" : "");
}

}  // namespace

Result<KeyHolder> holder_named(const std::string& user) {
  const std::optional<os::Identity> identity = os::find_identity(user);
  if (!identity) {
    return fail(Fault::invalid,
                "there is no account {} on this host; a key acts as a user whom the cluster knows",
                quote(user));
  }
  KeyHolder holder{user};
  std::ranges::transform(identity->groups, std::back_inserter(holder.groups), os::group_name);
  return holder;
}

Result<Exit> init_server(const InitArgs& init, const HostArgs& host, Format format) {
  const std::string name = host.name.value_or(os::host_name());
  DROVER_CHECK(validate_plain_name(name));
  DROVER_TRY(const std::string address,
             init.address ? Result<std::string>(*init.address) : only_address());
  DROVER_CHECK(validate_address(address));
  DROVER_TRY(const ClusterFolder folder, shared_folder());
  if (has_server_key(folder) ||
      (std::filesystem::exists(connection_keys_file(folder, Port::door)) &&
       !std::filesystem::exists(folder.server_config()))) {
    return fail(
        Fault::conflict,
        "{} holds a cluster already; 'drover up' starts it, and DROVER_DIR names another folder",
        folder.path().string());
  }
  SettingList settings = {{"listen", toml_text(listen_address_for(address))},
                          {"port", std::to_string(init.port)}};
  if (host.allows_root) {
    settings.emplace_back("allow_root", "true");
  }
  DROVER_CHECK(change_settings(folder.server_config(), settings, S_IRUSR | S_IWUSR));
  DROVER_CHECK(change_host_settings(
      folder, shared_host_settings(name, {address, init.port}, name, host.allows_root), true));
  DROVER_CHECK(open_to_users(folder));
  DROVER_CHECK(ensure_keys(folder, name, init.runs_jobs));
  DROVER_TRY(const Exit exit, start(folder, host, format));
  if (format == Format::text) {
    print(
        fmt::format("Hosts reach it at {}, on TCP ports {} to {}. 'drover token' lets one join.\n",
                    address, init.port, init.port + 3));
  }
  return exit;
}

Result<Exit> make_token(const TokenArgs& args, Format format) {
  DROVER_TRY(Client client, connect());
  if (!local_host_settings().is_shared()) {
    return fail(Fault::unsupported,
                "no host can join a personal cluster; 'drover server init' makes a shared one");
  }
  const KeyPair key = make_key_pair();
  const HostRole role = args.user ? HostRole::user : args.role;
  Invitation wanted{key.public_key, role,
                    args.runs_jobs || role == HostRole::node || role == HostRole::desktop,
                    args.uses};
  wanted.is_for_server = args.is_for_server;
  wanted.nodes = args.nodes;
  wanted.uses = args.nodes.empty() ? args.uses : UINT32_MAX;
  const Duration lifetime = args.lifetime.value_or(
      args.nodes.empty() ? Duration(std::chrono::hours(1)) : std::chrono::days(365));
  if (args.user) {
    DROVER_TRY(wanted.holder, holder_named(*args.user));
  }
  DROVER_TRY(const KeyList keys, client.call<KeyList>(ManageKeys{wanted, lifetime}));
  const Invitation& granted = keys.invitations.back();
  JoinToken made{local_host_settings().server.value(),
                 {key, keys.server_key, args.nodes.empty() ? "" : keys.next_server_key},
                 args.user,
                 keys.server_addresses()};
  if (!made.other_servers.empty()) {
    made.server.host = made.other_servers.front();
    made.other_servers.erase(made.other_servers.begin());
  }
  made.server = is_guest(role) ? made.server.gate() : made.server;
  const std::string token = to_string(made);
  print((format == Format::json ? json::invitation(granted, token) : token) + "\n");
  if (format == Format::text) {
    report(fmt::format("until {}, this lets {} join with the role {}: drover {}join TOKEN",
                       format_local(granted.expires),
                       args.nodes.empty() ? counted(granted.uses, "host") : printable(args.nodes),
                       role_of(granted.role, granted.runs_jobs, granted.is_for_server),
                       granted.is_for_server ? "server " : ""));
  }
  return Exit::success;
}

Result<Exit> join_cluster(const std::string& token, const HostArgs& host, Format format) {
  DROVER_TRY(const JoinToken parsed, read_join_token(token));
  DROVER_TRY(const ClusterFolder folder,
             parsed.user ? ClusterFolder::create(ClusterFolder::personal_path()) : shared_folder());
  if (has_server_key(folder)) {
    return fail(Fault::conflict, "{} holds a server; set DROVER_DIR to another folder",
                folder.path().string());
  }
  DROVER_TRY(const HostSettings before, load_host_settings(folder));
  const std::string name =
      host.name.value_or(before.name == os::host_name() ? parsed.default_name() : before.name);
  // A node that has rebooted may have to wait until the server is sure that its old self is gone.
  constexpr Duration kLongestWait = std::chrono::hours(2);
  const os::SteadyTime deadline = os::steady_now() + kLongestWait;
  Result<Enrolled> joined = join_by_token(folder, parsed, name, host.allows_root);
  for (std::string told;
       !joined && joined.error().fault == Fault::busy && os::steady_now() < deadline;
       joined = join_by_token(folder, parsed, name, host.allows_root)) {
    if (std::exchange(told, joined.error().message) != joined.error().message) {
      report(told + "; waiting");
    }
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  DROVER_CHECK(joined);
  DROVER_CHECK(parsed.user ? Result<>{} : open_to_users(folder));
  DROVER_CHECK(stop_all(folder, {Daemon::agent, Daemon::door}));
  return start(folder, host, format);
}

Result<Exit> join_as_standby(const std::string& token, const std::optional<std::string>& address,
                             const HostArgs& host, Format format) {
  DROVER_TRY(const JoinToken parsed, read_join_token(token));
  DROVER_TRY(const std::string own, address ? Result<std::string>(*address) : only_address());
  DROVER_CHECK(validate_address(own));
  DROVER_TRY(const ClusterFolder folder, shared_folder());
  if (has_server_key(folder) && !folder.is_replicated()) {
    return fail(Fault::conflict, "{} holds a server; set DROVER_DIR to another folder",
                folder.path().string());
  }
  DROVER_TRY(const HostSettings before, load_host_settings(folder));
  const std::string name = host.name.value_or(before.name);
  if (os::PidFile::holder(folder.pid_file(Daemon::server))) {
    return fail(Fault::conflict,
                "this host is a server already, and a join that was interrupted goes on by itself; "
                "see 'drover server list'. To join anew, run 'drover server remove {}' on another "
                "host, and 'drover down' here",
                before.name);
  }
  DROVER_TRY(const Enrolled enrolled, join_by_token(folder, parsed, name, host.allows_root, own));
  if (!enrolled.server_files) {
    return fail(Fault::unsupported, "the server's release has no standbys; upgrade it first");
  }
  DROVER_CHECK(stop_all(folder, {Daemon::web, Daemon::gate, Daemon::agent, Daemon::door}));
  DROVER_CHECK(save_server_files(folder, *enrolled.server_files, own));
  DROVER_CHECK(open_to_users(folder));
  DROVER_TRY(const Exit exit, start(folder, host, format));
  DROVER_CHECK(host.stays_down ? Result<>{} : await_standby(folder, name, format));
  return exit;
}

Result<Exit> keys(const std::optional<std::string>& revoked, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const KeyList keys, client.call<KeyList>(ManageKeys{.revoke = revoked}));
  if (revoked && format == Format::text) {
    print(fmt::format("Revoked {}.\n", *revoked));
    return Exit::success;
  }
  json::List list;
  Table table({{"NAME"}, {"ROLE"}, {"KEY"}, {"NOTE"}});
  for (const HostKeys& host : keys.hosts) {
    format == Format::json
        ? list.add(json::host(host))
        : table.add({{host.name},
                     {role_of(host.role, !host.agent_key.empty(), !host.server_address.empty())},
                     {fingerprint(host.door_key)},
                     {fmt::format("issued {}{}{}{}", format_local(host.issued),
                                  host.holder.user.empty() ? "" : " to ", host.holder.user,
                                  host.awaits_review ? "; awaits 'drover review'" : "")}});
  }
  for (const Invitation& one : keys.invitations) {
    format == Format::json
        ? list.add(json::invitation(one, std::nullopt))
        : table.add({{"(token)"},
                     {role_of(one.role, one.runs_jobs, one.is_for_server)},
                     {fingerprint(one.key)},
                     {fmt::format("{}, until {}",
                                  one.nodes.empty() ? counted(one.uses, "use") + " left"
                                                    : "for " + one.nodes,
                                  format_local(one.expires))}});
  }
  format == Format::json ? list.close() : table.print();
  return Exit::success;
}

Result<Exit> rotate_host_keys(Format format) {
  DROVER_TRY(const auto own, joined_host());
  const auto& [folder, host] = own;
  DROVER_TRY(const ConnectionKeys present, load_connection_keys(folder, Port::door));
  DROVER_TRY(const Enrolled enrolled,
             enrol_host(folder, KnownServers(folder, host, Port::door), present, host.name));
  DROVER_CHECK(stop_all(folder, {Daemon::agent, Daemon::door}));
  DROVER_CHECK(bring_up(folder.path(), {}));
  print(format == Format::json ? json::host(enrolled.host) + "\n"
                               : fmt::format("Host {} has the new key {}.\n", host.name,
                                             fingerprint(enrolled.host.door_key)));
  return Exit::success;
}

Result<Exit> rotate_server_key(Format format) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(ClusterFolder::default_path()));
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const KeyList before, client.call<KeyList>(ManageKeys{}));
  DROVER_TRY(const KeyList after,
             client.call<KeyList>(ManageKeys{.retires_server_key = before.server_key}));
  const std::string word = key_to_word(after.server_key);
  // The local sockets of a personal cluster carry no announcements.
  DROVER_CHECK(host.is_shared() ? Result<>{} : trust(folder, after.server_key));
  print(format == Format::json
            ? json::texts({{"key", word}}) + "\n"
            : fmt::format(
                  "The server has a new key, and the hosts follow it. One that runs release 0.1.0, "
                  "or has\n"
                  "been away since before the last rotation, needs:\n  drover keys trust {}\n",
                  word));
  if (std::ranges::any_of(after.invitations,
                          [](const Invitation& one) { return !one.nodes.empty(); })) {
    report(
        "a standing token stops working at the second rotation after it was made; replace yours "
        "before the next");
  }
  return Exit::success;
}

Result<Exit> reload_host(Format format) {
  using namespace std::chrono_literals;
  DROVER_TRY(const auto own, joined_host());
  const ClusterFolder& folder = own.first;
  const os::Path pid_file = folder.pid_file(Daemon::agent);
  const auto agent = os::PidFile::holder(pid_file);
  if (!agent) {
    return fail(Fault::wrong_state,
                "no agent runs on this host; 'drover up' starts one, if it is a node");
  }
  std::filesystem::remove(folder.reload_problem());
  const auto last_read = std::filesystem::last_write_time(pid_file);
  if (::kill(*agent, SIGUSR1) != 0) {
    return os::failure("signal", "the agent");
  }
  for (const auto deadline = os::steady_now() + 30s;
       std::filesystem::last_write_time(pid_file) == last_read; std::this_thread::sleep_for(10ms)) {
    if (const auto problem = os::read_file(folder.reload_problem(), kibibytes(64))) {
      return fail(Fault::invalid, "{}; the settings stay as they were", *problem);
    }
    if (os::steady_now() > deadline) {
      return fail(Fault::system, "the agent has not read host.toml; see {}",
                  folder.log_file(Daemon::agent).native());
    }
  }
  print(format == Format::json ? json::reloaded({}) + "\n"
                               : "The agent has read host.toml again.\n");
  return Exit::success;
}

Result<Exit> trust_server_key(const std::string& word, Format format) {
  DROVER_TRY(const std::string key, key_from_word(trim(word)));
  DROVER_TRY(const auto own, joined_host());
  DROVER_CHECK(trust(own.first, key));
  print(format == Format::json ? json::texts({{"key", word}}) + "\n"
                               : "This host knows the server by its new key.\n");
  return Exit::success;
}

}  // namespace drover::frontend
