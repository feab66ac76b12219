#pragma once

#include <CLI/CLI.hpp>

#include <functional>

#include "cli/commands.hpp"
#include "cli/host_commands.hpp"
#include "cli/monitoring_commands.hpp"
#include "cli/policy_commands.hpp"
#include "cli/site_commands.hpp"

namespace drover::frontend {

/// Declares the subcommands and their options to CLI11, and runs the one that was chosen. Each
/// system's main.cpp defines the public constructor and run(), and so decides which subcommands
/// there are.
class CommandLine {
 public:
  /// `chosen` is the first argument. Declaring all the subcommands takes a millisecond, so if it
  /// names an everyday one, only that is declared.
  explicit CommandLine(std::string_view chosen);

  int run(std::vector<std::string> words);

 private:
  using Body = std::function<Result<Exit>()>;

  CommandLine();
  /// Turns "drover help submit" into "drover submit --help".
  static void read_help_as_option(std::vector<std::string>& words);
  int parse_and_run(std::vector<std::string> words);
  void add_overview();

  /// Such an option is refused. It could be meant for Drover or for the script, and a wrong guess
  /// about --output would overwrite a file.
  [[nodiscard]] bool has_option_after_script() const;
  /// Prints a usage error with advice, and returns the exit code for it.
  [[nodiscard]] int refuse(const std::string& mistake) const;

  /// Declares a subcommand, which gets --json too. `action` runs after the whole line is parsed.
  CLI::App& add(const std::string& name, const std::string& what, const std::string& examples,
                Body action, CLI::App* parent = nullptr);
  /// Adds to the help the subcommands of the current group that other programs carry out.
  void add_delegated();

  /// Declares an option whose values go through `parse`, which returns a Result, and then to
  /// `store`.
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

  // In command_line_jobs.cpp.
  CLI::Option* add_ids(CLI::App& command, const std::string& help);
  /// With `has_changes`, the command has --name and --queue for changing those, so the conditions
  /// on them are called --with-name and --in-queue.
  void add_selection(CLI::App& command, const std::string& help, bool has_changes = false);
  /// Runs the command on what add_selection() has read. It refuses an empty selection, unless
  /// --all was given.
  Body on_selection(std::function<Result<Exit>(const JobSelection&)> command);
  using OptionTest = bool (*)(const JobOption&);
  void add_job_options(CLI::App& command, OptionTest is_offered = nullptr);
  void add_from(CLI::App& command);
  void add_submit();
  void add_watching();
  void add_listing();
  void add_waiting();
  void add_changing();
  void add_mending();

  // In command_line_cluster.cpp.
  void add_slots(CLI::App& command);
  void add_run();
  void add_shell();
  void add_cluster();
  void add_policy_views();
  void add_monitoring();
  void add_report();
  void add_web();

  // In command_line_admin.cpp.
  void add_nodes();
  void add_users();
  void add_policy_changes();
  void add_config();
  void add_reserve();
  void add_host_options(CLI::App& command);
  void add_hosts();
  void add_standbys(CLI::App& server);
  void add_keys();
  void add_audit_and_review();

  // In command_line_site.cpp.
  void add_budget_views();
  void add_budget_changes();
  void add_hook();

  CLI::App app_{"Drover runs batch jobs, and never loses one.", "drover"};
  Body action_;
  Format format_ = Format::text;
  // CLI11 stores the options' values in these. Only one subcommand runs, so several share a member.
  SubmitArgs submit_;
  JobsArgs jobs_;
  NodeSize size_;
  ListingArgs listing_;
  WaitArgs wait_;
  LogsArgs logs_;
  JobId id_;
  std::optional<JobId> host_job_;
  std::optional<std::string> user_;
  bool holds_ = false;
  bool is_delivered_ = false;
  std::optional<std::string> target_;
  std::vector<std::string> nodes_;
  bool lists_each_ = false;
  ManageNode node_change_;
  bool is_for_host_ = false;
  BudgetArgs budget_;
  std::string note_;
  Credentials who_;
  ReserveArgs reserve_;
  int64_t boost_ = 1'000'000;
  HostArgs host_;
  InitArgs init_;
  TokenArgs token_;
  std::string word_;
  bool is_for_server_ = false;
  EventsArgs events_;
  ReportArgs report_;
  WebTokenArgs web_token_;
  std::optional<std::string> choice_;
  /// The heading in the help under which new subcommands are listed.
  std::string group_ = "Commands";
};

}  // namespace drover::frontend
