// The options of operators' and managers' commands.

#include "cli/command_line.hpp"
#include "cli/posix/user_commands.hpp"
#include "client/connection/node_selection.hpp"
#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend {

void CommandLine::add_nodes() {
  const auto add_action = [this](NodeAction action, const std::string& name,
                                 const std::string& what) -> CLI::App& {
    CLI::App& command =
        add(name, what, fmt::format("  drover {0} n17 n18\n  drover {0} 'n[001-128]'", name),
            [this, action] {
              node_change_.action =
                  node_change_.action == NodeAction::reboot ? NodeAction::reboot : action;
              return manage_nodes(node_change_, nodes_, format_);
            });
    command.add_option("NODES", nodes_, "Names, ranges, patterns, properties or states")
        ->required()
        ->type_name("");
    return command;
  };
  CLI::App& draining =
      add_action(NodeAction::drain, "drain", "Start no more jobs on nodes; those running go on");
  draining.add_option("--note", node_change_.note, "Why, for 'drover nodes'")->option_text("TEXT");
  draining.add_flag_callback(
      "--reboot", [this] { node_change_.action = NodeAction::reboot; },
      "Reboot each once it is empty, and resume it once it is healthy");
  draining.add_option("--at-once", node_change_.at_once, "How many may be rebooting (default: 4)")
      ->check(CLI::Range(size_t{1}, limits::kHosts))
      ->option_text("N")
      ->needs("--reboot");
  add_action(NodeAction::resume, "resume", "Put drained nodes back in service");
  add_action(NodeAction::abandon, "abandon", "Give up the jobs on nodes that you know to be dead");
  add_action(NodeAction::remove, "remove", "Take stopped nodes off the list");
}

void CommandLine::add_users() {
  CLI::App& users = add("user", "Say that a user has left, or has a new uid",
                        "  drover user retire ann\n  drover user keep bob", {});
  users.require_subcommand(1);
  const auto add_action = [&](UserAction action, const std::string& name, const std::string& what) {
    add(
        name, what, fmt::format("  drover user {} ann", name),
        [this, action] { return manage_user({action, word_}, format_); }, &users)
        .add_option("NAME", word_)
        ->required()
        ->type_name("");
  };
  add_action(UserAction::retire, "retire",
             "The person has left: end their jobs, tokens and keys, and hide their history from a "
             "later holder of the name");
  add_action(UserAction::keep, "keep", "The uid has changed, but the person is the same");
}

void CommandLine::add_policy_changes() {
  add("reload", "Put changes to drover.toml and hook.lua into force",
      "  drover reload\n  sudo drover reload --host",
      [this] { return is_for_host_ ? reload_host(format_) : reload(format_); })
      .add_flag("--host", is_for_host_, "Have this node's agent read host.toml again instead");
  add_config();
  CLI::App& boosting = add(
      "boost", "Move jobs up the line, or down", "  drover boost 12\n  drover boost --points 0 12",
      on_selection([this](const JobSelection& selection) {
        return control({.action = Action::boost, .boost = boost_}, selection, format_);
      }));
  add_selection(boosting, "Jobs or whole arrays");
  boosting.add_option("--points", boost_, "In place of any earlier boost (default: 1000000)")
      ->option_text("N");
  add_reserve();
  add("unreserve", "Remove a reservation", "  drover unreserve upgrade",
      [this] { return unreserve(word_, format_); })
      .add_option("NAME", word_)
      ->required()
      ->type_name("");
}

void CommandLine::add_config() {
  CLI::App& showing =
      add("config", "Show the configuration in force, with each value's source, or change it",
          "  drover config\n  drover config --only queues.short\n  drover config set "
          "queues.short.max_time 4h",
          [this] { return show_settings(word_, format_); });
  showing.add_option("--only", word_, "A key, or a section")->option_text("KEY");
  CLI::App& setting = add(
      "set", "Override a key of drover.toml, for good",
      "  drover config set queues.short.started false",
      [this] { return change_setting(word_, note_, format_); }, &showing);
  setting.add_option("KEY", word_)->required()->type_name("");
  setting.add_option("VALUE", note_, "As in TOML; text needs no quotes")->required()->type_name("");
  add(
      "unset", "Do as if drover.toml did not have a key",
      "  drover config unset queues.short.max_time",
      [this] { return change_setting(word_, std::nullopt, format_); }, &showing)
      .add_option("KEY", word_)
      ->required()
      ->type_name("");
  CLI::App& resetting = add(
      "reset", "Go back to what drover.toml says",
      "  drover config reset queues.short\n  drover config reset --all",
      [this] { return reset_settings(word_, format_); }, &showing);
  resetting.add_option_group("What")->require_option(1)->add_option("KEY", word_)->type_name("");
  resetting.get_option_group("What")->add_flag("--all")->description("Every key");
}

void CommandLine::add_reserve() {
  CLI::App& command =
      add("reserve", "Set nodes aside, for some jobs or for maintenance",
          "  drover reserve upgrade --start '2027-02-01 08:00' --duration 4h\n"
          "  drover reserve course --start 09:00 --duration 3h --count 4 --allow @students\n\n"
          "With no access list, no job may start there.",
          [this]() -> Result<Exit> {
            DROVER_TRY(reserve_.request.reservation.nodes, as_constraints(join(nodes_, ",")));
            return reserve(reserve_, format_);
          });
  Reservation& wanted = reserve_.request.reservation;
  const auto parse_time = [](const std::string& text) { return parse_moment(text, os::now()); };
  command.add_option("NAME", wanted.name)->required()->type_name("");
  add_parsed(command, "--start", "18:00, '2027-01-31 18:00', or 90m from now (default: now)",
             parse_time, [this](Time time) { reserve_.start = time; })
      ->option_text("TIME");
  CLI::Option* end =
      command
          .add_option("--end", reserve_.end, "Counted from the start (default: when it is removed)")
          ->option_text("TIME");
  add_parsed(command, "--duration", "In place of --end", parse_duration,
             [this](Duration length) { reserve_.duration = length; })
      ->option_text("DURATION")
      ->excludes(end);
  command
      .add_option("--count", reserve_.request.count,
                  "Only so many of the nodes: those that are free soonest")
      ->option_text("N");
  command
      .add_option("--nodes", nodes_,
                  "Names, ranges, patterns, properties or states (default: all nodes)")
      ->allow_extra_args(false)
      ->option_text("NODES");
  for (const auto& [option, names, help] :
       {std::tuple("--allow", &wanted.people, "Users and @groups to let in"),
        {"--accounts", &wanted.accounts, "Accounts to let in"},
        {"--queues", &wanted.queues, "Queues to let in"},
        {"--qos", &wanted.qos, "Qualities of service to let in"}}) {
    command.add_option(option, *names, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->option_text("NAMES");
  }
  add_parsed(command, "--max-time", "Let in any job with a time limit up to this", parse_duration,
             [&wanted](Duration limit) { wanted.max_time = limit; })
      ->option_text("DURATION");
  command.add_option("--note", wanted.note, "Why, for 'drover reservations'")->option_text("TEXT");
}

void CommandLine::add_host_options(CLI::App& command) {
  command.add_option("--name", host_.name, "This host's name in the cluster (default: its own)")
      ->option_text("NAME");
  command.add_flag("--allow-root", host_.allows_root, "Let root's jobs run");
  command.add_flag("--no-start", host_.stays_down, "Only write the files");
}

void CommandLine::add_standbys(CLI::App& server) {
  server.add_subcommand("etcd", "Have etcd decide which server leads, so that standbys can join");
  CLI::App& joining = add(
      "join", "Make this host a standby of a running cluster",
      "  sudo -u drover drover server join - < token.txt",
      [this] { return join_as_standby(word_, init_.address, host_, format_); }, &server);
  joining
      .add_option("TOKEN", word_,
                  "From 'drover token --role server'; - reads it from standard input")
      ->required()
      ->type_name("");
  joining
      .add_option("--address", init_.address,
                  "By which other hosts reach this one (default: its only one)")
      ->option_text("ADDRESS");
  add_host_options(joining);
  add(
      "list", "Show the leader, the standbys and their lag", "  drover server list",
      [this] { return list_servers(format_); }, &server);
  add(
      "switch", "Hand the lead over to a standby",
      "  drover server switch\n  drover server switch head2",
      [this] { return switch_leader(choice_, format_); }, &server)
      .add_option("NAME", choice_, "A standby that is in step (default: any)")
      ->type_name("");
  add(
      "remove", "Retire a standby, and revoke its keys", "  drover server remove head2",
      [this] { return remove_server(word_, format_); }, &server)
      .add_option("NAME", word_)
      ->required()
      ->type_name("");
}

void CommandLine::add_hosts() {
  CLI::App& server = *app_.add_subcommand("server", "Make a shared cluster, and give it standbys")
                          ->group(group_)
                          ->require_subcommand(1);
  CLI::App& init = add(
      "init", "Make a shared cluster in /var/lib/drover or DROVER_DIR, and start it",
      "  drover server init --address 10.0.0.1",
      [this] { return init_server(init_, host_, format_); }, &server);
  init.add_option("--address", init_.address,
                  "By which other hosts reach this one (default: its only one)")
      ->option_text("ADDRESS");
  init.add_option("--port", init_.port, "The first of four TCP ports (default: 15700)")
      ->check(CLI::Range(uint16_t{1}, kHighestPort))
      ->option_text("N");
  init.add_flag("--also-node", init_.runs_jobs, "Run jobs on this host too");
  add_host_options(init);
  add_standbys(server);

  CLI::App& token = add("token", "Print a token with which hosts can join",
                        "  drover token --uses 500 --expires 8h\n  drover token --role login\n  "
                        "drover token --user ann",
                        [this] { return make_token(token_, format_); });
  const auto parse_role = [this](const std::string& text) {
    token_.is_for_server = text == "server";
    return parse_host_role(token_.is_for_server ? "admin" : text);
  };
  add_parsed(token, "--role", "node (the default), desktop, login, admin or server", parse_role,
             [this](HostRole role) { token_.role = role; })
      ->option_text("ROLE");
  token.add_flag("--also-node", token_.runs_jobs, "A login or admin host that runs jobs too");
  token
      .add_option("--user", token_.user,
                  "For one user's own machine, which then acts as that user alone")
      ->option_text("NAME")
      ->excludes("--role")
      ->excludes("--also-node");
  token
      .add_option("--nodes", token_.nodes,
                  "For these nodes, which may join with it again and again, as diskless ones must")
      ->option_text("NODES")
      ->excludes("--role")
      ->excludes("--user")
      ->excludes("--also-node");
  token.add_option("--uses", token_.uses, "How many hosts (default: 1)")
      ->excludes("--nodes")
      ->check(CLI::Range(size_t{1}, limits::kHosts))
      ->option_text("N");
  add_parsed(token, "--expires", "After how long (default: 1h, or 365d with --nodes)",
             parse_duration, [this](Duration lifetime) { token_.lifetime = lifetime; })
      ->option_text("DURATION");

  CLI::App& joining =
      add("join", "Join this host to a cluster, and start it", "  drover join - < token.txt",
          [this] { return join_cluster(word_, host_, format_); });
  joining.add_option("TOKEN", word_, "From 'drover token'; - reads it from standard input")
      ->required()
      ->type_name("");
  add_host_options(joining);
}

void CommandLine::add_keys() {
  CLI::App& listing = add("keys", "List, revoke or rotate the keys of hosts",
                          "  drover keys\n  drover keys revoke n17",
                          [this] { return keys(std::nullopt, format_); });
  add(
      "revoke", "Cut a host off at once, or withdraw a token", "  drover keys revoke n17",
      [this] { return keys(word_, format_); }, &listing)
      .add_option("NAME", word_, "A host, a range or a pattern of them, or a token's key as listed")
      ->required()
      ->type_name("");
  add(
      "rotate", "Replace this host's keys; its jobs run on", "  drover keys rotate",
      [this] { return is_for_server_ ? rotate_server_key(format_) : rotate_host_keys(format_); },
      &listing)
      .add_flag("--server", is_for_server_, "The server's own key; the hosts follow by themselves");
  add(
      "trust", "Know the server by a new key", "  drover keys trust KEY",
      [this] { return trust_server_key(word_, format_); }, &listing)
      .add_option("KEY", word_, "From 'drover keys rotate --server'")
      ->required()
      ->type_name("");
}

void CommandLine::add_audit_and_review() {
  add_parsed(
      add("audit", "Print what operators and managers have done", "  drover audit --since 7d",
          [this] { return audit(report_.query.since, format_); }),
      "--since", "2027-01-31, or 7d ago (default: all that is kept)",
      [](const std::string& text) { return parse_past_moment(text, os::now()); },
      [this](Time time) { report_.query.since = time; })
      ->option_text("TIME");
  add("review", "After a restoration: see which jobs might run again, and let them",
      "  drover review\n  drover review --accept CODE", [this] { return review(choice_, format_); })
      .add_option("--accept", choice_, "Let jobs start; the code is at the end of the review")
      ->option_text("CODE");
}

}  // namespace drover::frontend
