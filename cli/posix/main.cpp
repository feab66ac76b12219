#include <unistd.h>

#include <algorithm>

#include "cli/command_line.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover::frontend {
namespace {

constexpr std::string_view kForAdministrators = "Administration";

/// A subcommand that another program carries out, so that `drover` itself stays small and starts
/// quickly.
struct Delegated {
  std::string_view name;
  std::string_view program;
  std::string_view group;
  std::string_view what;
};

constexpr auto kDelegated = std::to_array<Delegated>({
    {"sim", "sim", "Commands", "Replay a workload log through the planner"},
    {"doctor", "doctor", "Commands", "Name what is wrong, and how to mend it"},
    {"pool", "pool", kForAdministrators, "List the pools of nodes, or add one of pilots"},
    {"import", "import", kForAdministrators, "'import torque' takes over a Torque and Maui site"},
    {"backup", "store", kForAdministrators, "Save the store, keys and configuration"},
    {"restore", "store", kForAdministrators, "Put a backup in the store's place"},
    {"check", "store", kForAdministrators, "Look for damage in the store, or in a backup"},
    {"repair", "store", kForAdministrators, "Save what can be read of a damaged store"},
});

int exec_delegated(const Delegated& command, std::vector<std::string> words) {
  const os::Path program = os::sibling_program(fmt::format("drover-{}", command.program));
  if (command.program == command.name) {
    words.erase(words.begin());
  }
  words.insert(words.begin(), "drover");
  ::execv(program.c_str(), os::c_strings(words).data());
  return exit_code_or_report(
      errno == ENOENT
          ? fail(Fault::system, "'drover {}' is not installed here; it comes with the server",
                 command.name)
          : os::failure("run", program.native()));
}

}  // namespace

CommandLine::CommandLine(std::string_view chosen) : CommandLine() {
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
      {"jobs wait why logs fetch script", &CommandLine::add_watching},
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
  add_budget_views();
  add_monitoring();
  add_delegated();
  group_ = kForAdministrators;
  add_nodes();
  add_users();
  add_policy_changes();
  add_budget_changes();
  add_hook();
  add_hosts();
  add_keys();
  add_delegated();
  add_audit_and_review();
}

void CommandLine::add_delegated() {
  for (const Delegated& command : kDelegated) {
    if (command.group == group_) {
      app_.add_subcommand(std::string(command.name), std::string(command.what))->group(group_);
    }
  }
}

int CommandLine::run(std::vector<std::string> words) {
  read_help_as_option(words);
  for (const Delegated& command : kDelegated) {
    if (!words.empty() && words.front() == command.name) {
      return exec_delegated(command, std::move(words));
    }
  }
  if (words.size() > 1 && words[0] == "server" && words[1] == "etcd") {
    return exec_delegated({"server etcd", "store"}, std::move(words));
  }
  return parse_and_run(std::move(words));
}

}  // namespace drover::frontend

int main(int argc, char** argv) {
  using namespace drover::frontend;
  return run_program(
      [&] { return CommandLine(argc > 1 ? argv[1] : "").run({argv + 1, argv + argc}); });
}
