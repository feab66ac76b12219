// The options of the commands that submit, watch and change jobs.

#include "cli/command_line.hpp"
#include "cli/job_listing.hpp"
#include "client/connection/job_names.hpp"
#include "client/connection/selection.hpp"
#include "client/options/resubmission.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {

CLI::Option* CommandLine::add_ids(CLI::App& command, const std::string& help) {
  const auto parse = [](const std::string& text) -> Result<std::optional<JobRange>> {
    return text == "-" ? Result<std::optional<JobRange>>() : parse_job_range(text);
  };
  return add_parsed(command, "ID", help, parse,
                    [this](const std::optional<JobRange>& range) {
                      range ? jobs_.selection.named.push_back(*range)
                            : void(jobs_.reads_ids = true);
                    })
      ->expected(1, -1)
      ->allow_extra_args();
}

void CommandLine::add_selection(CLI::App& command, const std::string& help, bool has_changes) {
  add_ids(command, fmt::format("{}: 12, {}or - for those on standard input", help,
                               help.ends_with("whole arrays") ? "" : "'13[4]', '13[300-400]', "));
  for (const SelectionOption& option : selection_options()) {
    std::string_view name = option.name;
    if (has_changes && is_one_of(name, "name queue")) {
      name = name == "name" ? "with-name" : "in-queue";
    }
    const auto apply = [this, &option](const std::string& value) {
      return option.apply(jobs_.selection.filter, value).map([] { return true; });
    };
    add_parsed(command, fmt::format("--{}", name), std::string(option.help), apply,
               [](bool /*applied*/) {})
        ->option_text(std::string(option.value_name))
        ->group("Which jobs");
  }
}

CommandLine::Body CommandLine::on_selection(
    std::function<Result<Exit>(const JobSelection&)> command) {
  return [this, command = std::move(command)]() -> Result<Exit> {
    if (!jobs_.selects_anything() && !jobs_.all) {
      const bool has_all = app_.get_subcommands().front()->get_option_no_throw("--all") != nullptr;
      report(fmt::format("name the jobs, or {}", has_all ? "say --all for all of yours"
                                                         : "select them, as with --campaign"));
      return Exit::usage;
    }
    return with_selection(jobs_, command);
  };
}

void CommandLine::add_job_options(CLI::App& command, OptionTest is_offered) {
  for (const JobOption& option : job_options()) {
    if (is_offered != nullptr && !is_offered(option)) {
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
    added->group(is_offered != nullptr ? "Changes" : "Job options, also valid on #DROVER lines");
  }
}

void CommandLine::add_from(CLI::App& command) {
  command
      .add_option("--from", submit_.from,
                  "Many jobs, all or none, from JSON Lines (- is standard input)")
      ->option_text("FILE");
  command
      .add_option("--each", submit_.each,
                  "A member for each row of CSV, TSV or JSON Lines; {column} is its value")
      ->option_text("FILE")
      ->excludes("--from");
  command.add_option("--each-line", submit_.each_line, "A member for each line, which is {line}")
      ->option_text("FILE")
      ->excludes("--from", "--each");
}

void CommandLine::add_submit() {
  CLI::App& submitting =
      add("submit", "Queue a script or a command, and print its id",
          "  drover submit --cores 4 --mem 1.5G --time 90m job.sh input.dat\n"
          "  drover submit --array 1-1000%50 --output 'logs/{index}.txt' sweep.sh\n"
          "  drover submit --each samples.csv --mem '{mem}' -- ./align {sample}\n"
          "  drover submit --after-ok 12 -- tar czf results.tgz results\n"
          "  drover submit --from jobs.jsonl\n"
          "  drover submit --dry-run --json old-job.pbs",
          [this] { return submit(submit_, format_); });
  submitting
      .add_option("SCRIPT", submit_.operands,
                  "A script (- is standard input) and its arguments, after -- if any starts with "
                  "a dash; or -- COMMAND ARG...")
      ->type_name("");
  submitting.add_flag("--dry-run", submit_.dry_run,
                      "Check the job and show what it asks for; queue nothing");
  submitting.add_flag("--offline", submit_.offline, "With --dry-run, do not ask the server")
      ->needs("--dry-run");
  add_job_options(submitting);
  add_from(submitting);
}

void CommandLine::add_listing() {
  CLI::App& listing =
      add("jobs", "List live jobs",
          "  drover jobs --all\n  drover jobs --state failed --members\n"
          "  drover jobs --campaign june --members --sort -peak --columns id,row,peak\n"
          "  drover jobs --json 12 '13[4]'",
          [this] {
            return with_selection(jobs_, [this](const JobSelection& selection) {
              return jobs(selection, jobs_, listing_, format_);
            });
          });
  add_selection(listing, "Only these, finished or not");
  listing.add_flag("-a,--all", jobs_.all, "Finished jobs too");
  listing.add_flag("--members", jobs_.members, "A row for each member of an array");
  listing.add_option("--sort", listing_.sort, "By these columns; -name reverses one")
      ->option_text("COLUMNS");
  listing.add_option("--columns", listing_.columns, "Some of " + JobListing::column_names())
      ->option_text("COLUMNS")
      ->excludes("--json");
  listing.add_flag("--ids", listing_.only_ids, "Only their ids, a line each")
      ->excludes("--json", "--columns");
}

void CommandLine::add_waiting() {
  CLI::App& waiting =
      add("wait", "Block until jobs have ended",
          "  drover wait\n  drover wait 12 13 && echo both succeeded\n"
          "  drover wait --campaign june --timeout 2h\n\n"
          "The exit status is 1 if a selected job did not succeed, and 124 after a timeout.",
          [this] { return wait(jobs_, wait_, format_); });
  add_selection(waiting, "These, and not all of yours");
  waiting.add_flag("--any", wait_.any, "Only until one has ended, and print its id");
  waiting.add_flag("--each", wait_.each, "Print a line for each as it ends")->excludes("--any");
  waiting.add_flag("--members", jobs_.members, "Count each member of an array by itself");
  add_parsed(waiting, "--timeout", "Give up after this long", parse_duration,
             [this](Duration longest) { wait_.timeout = longest; })
      ->option_text("DURATION");
}

void CommandLine::add_watching() {
  add_listing();
  add_waiting();
  const auto add_one_id = [this](CLI::App& command) {
    add_parsed(command, "ID", "A job, array or member", parse_job_name, [this](const JobId& id) {
      id_ = id;
    })->required();
  };
  add_selection(
      add("why", "Say why a job waits and when it should start, or how it ended; or sum up many",
          "  drover why 12\n  drover why '13[4]'\n  drover why --campaign june",
          on_selection([this](const JobSelection& selection) { return why(selection, format_); })),
      "A job, array or member");
  add_one_id(add("steps", "List the steps that a job has started with srun",
                 "  drover steps 12\n  drover steps --json '13[4]'",
                 [this] { return steps(id_, format_); }));

  add_one_id(add("script", "Print the script that a job was submitted with",
                 "  drover script 12 > job.sh", [this] { return print_script(id_, format_); }));

  CLI::App& output =
      add("logs", "Print a job's output",
          "  drover logs 12\n  drover logs -f '13[4]'\n  drover logs 13 --state failed --tail 5",
          on_selection(
              [this](const JobSelection& selection) { return logs(selection, logs_, format_); }));
  add_selection(output, "Jobs, arrays or members");
  output.add_flag("-f,--follow", logs_.follows, "Keep printing until the job ends")
      ->excludes("--json");
  output.add_option("--tail", logs_.tail, "Only the last lines of each")
      ->check(CLI::Range(1, 1'000'000))
      ->option_text("N")
      ->excludes("--follow");

  CLI::App& fetching =
      add("fetch", "Collect output that a node could not deliver",
          "  drover fetch 12 --to rescued\n  drover fetch --delivered 12", [this] {
            return is_delivered_ ? confirm_delivery(id_, format_) : fetch(id_, target_, format_);
          });
  add_one_id(fetching);
  fetching.add_option("--to", target_, "Where to make a folder for each attempt (default: here)")
      ->option_text("FOLDER");
  fetching
      .add_flag("--delivered", is_delivered_, "Say that you have put the output in place yourself")
      ->excludes("--to");
}

void CommandLine::add_changing() {
  const auto add_control = [this](Action action, const std::string& name, const std::string& what) {
    CLI::App& command =
        add(name, what,
            fmt::format("  drover {0} 12 '13[4]'\n  drover {0} --campaign june\n  drover {0} --all",
                        name),
            on_selection([this, action](const JobSelection& selection) {
              return control({action}, selection, format_);
            }));
    add_selection(command, "Jobs, arrays or members");
    command.add_flag("--all", jobs_.all, "All of your jobs")->excludes("ID");
  };
  add_control(Action::cancel, "cancel", "End jobs: TERM, a grace period, then KILL");
  add_control(Action::hold, "hold", "Keep jobs from starting");
  add_control(Action::release, "release", "Let held jobs start");
  add_control(Action::requeue, "requeue", "Stop running jobs, and queue them again");
  CLI::App& altering =
      add("alter", "Change what jobs ask for",
          "  drover alter --time 2h --mem 8G 12\n  drover alter --queue long 12 13",
          on_selection([this](const JobSelection& selection) {
            return alter(selection, submit_.choices, format_);
          }));
  add_selection(altering, "Jobs or whole arrays", true);
  add_job_options(altering, [](const JobOption& option) { return option.traits.is_alterable; });
  add_mending();
}

void CommandLine::add_mending() {
  CLI::App& retrying =
      add("retry", "Run what failed again, under the same ids",
          "  drover retry 12\n  drover retry 13 --reason memory_limit --mem 2x\n  drover retry "
          "--campaign june\n\n"
          "Jobs that were skipped because of those come back. A change may be a factor, as in 2x.",
          on_selection([this](const JobSelection& selection) {
            return retry(selection, submit_.choices, holds_, format_);
          }));
  add_selection(retrying, "Jobs, arrays or members");
  add_job_options(retrying,
                  [](const JobOption& option) { return !option.traits.resource.empty(); });
  retrying.add_flag("--hold", holds_, "Keep them from starting, so that you can alter more")
      ->group("Changes");

  CLI::App& copying =
      add("resubmit", "Queue a new job that is like an earlier one, and print its id",
          "  drover resubmit 12\n  drover resubmit --queue long '13[300-400]'",
          [this] { return resubmit(jobs_.selection.named.front(), submit_.choices, format_); });
  add_parsed(copying, "ID", "A job or array, or some members", parse_job_range,
             [this](const JobRange& range) { jobs_.selection.named = {range}; })
      ->required();
  add_job_options(copying, suits_resubmission);
}

}  // namespace drover::frontend
