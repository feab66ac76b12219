#include <unistd.h>

#include <algorithm>

#include "cli/command_line.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "os/process.hpp"

namespace drover::cli {
namespace {

constexpr std::string_view kForAdministrators = "Administration";

/// A command that is a program apart, so that the everyday ones stay small.
struct Delegated {
  std::string_view name;
  std::string_view program;
  std::string_view group;
  std::string_view what;
};

constexpr auto kDelegated = std::to_array<Delegated>({
    {"sim", "sim", "Commands", "Replay a workload log through the planner"},
    {"doctor", "doctor", "Commands", "Name what is wrong, and how to mend it"},
    {"import", "import", kForAdministrators, "'import torque' takes over a Torque and Maui site"},
    {"backup", "store", kForAdministrators, "Save the store, keys and configuration"},
    {"restore", "store", kForAdministrators, "Put a backup in the store's place"},
    {"check", "store", kForAdministrators, "Look for damage in the store, or in a backup"},
    {"repair", "store", kForAdministrators, "Save what can be read of a damaged store"},
});

int hand_over(const Delegated& command, std::vector<std::string> words) {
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

CommandLine::CommandLine(std::string_view chosen) {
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
  add_oversight();
  add_delegated();
  group_ = kForAdministrators;
  add_nodes();
  add_policy_changes();
  add_hosts();
  add_keys();
  add_delegated();
  add_upkeep();
}

void CommandLine::add_delegated() {
  for (const Delegated& command : kDelegated) {
    if (command.group == group_) {
      app_.add_subcommand(std::string(command.name), std::string(command.what))->group(group_);
    }
  }
}

int CommandLine::run(std::vector<std::string> words) {
  for (const Delegated& command : kDelegated) {
    if (!words.empty() && words.front() == command.name) {
      return hand_over(command, std::move(words));
    }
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

bool CommandLine::has_option_after_script() const {
  const auto is_script = [](const CLI::Option* option) { return option->get_name() == "SCRIPT"; };
  return std::ranges::any_of(app_.get_subcommands(), [&](const CLI::App* command) {
    const auto& order = command->parse_order();
    return !std::all_of(std::ranges::find_if(order, is_script), order.end(), is_script);
  });
}

int CommandLine::refuse(const std::string& mistake) const {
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

CLI::App& CommandLine::add(const std::string& name, const std::string& what,
                           const std::string& examples, Body action, CLI::App* parent) {
  CLI::App& command =
      *(parent == nullptr ? app_ : *parent).add_subcommand(name, what)->group(group_);
  command.footer("Examples:\n" + examples);
  command.add_flag_callback("--json", [this] { format_ = Format::json; }, "Print JSON");
  // A subcommand's own comes first.
  command.callback([this, action = std::move(action)] { action_ = action_ ? action_ : action; });
  return command;
}

}  // namespace drover::cli

int main(int argc, char** argv) {
  using namespace drover::cli;
  return run_program(
      [&] { return CommandLine(argc > 1 ? argv[1] : "").run({argv + 1, argv + argc}); });
}
