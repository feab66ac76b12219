#include <CLI/CLI.hpp>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "cli/commands.hpp"
#include "cli/dates.hpp"
#include "cli/host_commands.hpp"
#include "cli/job_names.hpp"
#include "cli/policy_commands.hpp"
#include "cli/terminal.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace drover::cli {
namespace {

/// Builds the options, and then runs the subcommand that was chosen.
class CommandLine {
 public:
  /// Building every command takes a millisecond, so an everyday one is built alone.
  explicit CommandLine(std::string_view chosen) {
    app_.set_version_flag("--version", "drover " DROVER_VERSION);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(28);
    app_.footer(
        "Examples:\n"
        "  drover run job.sh             start a personal cluster if needed, and run a script\n"
        "  drover submit --cores 4 --time 90m job.sh\n"
        "  drover why 12                 why job 12 waits, or how it ended\n\n"
        "'drover COMMAND --help' has more. DROVER_DIR selects the cluster's folder.");
    constexpr auto kEveryday = std::to_array<std::pair<std::string_view, void (CommandLine::*)()>>({
        {"run", &CommandLine::add_run},
        {"submit", &CommandLine::add_submit},
        {"shell", &CommandLine::add_shell},
        {"jobs wait why logs fetch", &CommandLine::add_watching},
    });
    for (const auto& [names, add_commands] : kEveryday) {
      if (is_one_of(chosen, names)) {
        (this->*add_commands)();
        return;
      }
    }
    for (const auto& [names, add_commands] : kEveryday) {
      (this->*add_commands)();
    }
    add_changing();
    add_cluster();
    add_policy_views();
    app_.add_subcommand("sim", "Replay a workload log through the planner")->group(group_);
    add_nodes();
    add_policy_changes();
    add_hosts();
    add_keys();
    app_.add_subcommand("import", "'import torque' takes over a Torque and Maui site")
        ->group(group_);
    app_.add_subcommand("repair", "Save what can be read of a damaged store")->group(group_);
  }

  int run(std::vector<std::string> words) {
    if (!words.empty() && is_one_of(words.front(), "sim import repair")) {
      const os::Path program = os::sibling_program("drover-" + words.front());
      words.front() = "drover";
      ::execv(program.c_str(), os::c_strings(words).data());
      return exit_code_or_report(os::failure("run", program.native()));
    }
    // What follows -- belongs to the job, whatever it looks like.
    if (const auto dashes = std::ranges::find(words, "--");
        dashes != words.end() &&
        (words.front() == "submit" || words.front() == "run" || words.front() == "shell")) {
      submit_.after_dashes.emplace(dashes + 1, words.end());
      words.erase(dashes, words.end());
    }
    std::ranges::reverse(words);
    try {
      app_.parse(words);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      return refuse(error.what());
    }
    if (has_option_after_script()) {
      return refuse("an option follows the script");
    }
    if (!action_) {
      print(app_.help());
      return value_of(Exit::usage);
    }
    const Result<Exit> exit = action_();
    if (!exit) {
      report(exit.error().message);
    }
    return value_of(exit.value_or(Exit::failure));
  }

 private:
  using Body = std::function<Result<Exit>()>;

  /// It could be meant for Drover or for the script, and a wrong guess at --output costs a file.
  [[nodiscard]] bool has_option_after_script() const {
    const auto is_script = [](const CLI::Option* option) { return option->get_name() == "SCRIPT"; };
    return std::ranges::any_of(app_.get_subcommands(), [&](const CLI::App* command) {
      const auto& order = command->parse_order();
      return !std::all_of(std::ranges::find_if(order, is_script), order.end(), is_script);
    });
  }

  [[nodiscard]] int refuse(const std::string& mistake) const {
    const auto chosen = app_.get_subcommands();
    const CLI::Option* script = chosen.empty() ? nullptr : chosen[0]->get_option_no_throw("SCRIPT");
    if (script != nullptr && script->count() > 0) {
      report(mistake + "; Drover's options go before the script, and the script's own after --");
    } else if (chosen.empty()) {
      report(mistake + "; 'drover --help' lists the commands");
    } else {
      report(fmt::format("{}; see 'drover {} --help'", mistake, chosen[0]->get_name()));
    }
    return value_of(Exit::usage);
  }

  CLI::App& add(const std::string& name, const std::string& what, const std::string& examples,
                Body action, CLI::App* parent = nullptr) {
    CLI::App& command =
        *(parent == nullptr ? app_ : *parent).add_subcommand(name, what)->group(group_);
    command.footer("Examples:\n" + examples);
    command.add_flag_callback("--json", [this] { format_ = Format::json; }, "Print JSON");
    // A subcommand's own comes first.
    command.callback([this, action = std::move(action)] { action_ = action_ ? action_ : action; });
    return command;
  }

  /// Hands each value through one of Drover's own parsers.
  template <class Parse, class Store>
  static CLI::Option* add_parsed(CLI::App& command, const std::string& name,
                                 const std::string& help, Parse parse, const Store& store) {
    return command.add_option(name, CLI::callback_t([=](const CLI::results_t& values) {
                                for (const std::string& value : values) {
                                  const auto parsed = parse(value);
                                  if (!parsed) {
                                    throw CLI::ValidationError(parsed.error().message);
                                  }
                                  store(*parsed);
                                }
                                return true;
                              }),
                              help);
  }

  CLI::Option* add_ids(CLI::App& command, const std::string& help) {
    return add_parsed(command, "ID", help, parse_job_name,
                      [this](const JobId& id) { jobs_.ids.push_back(id); })
        ->expected(1, -1)
        ->allow_extra_args();
  }

  /// With `only`, just those.
  void add_job_options(CLI::App& command, std::string_view only = "") {
    for (const JobOption& option : job_options()) {
      if (!only.empty() && !is_one_of(option.name, only)) {
        continue;
      }
      const std::string flag = fmt::format("--{}", option.name);
      const std::string spellings = flag + (option.name == "licence" ? ",--license" : "");
      const auto choose = [this, &option, flag](const std::string& value) {
        submit_.choices.push_back({&option, value, flag});
      };
      CLI::Option* added =
          option.value_name.empty()
              ? command.add_flag_callback(
                    flag, [choose] { choose("true"); }, std::string(option.help))
              : add_parsed(
                    command, spellings, std::string(option.help),
                    [](const std::string& value) { return Result<std::string>(value); }, choose)
                    ->option_text(std::string(option.value_name))
                    ->take_all();
      added->group(only.empty() ? "Job options, also valid on #DROVER lines" : "Changes");
    }
  }

  void add_from(CLI::App& command) {
    command
        .add_option("--from", submit_.from,
                    "Many jobs, all or none, from JSON Lines (- is standard input)")
        ->option_text("FILE");
  }

  void add_slots(CLI::App& command) {
    command
        .add_option("--slots", size_.slots,
                    "Cores that the node offers (default: as last time, else all)")
        ->check(CLI::Range(1U, limits::kCores))
        ->option_text("N");
  }

  void add_run() {
    CLI::App& running =
        add("run", "Start the cluster if needed, run scripts, and show how they ended",
            "  drover run job.sh\n"
            "  drover run --chain sweep.sh merge.sh\n"
            "  drover run --array 1-100 -- ./simulate --fast\n\n"
            "The exit status is 0 only if every job succeeded.",
            [this] { return cli::run(submit_, size_, format_); });
    running.add_option("SCRIPT", submit_.operands, "Scripts, each a job; or -- COMMAND ARG...")
        ->type_name("");
    running.add_flag("--chain", submit_.chain, "Start each job only if the one before succeeded");
    add_slots(running);
    add_job_options(running);
    add_from(running);
  }

  void add_submit() {
    CLI::App& submitting =
        add("submit", "Queue a script or a command, and print its id",
            "  drover submit --cores 4 --mem 1.5G --time 90m job.sh input.dat\n"
            "  drover submit --array 1-1000%50 --output 'logs/{index}.txt' sweep.sh\n"
            "  drover submit --after-ok 12 -- tar czf results.tgz results\n"
            "  drover submit --from jobs.jsonl\n"
            "  drover submit --dry-run --json old-job.pbs",
            [this] { return submit(submit_, format_); });
    submitting
        .add_option("SCRIPT", submit_.operands,
                    "A script (- is standard input) and its arguments, after -- if any starts with "
                    "a dash; or -- COMMAND ARG...")
        ->type_name("");
    submitting.add_flag("--dry-run", submit_.dry_run, "Show what is asked for, with no server");
    add_job_options(submitting);
    add_from(submitting);
  }

  void add_shell() {
    CLI::App& interactive =
        add("shell", "Work inside a job, on this terminal",
            "  drover shell --cores 4 --time 1h\n  drover shell --gpus 1 -- nvidia-smi\n\n"
            "The exit status is the job's. Leaving cancels it.",
            [this] { return shell(submit_); });
    interactive.remove_option(interactive.get_option("--json"));
    add_job_options(interactive);
  }

  void add_watching() {
    CLI::App& listing = add("jobs", "List live jobs",
                            "  drover jobs --all\n  drover jobs --state failed --members\n  drover "
                            "jobs --json 12 '13[4]'",
                            [this] { return jobs(jobs_, format_); });
    add_ids(listing, "Only these, finished or not");
    listing.add_flag("-a,--all", jobs_.all, "Finished jobs too");
    listing.add_flag("--members", jobs_.members, "A row for each member of an array");
    listing.add_option("--user", jobs_.user, "Only this user's")->option_text("NAME");
    listing.add_option("--queue", jobs_.queue, "Only this queue's")->option_text("NAME");
    add_parsed(listing, "--state", "Only those in this state", parse_state, [this](State state) {
      jobs_.state = state;
    })->option_text("STATE");

    add_ids(add("wait", "Block until jobs have ended",
                "  drover wait\n  drover wait 12 13 && echo both succeeded",
                [this] { return wait(jobs_.ids, format_); }),
            "Default: all of yours");

    const auto add_one_id = [this](CLI::App& command) {
      add_parsed(command, "ID", "A job, array or member", parse_job_name, [this](const JobId& id) {
        id_ = id;
      })->required();
    };
    add_one_id(add("why", "Say why a job waits and when it should start, or how it ended",
                   "  drover why 12\n  drover why '13[4]'", [this] { return why(id_, format_); }));

    CLI::App& output =
        add("logs", "Print a job's output", "  drover logs 12\n  drover logs -f '13[4]'",
            [this] { return logs(id_, follow_, format_); });
    add_one_id(output);
    output.add_flag("-f,--follow", follow_, "Keep printing until the job ends")->excludes("--json");
    CLI::App& fetching =
        add("fetch", "Collect output that a node could not deliver",
            "  drover fetch 12 --to rescued", [this] { return fetch(id_, target_, format_); });
    add_one_id(fetching);
    fetching.add_option("--to", target_, "Where to make a folder for each attempt (default: here)")
        ->option_text("FOLDER");
  }

  void add_changing() {
    const auto add_control = [this](Action action, const std::string& name,
                                    const std::string& what) {
      CLI::App& command =
          add(name, what, fmt::format("  drover {0} 12 '13[4]'\n  drover {0} --all", name),
              [this, action]() -> Result<Exit> {
                if (jobs_.ids.empty() && !jobs_.all) {
                  report("name the jobs, or say --all for all of yours");
                  return Exit::usage;
                }
                return control({action}, jobs_.ids, format_);
              });
      command.add_flag("--all", jobs_.all, "All of your jobs")
          ->excludes(add_ids(command, "Jobs, arrays or members"));
    };
    add_control(Action::cancel, "cancel", "End jobs: TERM, a grace period, then KILL");
    add_control(Action::hold, "hold", "Keep jobs from starting");
    add_control(Action::release, "release", "Let held jobs start");
    add_control(Action::requeue, "requeue", "Stop running jobs, and queue them again");
    CLI::App& altering =
        add("alter", "Change what jobs ask for",
            "  drover alter --time 2h --mem 8G 12\n  drover alter --queue long 12 13",
            [this] { return alter(jobs_.ids, submit_.choices, format_); });
    add_ids(altering, "Jobs or whole arrays")->required();
    add_job_options(altering,
                    "name queue account qos reservation nodes cores mem gpus resource licence time "
                    "priority start-after mail mail-to");
  }

  void add_cluster() {
    add("status", "Sum up the cluster", "  drover status --json",
        [this] { return status(format_); });
    add("nodes", "List nodes and their use", "  drover nodes", [this] { return nodes(format_); });
    add("queues", "List queues, their defaults and limits", "  drover queues",
        [this] { return queues(format_); });

    CLI::App& starting =
        add("up", "Start the personal cluster, or this host's part of a shared one",
            "  drover up\n  drover up --slots 8 --mem 16G", [this] { return up(size_, format_); });
    add_slots(starting);
    add_parsed(starting, "--mem", "Memory that the node offers (default: as last time, else all)",
               parse_size, [this](Bytes size) { size_.memory = size; })
        ->option_text("SIZE");
    add("down", "Stop what up starts; running jobs go on, and queued ones are kept",
        "  drover down\n  drover cancel --all && drover wait && drover down",
        [this] { return down(format_); });
  }

  void add_policy_views() {
    CLI::App& free = add("available", "Show what you could start right now",
                         "  drover available\n  drover available --queue short",
                         [this] { return available(who_, format_); });
    for (const auto& [option, name] : {std::pair("--queue", &who_.queue),
                                       {"--account", &who_.account},
                                       {"--group", &who_.group},
                                       {"--qos", &who_.qos}}) {
      free.add_option(option, *name, "As for submit")->option_text("NAME");
    }
    add("fairshare", "Show who has used what, against what is due to them", "  drover fairshare",
        [this] { return fairshare(format_); });
    add("reservations", "List reservations", "  drover reservations",
        [this] { return reservations(format_); });
  }

  void add_policy_changes() {
    add("reload", "Put changes to drover.toml into force", "  drover reload",
        [this] { return reload(format_); });
    add_config();
    CLI::App& boosting = add(
        "boost", "Move jobs up the line, or down",
        "  drover boost 12\n  drover boost --points 0 12",
        [this] { return control({.action = Action::boost, .boost = boost_}, jobs_.ids, format_); });
    add_ids(boosting, "Jobs or whole arrays")->required();
    boosting.add_option("--points", boost_, "In place of any earlier boost (default: 1000000)")
        ->option_text("N");
    add_reserve();
    add("unreserve", "Remove a reservation", "  drover unreserve upgrade",
        [this] { return unreserve(word_, format_); })
        .add_option("NAME", word_)
        ->required()
        ->type_name("");
  }

  void add_config() {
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
    setting.add_option("VALUE", note_, "As in TOML; text needs no quotes")
        ->required()
        ->type_name("");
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

  void add_reserve() {
    CLI::App& command =
        add("reserve", "Set nodes aside, for some jobs or for maintenance",
            "  drover reserve upgrade --start '2027-02-01 08:00' --duration 4h\n"
            "  drover reserve course --start 09:00 --duration 3h --count 4 --allow @students\n\n"
            "With no access list, no job may start there.",
            [this] { return reserve(reserve_, format_); });
    Reservation& wanted = reserve_.request.reservation;
    const auto parse_time = [](const std::string& text) { return parse_moment(text, os::now()); };
    command.add_option("NAME", wanted.name)->required()->type_name("");
    add_parsed(command, "--start", "18:00, '2027-01-31 18:00', or 90m from now (default: now)",
               parse_time, [this](Time time) { reserve_.start = time; })
        ->option_text("TIME");
    CLI::Option* end = command
                           .add_option("--end", reserve_.end,
                                       "Counted from the start (default: when it is removed)")
                           ->option_text("TIME");
    add_parsed(command, "--duration", "In place of --end", parse_duration,
               [this](Duration length) { reserve_.duration = length; })
        ->option_text("DURATION")
        ->excludes(end);
    command
        .add_option("--count", reserve_.request.count,
                    "Only so many of the nodes: those that are free soonest")
        ->option_text("N");
    for (const auto& [option, names, help] :
         {std::tuple("--nodes", &wanted.nodes, "Names or properties (default: all nodes)"),
          {"--allow", &wanted.people, "Users and @groups to let in"},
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
    command.add_option("--note", wanted.note, "Why, for 'drover reservations'")
        ->option_text("TEXT");
  }

  void add_nodes() {
    group_ = "Administration";
    const auto add_action = [this](NodeAction action, const std::string& name,
                                   const std::string& what) -> CLI::App& {
      CLI::App& command = add(name, what, fmt::format("  drover {} n17 n18", name), [this, action] {
        return manage_nodes(action, nodes_, note_, format_);
      });
      command.add_option("NODE", nodes_)->required()->type_name("");
      return command;
    };
    add_action(NodeAction::drain, "drain", "Start no more jobs on nodes; those running go on")
        .add_option("--note", note_, "Why, for 'drover nodes'")
        ->option_text("TEXT");
    add_action(NodeAction::resume, "resume", "Put drained nodes back in service");
    add_action(NodeAction::abandon, "abandon",
               "Give up the jobs on nodes that you know to be dead");
    add_action(NodeAction::remove, "remove", "Take stopped nodes off the list");
  }

  void add_host_options(CLI::App& command) {
    command.add_option("--name", host_.name, "This host's name in the cluster (default: its own)")
        ->option_text("NAME");
    command.add_flag("--allow-root", host_.allows_root, "Let root's jobs run");
    command.add_flag("--no-start", host_.stays_down, "Only write the files");
  }

  void add_hosts() {
    CLI::App& server = *app_.add_subcommand("server", "'server init' makes a shared cluster")
                            ->group(group_)
                            ->require_subcommand(1);
    CLI::App& init = add(
        "init", "Make a shared cluster in /var/lib/drover or DROVER_DIR, and start it",
        "  drover server init --address 10.0.0.1",
        [this] { return init_server(init_, host_, format_); }, &server);
    init.add_option("--address", init_.address,
                    "By which other hosts reach this one (default: its only one)")
        ->option_text("ADDRESS");
    init.add_option("--port", init_.port, "The first of two TCP ports (default: 15700)")
        ->check(CLI::Range(1, UINT16_MAX - 1))
        ->option_text("N");
    init.add_flag("--also-node", init_.runs_jobs, "Run jobs on this host too");
    add_host_options(init);

    CLI::App& token = add("token", "Print a token with which hosts can join",
                          "  drover token --uses 500 --expires 8h\n  drover token --role login",
                          [this] { return make_token(token_, format_); });
    add_parsed(token, "--role", "node (the default), login or admin", parse_host_role,
               [this](HostRole role) { token_.role = role; })
        ->option_text("ROLE");
    token.add_flag("--also-node", token_.runs_jobs, "A login or admin host that runs jobs too");
    token.add_option("--uses", token_.uses, "How many hosts (default: 1)")
        ->check(CLI::Range(size_t{1}, limits::kHosts))
        ->option_text("N");
    add_parsed(token, "--expires", "After how long (default: 1h)", parse_duration,
               [this](Duration lifetime) { token_.lifetime = lifetime; })
        ->option_text("DURATION");

    CLI::App& joining =
        add("join", "Join this host to a cluster, and start it", "  drover join - < token.txt",
            [this] { return join_cluster(word_, host_, format_); });
    joining.add_option("TOKEN", word_, "From 'drover token'; - reads it from standard input")
        ->required()
        ->type_name("");
    add_host_options(joining);
  }

  void add_keys() {
    CLI::App& listing = add("keys", "List, revoke or rotate the keys of hosts",
                            "  drover keys\n  drover keys revoke n17",
                            [this] { return keys(std::nullopt, format_); });
    add(
        "revoke", "Cut a host off at once, or withdraw a token", "  drover keys revoke n17",
        [this] { return keys(word_, format_); }, &listing)
        .add_option("NAME", word_, "A host, or a token's key as listed")
        ->required()
        ->type_name("");
    add(
        "rotate", "Replace this host's keys; its jobs run on", "  drover keys rotate",
        [this] { return is_for_server_ ? rotate_server_key(format_) : rotate_host_keys(format_); },
        &listing)
        .add_flag("--server", is_for_server_,
                  "The server's own key, which every host must then trust");
    add(
        "trust", "Know the server by a new key", "  drover keys trust KEY",
        [this] { return trust_server_key(word_, format_); }, &listing)
        .add_option("KEY", word_, "From 'drover keys rotate --server'")
        ->required()
        ->type_name("");
  }

  CLI::App app_{"Drover runs batch jobs, and never loses one.", "drover"};
  Body action_;
  Format format_ = Format::text;
  SubmitArgs submit_;
  JobsArgs jobs_;
  NodeSize size_;
  JobId id_;
  bool follow_ = false;
  std::optional<std::string> target_;
  std::vector<std::string> nodes_;
  std::string note_;
  Credentials who_;
  ReserveArgs reserve_;
  int64_t boost_ = 1'000'000;
  HostArgs host_;
  InitArgs init_;
  TokenArgs token_;
  std::string word_;
  bool is_for_server_ = false;
  std::string group_ = "Commands";
};

}  // namespace
}  // namespace drover::cli

int main(int argc, char** argv) {
  using namespace drover::cli;
  return run_program(
      [&] { return CommandLine(argc > 1 ? argv[1] : "").run({argv + 1, argv + argc}); });
}
