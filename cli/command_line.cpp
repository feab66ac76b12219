#include "cli/command_line.hpp"

#include <algorithm>

#include "cli/terminal.hpp"

namespace drover::cli {

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "drover " DROVER_VERSION);
  app_.require_subcommand(0, 1);
  app_.get_formatter()->column_width(28);
}

int CommandLine::obey(std::vector<std::string> words) {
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

void CommandLine::add_overview() {
  add("status", "Sum up the cluster", "  drover status --json", [this] { return status(format_); });
  add("nodes", "List nodes and their use", "  drover nodes", [this] { return nodes(format_); });
  add("queues", "List queues, their defaults and limits", "  drover queues",
      [this] { return queues(format_); });
}

}  // namespace drover::cli
