#include "client/options/job_options.hpp"

#include <algorithm>
#include <array>

#include "client/connection/job_names.hpp"
#include "client/submission/local_files.hpp"
#include "client/submission/target_system.hpp"
#include "client/text/check_choice.hpp"
#include "client/text/dates.hpp"
#include "client/text/suggestion.hpp"
#include "core/base/choice.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/node/node_record.hpp"

namespace drover::cli {
namespace {

using Value = const std::string&;

constexpr std::string_view kScratch = "{scratch}";

template <class Integer>
Result<Integer> whole_number(Value text, Integer least, Integer most) {
  const auto number = parse_integer<Integer>(trim(text));
  if (!number || *number < least || *number > most) {
    return fail(Fault::invalid, "{} is not a whole number from {} to {}", quote(text), least, most);
  }
  return *number;
}

Result<Bytes> memory_size(Value text) {
  DROVER_TRY(const Bytes size, parse_size(text));
  if (size.count != 0 && size < mebibytes(1) && parse_integer<uint64_t>(trim(text))) {
    return fail(Fault::invalid, "{0} would be bytes; add a unit, as in {0}M", trim(text));
  }
  return size;
}

/// Relative to where the job is submitted, like any other path on a command line.
Result<std::string> output_path(Value text, const Submitter& submitter) {
  DROVER_CHECK(validate_template(text));
  if (text.empty()) {
    return fail(Fault::invalid, "the path is empty; use /dev/null to discard the output");
  }
  for (const std::string_view foreign : {"%j", "%a", "%A", "%x", "$DROVER_", "$HOME", "${"}) {
    if (text.find(foreign) != std::string::npos) {
      return fail(Fault::invalid, "{} is not expanded here; use {{job}}, {{index}}, {{name}} or ~/",
                  foreign);
    }
  }
  if (!os::kIsWindows && is_windows_path(text)) {
    return fail(Fault::invalid, "output comes back to this host, where {} is no path", quote(text));
  }
  const bool is_at_home = text.starts_with("~/");
  const std::string& base = is_at_home ? submitter.account.home : submitter.directory.native();
  std::string rest = text.substr(is_at_home ? 2 : 0);
  if (os::kIsWindows) {
    rest = lowercase(rest) == "nul" ? "/dev/null" : os::Path(rest).native();
  }
  // As text, since this may be asked for each of a million jobs.
  const auto under = [&](const std::string& folder) {
    return os::is_full_path(rest) ? rest : folder + (folder.ends_with('/') ? "" : "/") + rest;
  };
  const std::string path = under(literal_template(base));
  const bool is_folder = is_folder_here(under(base)).value_or(false);
  return is_folder && !path.ends_with('/') ? path + "/" : path;
}

template <Condition kCondition>
Result<> add_dependencies(Draft& draft, Value list, const Submitter& /*submitter*/) {
  for (const std::string_view item : split(list, ',')) {
    const auto [id, suffix] = cut(trim(item), ':');
    if (suffix && suffix != "each") {
      return fail(Fault::invalid, "{} is not a job id; separate ids with commas", quote(item));
    }
    DROVER_TRY(const JobId parent, parse_job_name(id));
    draft.spec.dependencies.push_back({kCondition, parent, suffix.has_value()});
  }
  return {};
}

Result<> add_variable(Draft& draft, Value setting, const Submitter& submitter) {
  const auto [name, given] = cut(setting, '=');
  const auto value = given ? std::string(*given) : submitter.variable(name);
  if (!value) {
    return fail(Fault::invalid, "{} is not set here; write NAME=value", quote(name));
  }
  if (is_set_by_node(name)) {
    return fail(Fault::conflict, "the node sets {}; change it inside the job if you must", name);
  }
  draft.added.variables.push_back({std::string(name), *value});
  return {};
}

/// "2", "a100" or "a100:2".
/// Cores anywhere, as with "procs=4" or "-n 4", have no nodes to count by.
bool asks_for_cores_anywhere(const ResourceRequest& request) {
  return request.chunks.size() == 1 && request.chunks.front().may_share_node && !request.may_pack;
}

/// Shares such cores out among that many nodes, with all that comes with them.
void merge_onto_nodes(ResourceRequest& request, uint32_t nodes) {
  Chunk& chunk = request.chunks.front();
  const uint64_t pieces = (uint64_t{chunk.count} + nodes - 1) / nodes;
  for (Amount& amount : chunk.amounts) {
    amount.value = std::min(amount.value, (limits::kAmount / pieces) + 1) * pieces;
  }
  if (chunk.slots) {
    chunk.slots = std::min<uint64_t>(*chunk.slots * pieces, limits::kCores);
  }
  chunk.count = nodes;
  chunk.may_share_node = false;
}

void set_on_each_node(Draft& draft, std::string_view resource, uint64_t value) {
  ResourceRequest& request = draft.spec.resources;
  if (asks_for_cores_anywhere(request) && resource != kCores) {
    request.set_total(resource, value);
    return;
  }
  if (asks_for_cores_anywhere(request)) {
    merge_onto_nodes(request, 1);
  }
  for (Chunk& chunk : request.chunks) {
    // One task for each core stays so.
    if (resource == kCores &&
        (chunk.slots > value ||
         (chunk.slots > 1 &&
          std::ranges::count(chunk.amounts, Amount{std::string(kCores), *chunk.slots}) > 0))) {
      chunk.slots = value;
    }
  }
  request.set_per_node(resource, value);
}

Result<> set_gpus(Draft& draft, Value text, const Submitter& /*submitter*/) {
  DROVER_TRY(const Amount gpus, parse_gpus(text));
  set_on_each_node(draft, gpus.resource, gpus.value);
  return {};
}

Result<> set_nodes(Draft& draft, Value text, const Submitter& /*submitter*/) {
  std::vector<Chunk>& chunks = draft.spec.resources.as_chunks();
  if (chunks.size() > 1) {
    return fail(Fault::conflict,
                "the script asks for nodes of several kinds; change its own request");
  }
  DROVER_TRY(const uint32_t nodes, whole_number(text, 1U, limits::kNodesPerJob));
  if (asks_for_cores_anywhere(draft.spec.resources)) {
    merge_onto_nodes(draft.spec.resources, nodes);
  }
  chunks.front().count = nodes;
  chunks.front().may_share_node = false;
  return {};
}

Result<> add_properties(Draft& draft, Value list, const Submitter& /*submitter*/) {
  for (const std::string_view property : split(list, ',')) {
    DROVER_CHECK(validate_plain_name(trim(property)));
    for (Chunk& chunk : draft.spec.resources.as_chunks()) {
      chunk.properties.emplace_back(trim(property));
    }
  }
  return {};
}

Result<> set_system(Draft& draft, Value text, const Submitter& /*submitter*/) {
  const std::string system = lowercase(trim(text));
  DROVER_CHECK(check_choice(system, "linux windows"));
  for (Chunk& chunk : draft.spec.resources.chunks) {
    std::erase_if(chunk.properties, [](Value one) { return is_one_of(one, "linux windows"); });
  }
  draft.spec.resources.add_property(system);
  return {};
}

Result<> set_scavenging(Draft& draft, Value flag, const Submitter& /*submitter*/) {
  for (Chunk& chunk : draft.spec.resources.chunks) {
    std::erase(chunk.properties, kScavenge);
  }
  if (flag == "true") {
    draft.spec.resources.add_property(kScavenge);
  }
  return {};
}

/// The parts before and after the first colon that is not that of a drive.
std::pair<std::string, std::string> cut_paths(Value text, bool may_have_drive) {
  const size_t colon =
      std::min(text.find(':', may_have_drive && is_windows_path(text) ? 2 : 0), text.size());
  return {text.substr(0, colon), text.substr(std::min(colon + 1, text.size()))};
}

/// "name=4", "name=100G", or a bare name for one.
Result<Amount> named_amount(Value text) {
  const auto [written, value] = cut(text, '=');
  const std::string name = lowercase(trim(written));
  DROVER_CHECK(validate_plain_name(name));
  if (name == kCores || name == kMemory || name == kGpus) {
    return fail(Fault::invalid, "{} has an option of its own: --cores, --mem or --gpus", name);
  }
  DROVER_TRY(const Bytes amount, parse_size(value.value_or("1")));
  return Amount{name, amount.count};
}

/// "HERE[:THERE]" for staging in, and "THERE[:HERE]" for staging out.
template <bool kIsInward>
Result<> add_transfer(Draft& draft, Value text, const Submitter& submitter) {
  DROVER_CHECK(validate_template(text));
  const bool is_windows = is_for_windows(draft.spec) || draft.script_kind != ScriptKind::other;
  // On Linux, "a:/x" is two paths.
  auto [first, second] =
      cut_paths(text, kIsInward ? os::kIsWindows : is_windows && text.find(":\\") == 1);
  std::ranges::replace(kIsInward ? second : first, '\\', is_windows ? '/' : '\\');
  const auto without_slash = [](const os::Path& path) {
    return path.has_filename() ? path : path.parent_path();
  };
  const os::Path source = without_slash(first);
  const os::Path target = second;
  if (source.filename().empty() ||
      (!target.has_filename() && (source.filename() == "." || source.filename() == ".."))) {
    return fail(Fault::invalid, "{} names no file; write PATH, or PATH:NEW_NAME", quote(text));
  }
  const auto here = [&](const std::string& path) {
    const bool is_at_home = path.starts_with("~/");
    const os::Path base = is_at_home ? os::Path(submitter.account.home) : submitter.directory;
    return os::Path(literal_template(base.native())) / path.substr(is_at_home ? 2 : 0);
  };
  const Transfer transfer =
      kIsInward
          ? Transfer{target.has_filename() ? target : target / source.filename(), here(source)}
          : staged_out(source, here(target), submitter);
  Command& command = draft.spec.command;
  (kIsInward ? command.stage_in : command.stage_out).push_back(transfer);
  command.directory = command.directory.empty() ? kScratch : command.directory;
  return {};
}

Result<> set_mail(Draft& draft, Value list, const Submitter& /*submitter*/) {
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

template <class Field, class Parsed>
Result<> assign(Field& field, Result<Parsed> parsed) {
  return std::move(parsed).map([&](Parsed value) { field = std::move(value); });
}

template <std::string JobSpec::* kField>
Result<> set_text(Draft& draft, Value value, const Submitter& /*submitter*/) {
  draft.spec.*kField = value;
  return {};
}

Result<> set_group(Draft& draft, Value name, const Submitter& /*submitter*/) {
  draft.spec.group = draft.spec.command.group = name;
  return {};
}

using S = const Submitter&;
constexpr auto
    kOptions =
        std::
            to_array<JobOption>(
                {
                    {"name", "TEXT", "The job's name (default: the script's or command's)",
                     set_text<&JobSpec::name>},
                    {"queue", "NAME", "The queue (default: the cluster's default)",
                     set_text<&JobSpec::queue>},
                    {"account", "NAME", "The account to charge", set_text<&JobSpec::account>},
                    {"group", "NAME", "Which of your groups the job runs with, and counts for",
                     set_group},
                    {"qos", "NAME", "One of the cluster's qualities of service",
                     set_text<&JobSpec::qos>},
                    {"reservation", "NAME", "Run only within this reservation",
                     set_text<&JobSpec::reservation>},
                    {"nodes", "N", "Nodes (default: 1); the script starts on the first", set_nodes},
                    {"cores", "N", "Cores on each node (default: the queue's, else 1)",
                     [](Draft& d, Value v, S) {
                       return whole_number(v, 1U, limits::kCores).map([&](uint32_t cores) {
                         set_on_each_node(d, kCores, cores);
                       });
                     }},
                    {"mem", "SIZE", "Memory on each node, such as 512M or 1.5G",
                     [](Draft& d, Value v, S) {
                       return memory_size(v).map(
                           [&](Bytes size) { set_on_each_node(d, kMemory, size.count); });
                     }},
                    {"gpus", "[TYPE:]N", "GPUs on each node, such as 2 or a100:2", set_gpus},
                    {"resource", "NAME=N",
                     "One of the site's resources on each node; may be repeated",
                     [](Draft& d, Value v, S) {
                       return named_amount(v).map([&](const Amount& one) {
                         set_on_each_node(d, one.resource, one.value);
                       });
                     }},
                    {"licence", "NAME[=N]", "One of the cluster's licences; may be repeated",
                     [](Draft& d, Value v, S) {
                       return named_amount(v).map([&](const Amount& one) {
                         std::erase_if(d.spec.resources.licences, [&](const Amount& old) {
                           return old.resource == one.resource;
                         });
                         d.spec.resources.licences.push_back(one);
                       });
                     }},
                    {"property", "NAMES",
                     "Only nodes with all these properties; a node's name is one", add_properties},
                    {"os", "SYSTEM", "linux or windows (default: this host's)", set_system},
                    {"arch", "NAME", "Only nodes with this kind of processor, such as x86_64",
                     [](Draft& d, Value v, S s) { return add_properties(d, lowercase(v), s); }},
                    {"scavenge", "", "May also run on idle desktops, whose owners can send it away",
                     set_scavenging},
                    {"exclusive", "", "Have each node to itself",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.resources.is_exclusive, Result<bool>(v == "true"));
                     }},
                    {"time", "DURATION", "Time limit, such as 90m or 1:30:00",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.time_limit, parse_duration(v));
                     }},
                    {"grace", "DURATION", "Time from TERM to KILL (default: the queue's, else 5s)",
                     [](Draft& d, Value v, S) { return assign(d.spec.grace, parse_duration(v)); }},
                    {"warn", "[SIGNAL@]TIME",
                     "A signal (default: USR1) this long before the time limit",
                     [](Draft& d, Value v, S) { return assign(d.spec.warning, parse_warning(v)); }},
                    {"overrun", "ACTION",
                     "At the time limit: kill, requeue with twice the time, or extend",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.overrun, parse_choice<Overrun>(v, kOverrunNames));
                     }},
                    {"checkpoint", "SIGNAL:CODE",
                     "It saves its state on this signal, and then exits with this code",
                     [](Draft& d, Value v, S) {
                       d.saves_state = true;
                       return assign(d.spec.checkpoint, parse_checkpointing(v));
                     }},
                    {"deadline", "TIME", "Gain priority as this time to end by comes near",
                     [](Draft& d, Value v, S s) {
                       return assign(d.spec.deadline, parse_moment(v, s.now));
                     }},
                    {"priority", "N", "From -1024 to 1023; higher goes first among your own jobs",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.priority, whole_number(v, limits::kLowestPriority,
                                                                   limits::kHighestPriority));
                     }},
                    {"array", "RANGES",
                     "Run once per index: 1-100, 0-90:10, 1,5,7; %5 runs five at a time",
                     [](Draft& d, Value v, S) { return assign(d.spec.array, parse_array(v)); }},
                    {"hold", "", "Keep the job from starting until it is released",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.hold, Result<bool>(v == "true"));
                     }},
                    {"start-after", "TIME", "Not before 18:00, '2027-01-31 18:00', or 90m from now",
                     [](Draft& d, Value v, S s) {
                       return assign(d.spec.start_after, parse_moment(v, s.now));
                     }},
                    {"after-ok", "IDS",
                     "Once these jobs have succeeded; ID:each pairs array members",
                     add_dependencies<Condition::succeeded>},
                    {"after-not-ok", "IDS", "Once these have failed or been cancelled",
                     add_dependencies<Condition::not_succeeded>},
                    {"after-any", "IDS", "Once these have ended",
                     add_dependencies<Condition::ended>},
                    {"after-start", "IDS", "Once these have started",
                     add_dependencies<Condition::started>},
                    {"retries", "N", "Run again up to N times after a failure",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.retries, whole_number(v, 0U, limits::kRetries));
                     }},
                    {"no-rerun", "", "Fail, rather than run again, if the node loses the job",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.rerunnable, Result<bool>(v != "true"));
                     }},
                    {"dir", "PATH", "Where the job starts (default: here)",
                     [](Draft& d, Value v, S s) {
                       return assign(d.spec.command.directory, is_for_windows(d.spec)
                                                                   ? literal_template(v)
                                                                   : s.existing_folder(v));
                     }},
                    {"scratch", "", "Start in the job's private folder on its node",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.command.directory,
                                     Result<std::string>(v == "true" ? kScratch : ""));
                     }},
                    {"stage-in", "PATH[:NAME]",
                     "Copy a file or folder to the job first; implies --scratch",
                     add_transfer<true>},
                    {"stage-out", "NAME[:PATH]",
                     "Copy a file or folder back afterwards; implies --scratch",
                     add_transfer<false>},
                    {"output", "PATH",
                     "File or folder for the output; may use {id}, {job}, {index}, {name}",
                     [](Draft& d, Value v, S s) {
                       return assign(d.spec.command.output, output_path(v, s));
                     }},
                    {"error", "PATH",
                     "File or folder for standard error (default: with the output)",
                     [](Draft& d, Value v, S s) {
                       return assign(d.spec.command.error, output_path(v, s));
                     }},
                    {"mail", "EVENTS", "Send mail on start, end, failure or requeue; or never",
                     set_mail},
                    {"mail-to", "ADDRESSES", "Where mail goes (default: to you)",
                     [](Draft& d, Value v, S) {
                       return assign(d.spec.mail.to, parse_recipients(v));
                     }},
                    {"env", "NAME=VALUE", "Set a variable; may be repeated", add_variable},
                    {"clean-env", "", "Pass on only HOME, USER, PATH and what --env sets",
                     [](Draft& d, Value v, S) {
                       return assign(d.inherits_environment, Result<bool>(v != "true"));
                     }},
                });

}  // namespace

Result<> apply(const std::vector<ChosenOption>& choices, Draft& draft, const Submitter& submitter) {
  // The system comes first, since it decides how paths are read.
  for (const bool is_system : {true, false}) {
    for (const auto& [option, value, place] : choices) {
      const Result<> applied =
          (option->name == "os") == is_system ? option->apply(draft, value, submitter) : Result<>{};
      if (!applied) {
        return fail_at(place, applied.error());
      }
    }
  }
  return {};
}

std::vector<std::string> warnings_about(const std::vector<ChosenOption>& choices) {
  // Slurm and LSF take a bare number for minutes.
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
  return found == kOptions.end() ? nullptr : found;
}

}  // namespace drover::cli
