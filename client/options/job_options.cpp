#include "client/options/job_options.hpp"

#include <algorithm>
#include <iterator>

#include "client/options/container_options.hpp"
#include "client/options/dependency_options.hpp"
#include "client/options/failure_options.hpp"
#include "client/options/file_options.hpp"
#include "client/options/option_values.hpp"
#include "client/options/resource_options.hpp"
#include "client/submission/target_system.hpp"
#include "client/sweeps/column_templates.hpp"
#include "client/text/check_choice.hpp"
#include "client/text/dates.hpp"
#include "client/text/suggestion.hpp"
#include "core/base/choice.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/node/node_record.hpp"

namespace drover::frontend {
namespace {

Result<> add_variable(Draft& draft, const std::string& setting, const Submitter& submitter) {
  const auto [name, given] = cut(setting, '=');
  DROVER_CHECK(check_may_set(name));
  const auto value = given ? std::string(*given) : submitter.variable(name);
  if (!value) {
    return fail(Fault::invalid, "{} is not set here; write NAME=value", quote(name));
  }
  if (is_set_by_node(name)) {
    return fail(Fault::conflict, "the node sets {}; change it inside the job if you must", name);
  }
  if (const auto& sweep = draft.spec.sweep; sweep && std::ranges::count(sweep->columns, name) > 0 &&
                                            *value != fmt::format("{{={}}}", name)) {
    return fail(Fault::conflict,
                "{} is a column, so each member gets it from its row; change the table", name);
  }
  draft.added.variables.push_back(
      {std::string(name), *value, given && submitter.table && !columns_in(*value).empty()});
  return {};
}

Result<> set_mail(Draft& draft, const std::string& list, const Submitter& /*submitter*/) {
  Mail& mail = draft.spec.mail;
  mail = {.to = mail.to};
  for (const std::string_view item : split(list, ',')) {
    const std::string when = lowercase(trim(item));
    DROVER_CHECK(check_choice(when, "start end failure requeue never"));
    mail = {mail.on_start || when == "start",     mail.on_end || when == "end",
            mail.on_failure || when == "failure", false,
            mail.on_requeue || when == "requeue", mail.to};
  }
  return {};
}

template <std::string JobSpec::* kField>
Result<> set_text(Draft& draft, const std::string& value, const Submitter& /*submitter*/) {
  draft.spec.*kField = value;
  return {};
}

Result<> set_group(Draft& draft, const std::string& name, const Submitter& /*submitter*/) {
  draft.spec.group = draft.spec.command.group = name;
  return {};
}

template <class Flag>
Result<> set_flag(Flag& flag, bool value) {
  flag = value;
  return {};
}

Result<> set_checkpoint(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  draft.saves_state = true;
  return assign(draft.spec.checkpoint, parse_checkpointing(text));
}

Result<> set_end_signal(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  if (is_for_windows(draft.spec)) {
    return fail(Fault::unsupported, "Windows has no signals; remove this option");
  }
  return assign(draft.spec.command.end_signal, parse_signal(text));
}

template <Condition kCondition>
Result<> add_dependencies(Draft& draft, const std::string& list, const Submitter& submitter) {
  return add_dependency_list(draft.spec, kCondition, list, submitter.has_steps);
}

Result<> set_priority(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  return assign(draft.spec.priority,
                whole_number(text, limits::kLowestPriority, limits::kHighestPriority));
}

Result<> set_array(Draft& draft, const std::string& text, const Submitter& /*submitter*/) {
  return draft.spec.sweep
             ? fail(Fault::conflict,
                    "a sweep has a member for each row; use --max-running to limit them")
             : assign(draft.spec.array, parse_array(text));
}

Result<> set_step(Draft& draft, const std::string& name, const Submitter& /*submitter*/) {
  if (name.empty() || starts_with_digit(name) || trim(name) != name ||
      name.find_first_of(",|:+") != std::string::npos) {
    return fail(Fault::invalid,
                "{} cannot name a step; start with a letter, and use none of , | : +", quote(name));
  }
  draft.spec.step = name;
  return {};
}

Result<> set_campaign(Draft& draft, const std::string& name, const Submitter& /*submitter*/) {
  draft.spec.campaign = name;
  return trim(name).empty()
             ? fail(Fault::invalid, "the name is empty; give one, or leave the option out")
             : Result<>{};
}

// Short names for the parameters in the table.
using D = Draft&;
using V = const std::string&;
using S = const Submitter&;

constexpr JobOption::Traits kAlterable{.is_alterable = true};
constexpr JobOption::Traits kRepeats{.may_repeat = true};
constexpr JobOption::Traits kAlterableAndRepeats{.is_alterable = true, .may_repeat = true};
constexpr JobOption::Traits kTemplate{.columns = JobOption::Columns::in_template};
constexpr JobOption::Traits kTemplates{.may_repeat = true,
                                       .columns = JobOption::Columns::in_template};

constexpr JobOption::Traits sets(std::string_view resource) {
  return {.is_alterable = true, .columns = JobOption::Columns::in_request, .resource = resource};
}

// The help lists the options in this order.
Result<> set_container(Draft& draft, const std::string& image, const Submitter& submitter) {
  name_image(draft.spec.command.container, image, submitter.directory);
  draft.spec.command.container->image = literal_template(draft.spec.command.container->image);
  return {};
}

Result<> add_mount(Draft& draft, const std::string& mount, const Submitter& submitter) {
  std::optional<Container>& container = draft.spec.command.container;
  container = container.value_or(Container{});
  container->mounts.push_back(literal_template((submitter.directory / mount).native()));
  return {};
}

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the formatter indents std::to_array beyond use.
constexpr JobOption kOptions[] = {
    {"name", "TEXT", "The job's name (default: the script's or command's)",
     set_text<&JobSpec::name>, kAlterable},
    {"queue", "NAMES", "The queue (default: the cluster's); of a,b the first that has room",
     set_text<&JobSpec::queue>, kAlterable},
    {"account", "NAME", "The account to charge", set_text<&JobSpec::account>, kAlterable},
    {"group", "NAME", "Which of your groups the job runs with, and counts for", set_group},
    {"qos", "NAME", "One of the cluster's qualities of service", set_text<&JobSpec::qos>,
     kAlterable},
    {"reservation", "NAME", "Run only within this reservation", set_text<&JobSpec::reservation>,
     kAlterable},
    {"nodes", "N", "Nodes (default: 1); the script starts on the first", set_nodes, kAlterable},
    {"cores", "N", "Cores on each node (default: the queue's, else 1)", set_cores, sets(kCores)},
    {"mem", "SIZE", "Memory on each node, such as 512M or 1.5G", set_memory, sets(kMemory)},
    {"gpus", "[TYPE:]N", "GPUs on each node, such as 2, a100:2, or 0.25 of a shared one", set_gpus,
     sets(kGpus)},
    {"container", "IMAGE", "Run in this image: a file, a folder, or docker://NAME", set_container},
    {"mount", "FOLDER[:TARGET[:ro]]", "Show the container another folder; may be repeated",
     add_mount, kRepeats},
    {"resource", "NAME=N", "One of the site's resources on each node; may be repeated",
     set_site_resource, kAlterableAndRepeats},
    {"licence", "NAME[=N]", "One of the cluster's licences; may be repeated", set_licence,
     kAlterableAndRepeats},
    {"property", "NAMES", "Only nodes with all these properties; a node's name is one",
     add_properties, kRepeats},
    {"constraint", "EXPRESSION", "Only nodes that meet it, as in '(a|b)&!c' or 'memory>=64G'",
     add_constraint, kRepeats},
    {"disk", "SIZE", "Only nodes whose disk for scratch folders has this size", set_disk},
    {"os", "SYSTEM", "linux or windows (default: this host's)", set_system},
    {"arch", "NAME", "Only nodes with this kind of processor, such as x86_64",
     [](D d, V v, S s) { return add_properties(d, lowercase(v), s); }},
    {"scavenge", "", "May also run on idle desktops, whose owners can send it away",
     set_scavenging},
    {"exclusive", "", "Have each node to itself",
     [](D d, V v, S) { return set_flag(d.spec.resources.is_exclusive, v == "true"); }},
    {"time", "DURATION", "Time limit, such as 90m or 1:30:00",
     [](D d, V v, S) { return assign(d.spec.time_limit, parse_duration(v)); }, sets(kTimeLimit)},
    {"grace", "DURATION", "Time from TERM to KILL (default: the queue's, else 5s)",
     [](D d, V v, S) { return assign(d.spec.grace, parse_duration(v)); }},
    {"end-signal", "SIGNAL", "The signal that asks the job to end (default: TERM)", set_end_signal},
    {"warn", "[SIGNAL@]TIME", "A signal (default: USR1) this long before the time limit",
     [](D d, V v, S) { return assign(d.spec.warning, parse_warning(v)); }},
    {"overrun", "ACTION", "At the time limit: kill, requeue with twice the time, or extend",
     [](D d, V v, S) { return assign(d.spec.overrun, parse_choice<Overrun>(v, kOverrunNames)); }},
    {"checkpoint", "SIGNAL:CODE",
     "It saves its state on this signal, and then exits with this code", set_checkpoint},
    {"deadline", "TIME", "Gain priority as this time to end by comes near",
     [](D d, V v, S s) { return assign(d.spec.deadline, parse_moment(v, s.now)); }},
    {"priority", "N", "From -1024 to 1023; higher goes first among your own jobs", set_priority,
     kAlterable},
    {"array", "RANGES", "Run once per index: 1-100, 0-90:10, 1,5,7; %5 runs five at a time",
     set_array},
    {"max-running", "N", "Run at most this many members at a time",
     [](D d, V v, S) {
       return assign(d.late.max_running, whole_number(v, 1U, limits::kArrayMembers));
     },
     kAlterable},
    {"max-failures", "N[%]", "Hold the other members once this many have failed", set_max_failures},
    {"campaign", "NAME", "One handle for these jobs and others, as in: drover wait --campaign NAME",
     set_campaign},
    {"step", "NAME", "The job's part in its campaign; with --from, others can wait for it by that",
     set_step},
    {"hold", "", "Keep the job from starting until it is released",
     [](D d, V v, S) { return set_flag(d.spec.hold, v == "true"); }},
    {"start-after", "TIME", "Not before 18:00, '2027-01-31 18:00', or 90m from now",
     [](D d, V v, S s) { return assign(d.spec.start_after, parse_moment(v, s.now)); }, kAlterable},
    {"start-before", "TIME", "Cancel the job if it is not running by then",
     [](D d, V v, S s) { return assign(d.spec.start_before, parse_moment(v, s.now)); }},
    {"after-ok", "IDS", "Once these have succeeded; 1|2 is either, ID:each pairs members",
     add_dependencies<Condition::succeeded>, kAlterableAndRepeats},
    {"after-not-ok", "IDS", "Once these have failed or been cancelled",
     add_dependencies<Condition::not_succeeded>, kAlterableAndRepeats},
    {"after-any", "IDS", "Once these have ended", add_dependencies<Condition::ended>,
     kAlterableAndRepeats},
    {"after-start", "IDS", "Once these have started; ID+10m waits that much longer",
     add_dependencies<Condition::started>, kAlterableAndRepeats},
    {"retries", "N", "Run again up to N times after a failure", set_retries},
    {"retry-on", "LIST",
     "Only after these exit codes or reasons, as in 75,time_limit (default: 3 times)", set_retry_on,
     kRepeats},
    {"retry-delay", "DURATION",
     "The wait before a retry, which then doubles (default with --retry-on: 10s)", set_retry_delay},
    {"retry-mem", "FACTOR", "After a kill for memory, run again with more, as in 2x",
     set_retry_memory},
    {"no-rerun", "", "Fail, rather than run again, if the node loses the job",
     [](D d, V v, S) { return set_flag(d.spec.rerunnable, v != "true"); }},
    {"dir", "PATH", "Where the job starts (default: here)", set_directory, kTemplate},
    {"scratch", "", "Start in the job's private folder on its node", set_scratch},
    {"stage-in", "PATH[:NAME]", "Copy a file or folder to the job first; implies --scratch",
     add_stage_in, kTemplates},
    {"stage-out", "NAME[:PATH]", "Copy a file or folder back afterwards; implies --scratch",
     add_stage_out, kTemplates},
    {"stage-out-on", "WHEN", "always (the default), or only on success", set_stage_out_on},
    {"input", "PATH", "File for standard input, as the job sees it (default: none)", set_input,
     kTemplate},
    {"output", "PATH", "File or folder for the output; may use {id}, {job}, {index}, {name}",
     [](D d, V v, S s) { return assign(d.spec.command.output, output_path(v, s)); }, kTemplate},
    {"error", "PATH", "File or folder for standard error (default: with the output)",
     [](D d, V v, S s) { return assign(d.spec.command.error, output_path(v, s)); }, kTemplate},
    {"output-log", "FILE", "One file for the output of all members, which each joins as it ends",
     set_output_log},
    {"append", "", "Add to the output files, and never empty them",
     [](D d, V v, S) { return set_flag(d.spec.command.appends, v == "true"); }},
    {"keep-output", "WHICH", "all (the default), or only that of attempts which have failed",
     set_keep_output},
    {"mail", "EVENTS", "Send mail on start, end, failure or requeue; or never", set_mail,
     kAlterable},
    {"mail-to", "ADDRESSES", "Where mail goes (default: to you)",
     [](D d, V v, S) { return assign(d.spec.mail.to, parse_recipients(v)); }, kAlterable},
    {"env", "NAME=VALUE", "Set a variable; may be repeated", add_variable, kTemplates},
    {"clean-env", "", "Pass on only HOME, USER, PATH and what --env sets",
     [](D d, V v, S) { return set_flag(d.inherits_environment, v != "true"); }},
};

/// Applies an option of a sweep, whose value may have columns.
Result<> apply_with_columns(const ChosenOption& choice, Draft& draft, const Submitter& submitter) {
  using enum JobOption::Columns;
  const JobOption& option = *choice.option;
  const JobOption::Traits& traits = option.traits;
  const Result<std::string> pattern =
      template_with_columns(choice.value, submitter.table.value().columns);
  if (!pattern && traits.columns != refused) {
    return tl::unexpected(pattern.error());
  }
  std::erase_if(draft.row_options,
                [&](const RowOption& one) { return one.resource == traits.resource; });
  if (!pattern || columns_in(*pattern).empty()) {
    return option.apply(draft, choice.value, submitter);
  }
  if (traits.columns == refused) {
    return fail(Fault::unsupported,
                "this is the same for all members, so it can have no column; submit a sweep for "
                "each value");
  }
  if (traits.columns == in_request) {
    draft.row_options.push_back({traits.resource, option.apply, *pattern, choice.place});
    return {};
  }
  return option.apply(draft, *pattern, submitter);
}

}  // namespace

Result<> apply(const std::vector<ChosenOption>& choices, Draft& draft, const Submitter& submitter) {
  if (const std::optional<TableShape>& table = submitter.table; table && !draft.spec.sweep) {
    if (draft.spec.array) {
      return fail(
          Fault::conflict,
          "the script makes an array, and a sweep has a member for each row; remove that line");
    }
    draft.spec.array = ArraySpec{{{{1, table->rows}}}};
    draft.spec.sweep = Sweep{table->columns};
  }
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(choices,
                               [&](const ChosenOption& one) { return one.option->name == name; });
  };
  if (has("output-log") && has("output")) {
    return fail(Fault::conflict,
                "--output-log and --output both say where the output goes; keep one");
  }
  // --os is applied before the other options, since it decides how they read paths.
  for (const bool is_system : {true, false}) {
    for (const ChosenOption& choice : choices) {
      const auto& [option, value, place] = choice;
      if ((option->name == "os") != is_system) {
        continue;
      }
      const Result<> applied = submitter.table ? apply_with_columns(choice, draft, submitter)
                                               : option->apply(draft, value, submitter);
      if (!applied) {
        return fail_at(place, applied.error());
      }
    }
  }
  return {};
}

std::vector<std::string> warnings_about(const std::vector<ChosenOption>& choices) {
  // Slurm and LSF read a bare number as minutes, so a small one was probably meant that way.
  constexpr uint32_t kPlausibleSeconds = 600;
  std::vector<std::string> notes;
  for (const auto& [option, value, place] : choices) {
    const uint32_t number = parse_integer<uint32_t>(trim(value)).value_or(0);
    if (option->name == "time" && number > 0 && number < kPlausibleSeconds) {
      notes.push_back(fmt::format("{0} {1} means {2}; write {1}m for minutes, or {1}s", place,
                                  number, counted(number, "second")));
    }
  }
  return notes;
}

std::span<const JobOption> job_options() { return kOptions; }

std::string suggest_job_option(std::string_view name, std::string_view prefix) {
  std::vector<std::string> names;
  std::ranges::transform(kOptions, std::back_inserter(names), [&](const JobOption& option) {
    return fmt::format("{}{}", prefix, option.name);
  });
  return suggestion(name, names);
}

const JobOption* find_job_option(std::string_view name) {
  const auto* found =
      std::ranges::find(kOptions, name == "license" ? "licence" : name, &JobOption::name);
  return found == std::end(kOptions) ? nullptr : found;
}

}  // namespace drover::frontend
