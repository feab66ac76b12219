// The command qmgr, and its shorthands qenable, qdisable, qstart and qstop.

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "client/connection/job_names.hpp"
#include "client/text/terminal.hpp"
#include "core/base/assert.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/pbs/commands/layouts.hpp"
#include "dialects/pbs/commands/program.hpp"
#include "dialects/pbs/site/settings.hpp"
#include "dialects/pbs/status/nodes.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr std::string_view kQmgrHelp = R"(Usage: qmgr [-a] [-e] [-n] [-z] [-c COMMAND]
Shows and changes the server, its queues and its nodes, by a command or from standard input:
  create|delete|set|unset|list|print|active server|queue|node [NAMES] [ATTRIBUTE = VALUE, ...]
Changes last, and count for more than drover.toml; 'drover config' shows each value's source.
-a stops at an error, -e echoes, -n only checks the syntax, and -z prints no errors.
Examples:
  qmgr -c 'print server'
  qmgr -c 'set queue batch resources_max.walltime = 48:00:00'
)";

constexpr std::array kNouns = {"server", "queue", "node"};

std::string quoted_if_needed(const std::string& value) {
  const char mark = value.find('"') == std::string::npos ? '"' : '\'';
  return printable(value.find_first_of(" \t,;#'\"") == std::string::npos ? value
                                                                         : mark + value + mark);
}

/// Runs one statement against a fresh copy of the cluster's settings, and then sends the changes.
class StatementRunner {
 public:
  StatementRunner(Client& client, const Statement& statement, ConfigEditor site,
                  ClusterView cluster)
      : client_(&client),
        statement_(&statement),
        site_(std::move(site)),
        cluster_(std::move(cluster)) {}

  Result<> run(const std::vector<std::string>& active) {
    DROVER_TRY(const std::vector<ObjectRef> targets,
               choose(statement_->names.empty() ? active : statement_->names));
    if (statement_->verb == Verb::print && statement_->object == Object::server &&
        statement_->assignments.empty()) {
      print("#\n# Create queues and set their attributes.\n#\n");
      for (const QueueView& queue : cluster_.queues) {
        print_commands({Object::queue, queue.config.name});
      }
    }
    for (const ObjectRef& target : targets) {
      DROVER_CHECK(run_on(target));
    }
    DROVER_CHECK(site_.commit(*client_));
    for (const ManageNode& order : node_requests_) {
      DROVER_CHECK(client_->call<Done>(order));
    }
    return {};
  }

 private:
  [[nodiscard]] Result<std::vector<ObjectRef>> choose(const std::vector<std::string>& names) const {
    const Object object = statement_->object;
    if (object == Object::server) {
      const bool is_ours = std::ranges::all_of(names, is_our_server);
      return is_ours ? Result<std::vector<ObjectRef>>({{object, client_->server_name()}})
                     : unsupported("another server");
    }
    if (names.empty()) {
      return fail(Fault::invalid, "name the {}, or say @default for all",
                  kNouns.at(value_of(object)));
    }
    std::vector<ObjectRef> targets;
    for (const std::string& written : names) {
      const std::string name(cut(written, '@').first);
      if (statement_->verb == Verb::create) {
        targets.push_back({object, name});
      } else if (object == Object::node) {
        DROVER_TRY(const auto nodes, nodes_called(cluster_.nodes, name.empty() ? ":all" : name));
        std::ranges::for_each(
            nodes, [&](const NodeView& node) { targets.push_back({object, node.record.name}); });
      } else if (!name.empty() && queue(name) == nullptr) {
        return fail(Fault::unknown_queue, "there is no queue {}", quote(name));
      }
      for (const QueueView& one : cluster_.queues) {
        if (object == Object::queue && statement_->verb != Verb::create &&
            (name.empty() || one.config.name == name)) {
          targets.push_back({object, one.config.name});
        }
      }
    }
    return targets;
  }

  [[nodiscard]] const QueueView* queue(const std::string& name) const {
    const auto found = std::ranges::find(cluster_.queues, name,
                                         [](const QueueView& one) { return one.config.name; });
    return found == cluster_.queues.end() ? nullptr : &*found;
  }

  [[nodiscard]] NodeView node(const std::string& name) const {
    return nodes_called(cluster_.nodes, name).value().front();
  }

  Result<> run_on(const ObjectRef& target) {
    switch (statement_->verb) {
      case Verb::list:
        print_list(target);
        return {};
      case Verb::print:
        print_commands(target);
        return {};
      case Verb::remove:
        return remove(target);
      case Verb::create:
        DROVER_CHECK(create(site_, target));
        [[fallthrough]];
      case Verb::set:
      case Verb::unset:
        for (const Assignment& assignment : statement_->assignments) {
          DROVER_CHECK(change(target, assignment));
        }
        return {};
      case Verb::active:
      case Verb::quit:
        break;  // Qmgr handles these two itself.
    }
    DROVER_UNREACHABLE();
  }

  Result<> change(const ObjectRef& target, const Assignment& assignment) {
    const std::string value = join(assignment.values, ",");
    if (target.object == Object::node && assignment.name == "note") {
      node_requests_.push_back({NodeAction::annotate, target.name, value});
    } else if (target.object == Object::node && assignment.name == "state") {
      DROVER_CHECK(check_choice(value, "offline free"));
      const bool drains = (value == "offline") != (assignment.change == Change::take);
      node_requests_.push_back({drains ? NodeAction::drain : NodeAction::resume, target.name});
    } else {
      DROVER_TRY(const std::string no_effect, assign(site_, target, assignment));
      if (assignment.name == "np" && statement_->verb == Verb::set &&
          parse_integer<uint32_t>(value) > node(target.name).record.capacity.cores) {
        warn("a node offers no more cores than it has, or than slots in its host.toml says");
      }
      if (!no_effect.empty() && !assignment.values.empty()) {
        warn(fmt::format("{} has no effect: {}", assignment.name, no_effect));
      }
    }
    return {};
  }

  Result<> remove(const ObjectRef& target) {
    if (target.object == Object::server) {
      return unsupported("deleting the server");
    }
    if (target.object == Object::queue && queue(target.name)->jobs.live() > 0) {
      return fail(Fault::wrong_state, "Cannot delete busy queue; move or delete its jobs first");
    }
    if (target.object == Object::node && !node(target.name).record.facts.system.empty()) {
      DROVER_CHECK(client_->call<Done>(ManageNode{NodeAction::remove, target.name}));
    }
    site_.remove(target.section());
    return {};
  }

  [[nodiscard]] bool is_asked_for(const std::string& name) const {
    const std::vector<Assignment>& asked = statement_->assignments;
    return asked.empty() || std::ranges::any_of(asked, [&](const Assignment& one) {
             return one.name == name || one.name == cut(name, '.').first;
           });
  }

  void print_list(const ObjectRef& target) const {
    std::vector<Attribute> all =
        target.object == Object::node
            ? attributes_of(node(target.name), client_->server_name(), Variant::torque)
            : listed(attributes_in(site_, target));
    StateCounts jobs;
    for (const QueueView& one : cluster_.queues) {
      jobs += target.object == Object::server || one.config.name == target.name ? one.jobs
                                                                                : StateCounts{};
    }
    if (target.object != Object::node) {
      std::ranges::move(count_attributes(jobs), std::inserter(all, all.begin() + 1));
    }
    const std::string noun = kNouns.at(value_of(target.object));
    print(fmt::format("{}{} {}\n", uppercase(noun.substr(0, 1)), noun.substr(1), target.name));
    for (const auto& [name, value] : all) {
      print(is_asked_for(name)
                ? fmt::format("\t{} = {}\n", name, printable(std::get<std::string>(value)))
                : "");
    }
    print("\n");
  }

  void print_commands(const ObjectRef& target) const {
    std::string head = "server";
    if (target.object == Object::server) {
      print("#\n# Set server attributes.\n#\n");
    } else {
      head = fmt::format("{} {}", kNouns.at(value_of(target.object)), target.name);
      print(fmt::format("#\n# Create and define {0}\n#\ncreate {0}\n", head));
    }
    for (const auto& [name, values] : attributes_in(site_, target)) {
      for (const std::string& value : is_asked_for(name) ? values : Values{}) {
        print(fmt::format("set {} {} {} {}\n", head, name,
                          value == values.front() ? "=" : "+=", quoted_if_needed(value)));
      }
    }
  }

  Client* client_;
  const Statement* statement_;
  ConfigEditor site_;
  ClusterView cluster_;
  std::vector<ManageNode> node_requests_;
};

Result<> execute_on_server(Client& client, const Statement& statement,
                           const std::vector<std::string>& active) {
  DROVER_TRY(ConfigEditor site, ConfigEditor::fetch(client));
  DROVER_TRY(ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  return StatementRunner(client, statement, std::move(site), std::move(cluster)).run(active);
}

class Qmgr {
 public:
  Qmgr(const ParsedArguments& words, std::optional<Client> client)
      : words_(&words), client_(std::move(client)) {}

  /// Runs each statement in the text. Returns false after quit, or after an error with -a.
  bool execute(std::string_view text) {
    return std::ranges::all_of(split_statements(text), [&](const RawStatement& raw) {
      print(words_->has('e') ? printable(raw.text) + "\n" : "");
      const Result<Statement> statement = parse_statement(raw.text);
      if (const Result<> done =
              statement.and_then([&](const Statement& one) { return execute(one); });
          !done) {
        status_ = exit_code_of(done.error());
        if (!words_->has('z')) {
          report(fmt::format("{}, in: {}", torque_message(done.error()), raw.text));
        }
        return !words_->has('a');
      }
      return statement->verb != Verb::quit;
    });
  }

  [[nodiscard]] int status() const { return status_; }

 private:
  Result<> execute(const Statement& statement) {
    if (statement.verb == Verb::active) {
      active_[statement.object] = statement.names;
    }
    const bool is_for_server =
        client_ && statement.verb != Verb::active && statement.verb != Verb::quit;
    return is_for_server ? execute_on_server(*client_, statement, active_[statement.object])
                         : Result<>{};
  }

  const ParsedArguments* words_;
  std::optional<Client> client_;
  std::map<Object, std::vector<std::string>> active_;
  int status_ = 0;
};

Result<int> qmgr(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, "ac:enz"));
  DROVER_CHECK(std::ranges::all_of(words.operands, is_our_server) ? Result<>{}
                                                                  : unsupported("another server"));
  std::optional<Client> client;
  if (!words.has('n')) {
    DROVER_TRY(Client connected, connect_with({}));
    client.emplace(std::move(connected));
  }
  Qmgr manager(words, std::move(client));
  if (words.has('c') || !is_terminal(stdin)) {
    DROVER_TRY(const std::string text,
               words.has('c') ? *words.value('c')
                              : os::read_all(STDIN_FILENO, "the commands", limits::kScript));
    manager.execute(text);
    return manager.status();
  }
  std::string line;
  do {
    print("Qmgr: ");
    std::fflush(stdout);
  } while (std::getline(std::cin, line) && manager.execute(line));
  return manager.status();
}

Result<int> switch_queues(const Arguments& arguments, const std::string& attribute,
                          const std::string& value) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, ""));
  if (words.operands.empty()) {
    return fail(Fault::invalid, "name the queues, or say @server for all");
  }
  DROVER_TRY(Client client, connect_with({}));
  return for_each_operand(words.operands, [&](const std::string& queue) {
    return execute_on_server(
        client, {Verb::set, Object::queue, {queue}, {{attribute, Change::set, {value}}}}, {});
  });
}

}  // namespace

constexpr Program kQmgr{"qmgr", kQmgrHelp, qmgr};

constexpr Program kQenable{
    "qenable", "Usage: qenable QUEUE...\nLets queues accept jobs.\n",
    [](const Arguments& words) { return switch_queues(words, "enabled", "True"); }};
constexpr Program kQdisable{
    "qdisable",
    "Usage: qdisable QUEUE...\nKeeps queues from accepting jobs. Those in them still run.\n",
    [](const Arguments& words) { return switch_queues(words, "enabled", "False"); }};
constexpr Program kQstart{
    "qstart", "Usage: qstart QUEUE...\nLets the jobs in queues start.\n",
    [](const Arguments& words) { return switch_queues(words, "started", "True"); }};
constexpr Program kQstop{
    "qstop",
    "Usage: qstop QUEUE...\nKeeps the jobs in queues from starting. Those running go on.\n",
    [](const Arguments& words) { return switch_queues(words, "started", "False"); }};

}  // namespace drover::frontend::pbs
