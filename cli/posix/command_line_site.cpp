// The options of the commands for budgets and the hook.

#include "cli/command_line.hpp"
#include "client/text/dates.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend {
namespace {

std::string check_hours(const std::string& text) {
  return CLI::PositiveNumber(text).empty()
             ? ""
             : quote(text) + " is not a number of core-hours; write it like 1000 or 2.5";
}

}  // namespace

void CommandLine::add_budget_views() {
  add("balance", "Show what is left of accounts' budgets",
      "  drover balance\n  drover balance physics", [this] { return balance(budget_, format_); })
      .add_option("ACCOUNT", budget_.account, "Only this one, with its deposits")
      ->type_name("");
  CLI::App& listing =
      add("statement", "List an account's deposits, charges and refunds",
          "  drover statement physics --since 30d\n  drover statement physics --csv > physics.csv",
          [this] { return statement(budget_, format_); });
  const auto parse_time = [](const std::string& text) {
    return parse_past_moment(text, os::now());
  };
  listing.add_option("ACCOUNT", budget_.account)->required()->type_name("");
  add_parsed(listing, "--since", "2027-01-01, or 30d ago", parse_time, [this](Time time) {
    budget_.from = time;
  })->option_text("TIME");
  add_parsed(listing, "--until", "The same", parse_time, [this](Time time) {
    budget_.until = time;
  })->option_text("TIME");
  listing.add_flag("--csv", budget_.as_csv, "For a spreadsheet")->excludes("--json");
}

void CommandLine::add_budget_changes() {
  const auto add_note = [this](CLI::App& command) {
    command.add_option("--note", budget_.note, "Why, for the statement")->option_text("TEXT");
  };
  CLI::App& giving = add("deposit", "Give an account core-hours",
                         "  drover deposit physics 50000 --until 2028-01-01 --note 'grant 17'",
                         [this] { return deposit(budget_, format_); });
  const auto parse_time = [](const std::string& text) { return parse_moment(text, os::now()); };
  giving.add_option("ACCOUNT", budget_.account)->required()->type_name("");
  giving.add_option("CORE-HOURS", budget_.hours)->required()->check(check_hours)->option_text(" ");
  add_parsed(giving, "--from", "When jobs may begin to use them (default: now)", parse_time,
             [this](Time time) { budget_.from = time; })
      ->option_text("TIME");
  add_parsed(giving, "--until", "When what is left of them expires (default: never)", parse_time,
             [this](Time time) { budget_.until = time; })
      ->option_text("TIME");
  add_note(giving);

  CLI::App& taking =
      add("withdraw", "Take back what is left of a deposit", "  drover withdraw physics 2",
          [this] { return withdraw(budget_, format_); });
  taking.add_option("ACCOUNT", budget_.account)->required()->type_name("");
  taking.add_option("DEPOSIT", budget_.deposit, "Its number in 'drover balance ACCOUNT'")
      ->required()
      ->type_name("");
  add_note(taking);

  CLI::App& refunding =
      add("refund", "Give back what jobs were charged",
          "  drover refund 12 '13[4]' --note 'n17 failed'\n  drover refund --hours 100 12",
          [this] { return refund(budget_, format_); });
  add_parsed(refunding, "ID", "Jobs, arrays or members", parse_job_id,
             [this](const JobId& id) { budget_.jobs.push_back(id); })
      ->required()
      ->expected(1, -1)
      ->allow_extra_args()
      ->type_name("");
  refunding.add_option("--hours", budget_.hours, "Only so many core-hours for each (default: all)")
      ->check(check_hours)
      ->option_text("N");
  add_note(refunding);
}

void CommandLine::add_hook() {
  CLI::App& trying = add("hook", "Try a hook on a sample job, which is not submitted",
                         "  drover hook new.lua --cores 64 --time 3d job.sh\n  drover hook new.lua "
                         "--as ann --gpus 1 -- true",
                         [this] { return try_hook(word_, user_, submit_, format_); });
  trying.add_option("FILE", word_, "The hook, in Lua")->required()->type_name("");
  trying.add_option("SCRIPT", submit_.operands, "A script and its arguments, or -- COMMAND ARG...")
      ->type_name("");
  trying.add_option("--as", user_, "The user who is to seem to submit it")->option_text("NAME");
  add_job_options(trying);
  add_from(trying);
}

}  // namespace drover::frontend
