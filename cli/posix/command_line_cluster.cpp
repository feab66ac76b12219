// The options of the commands that start the cluster, or show it as a whole.

#include "cli/command_line.hpp"
#include "client/connection/job_names.hpp"
#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "os/host.hpp"

namespace drover::frontend {

void CommandLine::add_slots(CLI::App& command) {
  command
      .add_option("--slots", size_.slots,
                  "Cores that the node offers (default: as last time, else all)")
      ->check(CLI::Range(1U, limits::kCores))
      ->option_text("N");
}

void CommandLine::add_run() {
  CLI::App& running =
      add("run", "Start the cluster if needed, run scripts, and show how they ended",
          "  drover run job.sh\n"
          "  drover run --chain sweep.sh merge.sh\n"
          "  drover run --array 1-100 -- ./simulate --fast\n\n"
          "The exit status is 0 only if every job succeeded.",
          [this] { return frontend::run(submit_, size_, format_); });
  running.add_option("SCRIPT", submit_.operands, "Scripts, each a job; or -- COMMAND ARG...")
      ->type_name("");
  running.add_flag("--chain", submit_.chain, "Start each job only if the one before succeeded");
  add_slots(running);
  add_job_options(running);
  add_from(running);
}

void CommandLine::add_shell() {
  CLI::App& interactive =
      add("shell", "Work inside a job, on this terminal",
          "  drover shell --cores 4 --time 1h\n  drover shell --gpus 1 -- nvidia-smi\n  drover "
          "shell --job '13[4]'\n\n"
          "The exit status is the job's. Leaving cancels it, except with --job.",
          [this] { return host_job_ ? shell_in_job(*host_job_, submit_) : shell(submit_); });
  add_parsed(interactive, "--job", "Enter this running job of yours, and submit none",
             parse_job_name, [this](const JobId& id) { host_job_ = id; })
      ->option_text("ID");
  interactive.remove_option(interactive.get_option("--json"));
  add_job_options(interactive);
}

void CommandLine::add_cluster() {
  add_overview();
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

void CommandLine::add_policy_views() {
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

void CommandLine::add_monitoring() {
  CLI::App& watching =
      add("top", "Watch the cluster, on the whole terminal",
          "  drover top\n\nq leaves. Without a terminal it prints once.", [] { return top(); });
  watching.remove_option(watching.get_option("--json"));

  CLI::App& reading =
      add("events", "Print each change of a job's state, with a cursor to go on from",
          "  drover events --follow\n  drover events --follow --json --after 4711\n\n"
          "It fails, rather than leave a gap, if events after the cursor are gone.",
          [this] { return events(events_, format_); });
  reading.add_flag("-f,--follow", events_.follows,
                   "Keep printing; without --after, only what is new");
  reading.add_option("--after", events_.after, "The cursor of the last event that you have")
      ->check(CLI::NonNegativeNumber)
      ->option_text("CURSOR");
  add_report();
  add_web();
}

void CommandLine::add_report() {
  CLI::App& command = add("report", "Sum up use, waits and efficiency",
                          "  drover report --since 7d\n"
                          "  drover report --by account,user --period month --csv > usage.csv",
                          [this] { return usage_report(report_, format_); });
  ReportQuery& query = report_.query;
  add_parsed(command, "--by", "Some of user (the default), group, account, queue and qos",
             parse_credential_list, [&query](const auto& kinds) { query.by = kinds; })
      ->option_text("NAMES");
  add_parsed(command, "--period", "A row for each day, week or month", parse_period,
             [&query](Period period) { query.period = period; })
      ->option_text("PERIOD");
  const auto parse_time = [](const std::string& text) {
    return parse_past_moment(text, os::now());
  };
  add_parsed(command, "--since", "2027-01-31, or 7d ago (default: from the beginning)", parse_time,
             [&query](Time time) { query.since = time; })
      ->option_text("TIME");
  add_parsed(command, "--until", "Up to, and without, that moment (default: now)", parse_time,
             [&query](Time time) { query.until = time; })
      ->option_text("TIME");
  command.add_option("--user", query.user, "Only this user's jobs")->option_text("NAME");
  command.add_option("--campaign", query.campaign, "Only this campaign's jobs")
      ->option_text("NAME");
  command.add_flag("--csv", report_.is_csv, "Print CSV")->excludes("--json");
}

void CommandLine::add_web() {
  CLI::App& linking = add(
      "web", "Print a link that logs you in to the dashboard, or keep tokens for the API",
      "  drover web\n  drover web token ci --expires 30d", [this] { return web_link(format_); });
  CLI::App& issuing = add(
      "token", "Print a new token, which acts as you",
      "  drover web token ci\n  drover web token prometheus --read-only --expires 366d",
      [this] { return issue_web_token(web_token_, format_); }, &linking);
  issuing.add_option("NAME", web_token_.name, "By which to revoke it")->required()->type_name("");
  issuing.add_flag("--read-only", web_token_.is_read_only,
                   "It changes nothing, and reads no output");
  issuing.add_option("--for", web_token_.sender, "Another account that may send it without TLS")
      ->option_text("ACCOUNT");
  add_parsed(issuing, "--expires", "After how long (default: 90d)", parse_duration,
             [this](Duration lifetime) { web_token_.lifetime = lifetime; })
      ->option_text("DURATION");
  add(
      "tokens", "List your tokens and browsers", "  drover web tokens",
      [this] { return list_web_tokens(jobs_.all, format_); }, &linking)
      .add_flag("--all", jobs_.all, "Everyone's, for a manager");
  CLI::App& revoking = add(
      "revoke", "Withdraw a token at once",
      "  drover web revoke ci\n  drover web revoke --all --user ann",
      [this] { return revoke_web_tokens({user_, choice_}, format_); }, &linking);
  revoking.add_option_group("Which")->require_option(1)->add_option("NAME", choice_)->type_name("");
  revoking.get_option_group("Which")->add_flag("--all")->description("Every token and browser");
  revoking.add_option("--user", user_, "Another user's, for a manager")->option_text("NAME");
}

}  // namespace drover::frontend
