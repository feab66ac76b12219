#include <algorithm>
#include <cmath>

#include "cli/site_commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_site.hpp"
#include "client/text/csv_text.hpp"
#include "client/text/dates.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend {
namespace {

std::string in_hours(Cost cost) {
  const bool is_small = cost != Cost{} && std::abs(cost.hours()) < 1;
  return fmt::format("{:.{}f}", cost.hours(), is_small ? 4 : 2);
}

void print_deposits(const Budget& budget, Time now) {
  Table table({{"DEPOSIT", kRightAligned},
               {"CORE-HOURS", kRightAligned},
               {"LEFT", kRightAligned},
               {"FROM"},
               {"UNTIL"},
               {"STATE"},
               {"NOTE"}});
  for (const Deposit& one : budget.deposits) {
    const char* outside = now < one.from ? "to come" : "expired";
    table.add({{std::to_string(one.number)},
               {in_hours(one.amount)},
               {in_hours(one.left())},
               {format_local(one.from)},
               {one.until == kNever ? "-" : format_local(one.until)},
               {one.covers(now) ? "in force" : outside},
               {one.note}});
  }
  print("\n");
  table.print();
}

std::string csv_line_of(const LedgerEntry& entry) {
  return fmt::format("{},{},{},{:.7f},{},{},{},{},{}\n", entry.number, format_local(entry.time),
                     to_string(entry.kind), entry.amount.hours(), csv_text(entry.user),
                     entry.job ? to_string(*entry.job) : "", csv_text(entry.queue),
                     entry.started ? format_local(*entry.started) : "", csv_text(entry.note));
}

Result<Exit> change_budget(const std::vector<Request>& requests, Format format) {
  DROVER_TRY(Client client, connect());
  json::List list;
  Exit exit = Exit::success;
  for (const Request& request : requests) {
    const Result<LedgerPage> done = client.call<LedgerPage>(request);
    if (!done) {
      report(done.error().message);
      exit = Exit::failure;
    }
    for (const LedgerEntry& entry : done.value_or(LedgerPage{}).entries) {
      format == Format::json
          ? list.add(json::ledger_entry(entry))
          : print(fmt::format("Account {} has a {} of {}{}.\n", printable(entry.account),
                              to_string(entry.kind),
                              to_string(std::max(entry.amount, Cost{} - entry.amount)),
                              entry.job ? " for job " + to_string(*entry.job) : ""));
    }
  }
  if (format == Format::json) {
    list.close();
  }
  return exit;
}

}  // namespace

Result<Exit> balance(const BudgetArgs& args, Format format) {
  DROVER_TRY(Budgets all, ask<Budgets>(ListBudgets{}));
  std::erase_if(all.budgets, [&](const BudgetView& one) {
    return !args.account.empty() && one.budget.account != args.account;
  });
  if (all.budgets.empty() && !args.account.empty()) {
    return fail(Fault::unknown_name,
                "there is no budget {} that you may see; 'drover balance' lists them",
                quote(args.account));
  }
  json::List list;
  Table table({{"ACCOUNT"},
               {"AVAILABLE", kRightAligned},
               {"SET ASIDE", kRightAligned},
               {"SPENT", kRightAligned},
               {"TO COME", kRightAligned},
               {"EXPIRED", kRightAligned}});
  for (const BudgetView& view : all.budgets) {
    Cost spent = view.budget.debt;
    Cost to_come;
    Cost expired;
    for (const Deposit& one : view.budget.deposits) {
      spent += one.spent;
      (all.now < one.from ? to_come : expired) += one.covers(all.now) ? Cost{} : one.left();
    }
    format == Format::json ? list.add(json::budget(view, all.now))
                           : table.add({{view.budget.account},
                                        {in_hours(view.budget.balance(all.now) - view.set_aside)},
                                        {in_hours(view.set_aside)},
                                        {in_hours(spent)},
                                        {in_hours(to_come)},
                                        {in_hours(expired)}});
  }
  format == Format::json ? list.close() : table.print();
  if (format == Format::text && !args.account.empty()) {
    print_deposits(all.budgets.front().budget, all.now);
  }
  return Exit::success;
}

Result<Exit> statement(const BudgetArgs& args, Format format) {
  DROVER_TRY(Client client, connect());
  ReadLedger query{args.account, args.from.value_or(Time{}), args.until.value_or(kNever)};
  json::List list;
  Table table(
      {{"TIME"}, {"KIND"}, {"CORE-HOURS", kRightAligned}, {"USER"}, {"JOB"}, {"QUEUE"}, {"NOTE"}});
  std::string text = "number,time,kind,core_hours,user,job,queue,started,note\n";
  for (bool has_more = true; has_more;) {
    DROVER_TRY(const LedgerPage page, client.call<LedgerPage>(query));
    for (const LedgerEntry& entry : page.entries) {
      query.since = entry.time;
      query.after = entry.number;
      if (args.as_csv) {
        text += csv_line_of(entry);
      } else if (format == Format::json) {
        list.add(json::ledger_entry(entry));
      } else {
        table.add({{format_local(entry.time)},
                   {std::string(to_string(entry.kind))},
                   {in_hours(entry.amount)},
                   {entry.user},
                   {entry.job ? to_string(*entry.job) : "-"},
                   {entry.queue.empty() ? "-" : entry.queue},
                   {entry.note}});
      }
    }
    print(args.as_csv ? std::exchange(text, {}) : "");
    has_more = page.has_more;
  }
  if (!args.as_csv) {
    format == Format::json ? list.close() : table.print();
  }
  return Exit::success;
}

Result<Exit> deposit(const BudgetArgs& args, Format format) {
  // This host's clock may be a little ahead of the server's.
  const Time now = std::chrono::floor<std::chrono::minutes>(os::now()) - std::chrono::minutes(1);
  return change_budget({MakeDeposit{args.account,
                                    {.amount = Cost::of_hours(args.hours.value()),
                                     .from = args.from.value_or(now),
                                     .until = args.until.value_or(kNever),
                                     .note = args.note}}},
                       format);
}

Result<Exit> withdraw(const BudgetArgs& args, Format format) {
  return change_budget({Withdraw{args.account, args.deposit, args.note}}, format);
}

Result<Exit> refund(const BudgetArgs& args, Format format) {
  std::vector<Request> requests;
  requests.reserve(args.jobs.size());
  for (const JobId& job : args.jobs) {
    requests.emplace_back(Refund{
        job, args.hours ? std::optional(Cost::of_hours(*args.hours)) : std::nullopt, args.note});
  }
  return change_budget(requests, format);
}

}  // namespace drover::frontend
