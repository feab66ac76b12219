#include "cli/command_line.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "client/text/suggestion.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

std::string with_advice(const std::string& mistake, const std::string& hint,
                        const std::string& command) {
  return fmt::format("{}{}ee '{} --help'", mistake, hint.empty() ? "; s" : hint + " S", command);
}

std::vector<std::string> option_names(const CLI::App& command) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      names.push_back("--" + name);
    }
  }
  return names;
}

/// Returns an error message for the first word that is not a known subcommand or option. CLI11
/// would read on past that word, and then blame its value or a later word.
std::optional<std::string> find_unknown_word(const CLI::App& app,
                                             const std::vector<std::string>& words) {
  const CLI::App* command = &app;
  std::string path = app.get_name();
  bool is_value = false;
  for (const std::string& word : words) {
    if (std::exchange(is_value, false)) {
      continue;
    }
    if (word == "--") {
      break;
    }
    if (word.size() > 1 && word.starts_with('-') && !starts_with_digit(word.substr(1))) {
      const std::string written(cut(word, '=').first);
      const std::string name = word.starts_with("--") ? written : word.substr(0, 2);
      const CLI::Option* option = command->get_option_no_throw(name);
      if (option == nullptr) {
        return with_advice(fmt::format("{} is not an option of '{}'", quote(written), path),
                           suggestion(written, option_names(*command)), path);
      }
      is_value = option->get_items_expected_min() > 0 && name == word;
      continue;
    }
    const std::vector<const CLI::App*> inner = command->get_subcommands({});
    std::vector<std::string> names;
    std::ranges::transform(inner, std::back_inserter(names), &CLI::App::get_name);
    if (const auto found = std::ranges::find(names, word); found != names.end()) {
      command = inner[static_cast<size_t>(found - names.begin())];
      path += " " + word;
    } else if (!names.empty()) {
      return with_advice(fmt::format("{} is not a command of '{}'", quote(word), path),
                         suggestion(word, names), path);
    } else if (command->get_option_no_throw("SCRIPT") != nullptr) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

void CommandLine::read_help_as_option(std::vector<std::string>& words) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
}

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "drover " DROVER_VERSION);
  app_.require_subcommand(0, 1);
  app_.get_formatter()->column_width(28);
}

int CommandLine::parse_and_run(std::vector<std::string> words) {
  // What follows -- belongs to the job, whatever it looks like.
  if (const auto dashes = std::ranges::find(words, "--");
      dashes != words.end() && is_one_of(words.front(), "submit run shell hook")) {
    submit_.after_dashes.emplace(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  try {
    app_.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    const bool asks_for_help = error.get_exit_code() == 0;
    const auto unknown = asks_for_help && !app_.get_subcommands().empty()
                             ? std::nullopt
                             : find_unknown_word(app_, words);
    if (unknown) {
      report(*unknown);
      return value_of(Exit::usage);
    }
    return asks_for_help ? app_.exit(error) : refuse(error.what());
  }
  if (has_option_after_script()) {
    return refuse("an option follows the script");
  }
  if (!action_) {
    print(app_.help());
    return value_of(Exit::usage);
  }
  std::ranges::for_each(warnings_about(submit_.choices), warn);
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
  // CLI11 calls a nested subcommand's callback before its parent's, and the first one wins.
  command.callback([this, action = std::move(action)] { action_ = action_ ? action_ : action; });
  return command;
}

void CommandLine::add_overview() {
  add("status", "Sum up the cluster", "  drover status --json", [this] { return status(format_); });
  CLI::App& listing =
      add("nodes", "List nodes and their use",
          "  drover nodes\n  drover nodes 'n[001-128]' 'gpu*'\n  drover nodes down drained",
          [this] { return nodes(nodes_, lists_each_, format_); });
  listing.add_option("NODES", nodes_, "Names, ranges, patterns, properties or states")
      ->type_name("");
  listing.add_flag("--each", lists_each_, "A line for each node, however many are alike");
  add("queues", "List queues, their defaults and limits", "  drover queues",
      [this] { return queues(format_); });
}

}  // namespace drover::frontend
