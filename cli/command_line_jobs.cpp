// The options of the commands that submit, watch and change jobs.

#include "cli/command_line.hpp"
#include "client/connection/job_names.hpp"
#include "client/text/terminal.hpp"

namespace drover::frontend {

CLI::Option* CommandLine::add_ids(CLI::App& command, const std::string& help) {
  return add_parsed(command, "ID", help, parse_job_name,
                    [this](const JobId& id) { jobs_.ids.push_back(id); })
      ->expected(1, -1)
      ->allow_extra_args();
}

void CommandLine::add_job_options(CLI::App& command, bool only_alterable) {
  for (const JobOption& option : job_options()) {
    if (only_alterable && !option.traits.is_alterable) {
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
    added->group(only_alterable ? "Changes" : "Job options, also valid on #DROVER lines");
  }
}

void CommandLine::add_from(CLI::App& command) {
  command
      .add_option("--from", submit_.from,
                  "Many jobs, all or none, from JSON Lines (- is standard input)")
      ->option_text("FILE");
}

void CommandLine::add_submit() {
  CLI::App& submitting =
      add("submit", "Queue a script or a command, and print its id",
          "  drover submit --cores 4 --mem 1.5G --time 90m job.sh input.dat\n"
          "  drover submit --array 1-1000%50 --output 'logs/{index}.txt' sweep.sh\n"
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

void CommandLine::add_watching() {
  CLI::App& listing = add("jobs", "List live jobs",
                          "  drover jobs --all\n  drover jobs --state failed --members\n  drover "
                          "jobs --json 12 '13[4]'",
                          [this] { return jobs(jobs_, format_); });
  add_ids(listing, "Only these, finished or not");
  listing.add_flag("-a,--all", jobs_.all, "Finished jobs too");
  listing.add_flag("--members", jobs_.members, "A row for each member of an array");
  listing.add_option("--user", jobs_.user, "Only this user's")->option_text("NAME");
  listing.add_option("--queue", jobs_.queue, "Only this queue's")->option_text("NAME");
  add_parsed(listing, "--state", "Only those in this state", parse_state, [this](State state) {
    jobs_.state = state;
  })->option_text("STATE");

  add_ids(add("wait", "Block until jobs have ended",
              "  drover wait\n  drover wait 12 13 && echo both succeeded",
              [this] { return wait(jobs_.ids, format_); }),
          "Default: all of yours");

  const auto add_one_id = [this](CLI::App& command) {
    add_parsed(command, "ID", "A job, array or member", parse_job_name, [this](const JobId& id) {
      id_ = id;
    })->required();
  };
  add_one_id(add("why", "Say why a job waits and when it should start, or how it ended",
                 "  drover why 12\n  drover why '13[4]'", [this] { return why(id_, format_); }));

  add_one_id(add("steps", "List the steps that a job has started with srun",
                 "  drover steps 12\n  drover steps --json '13[4]'",
                 [this] { return steps(id_, format_); }));

  CLI::App& output =
      add("logs", "Print a job's output", "  drover logs 12\n  drover logs -f '13[4]'",
          [this] { return logs(id_, follow_, format_); });
  add_one_id(output);
  output.add_flag("-f,--follow", follow_, "Keep printing until the job ends")->excludes("--json");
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
        add(name, what, fmt::format("  drover {0} 12 '13[4]'\n  drover {0} --all", name),
            [this, action]() -> Result<Exit> {
              if (jobs_.ids.empty() && !jobs_.all) {
                report("name the jobs, or say --all for all of yours");
                return Exit::usage;
              }
              return control({action}, jobs_.ids, format_);
            });
    command.add_flag("--all", jobs_.all, "All of your jobs")
        ->excludes(add_ids(command, "Jobs, arrays or members"));
  };
  add_control(Action::cancel, "cancel", "End jobs: TERM, a grace period, then KILL");
  add_control(Action::hold, "hold", "Keep jobs from starting");
  add_control(Action::release, "release", "Let held jobs start");
  add_control(Action::requeue, "requeue", "Stop running jobs, and queue them again");
  CLI::App& altering =
      add("alter", "Change what jobs ask for",
          "  drover alter --time 2h --mem 8G 12\n  drover alter --queue long 12 13",
          [this] { return alter(jobs_.ids, submit_.choices, format_); });
  add_ids(altering, "Jobs or whole arrays")->required();
  add_job_options(altering, true);
}

}  // namespace drover::frontend
