#include "dialects/pbs/translation.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "client/connection/job_names.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/start_time.hpp"
#include "dialects/pbs/extensions.hpp"
#include "dialects/pbs/resource_list.hpp"
#include "dialects/pbs/values.hpp"

namespace drover::frontend::pbs {
namespace {

constexpr auto kVariables =
    std::to_array<VariablePattern>({{"PBS_O_SERVER", "{server}"},
                                    {"PBS_JOBID", "{id}.{server}"},
                                    {"PBS_QUEUE", "{queue}"},
                                    {"PBS_GPUFILE", "{gpu_file}"},
                                    {"PBS_NODEFILE", "{node_file}"},
                                    {"PBS_NP", "{slots}"},
                                    {"PBS_NUM_NODES", "{nodes}"},
                                    {"PBS_NUM_PPN", "{node_slots}"},
                                    {"PBS_WALLTIME", "{time_limit}"},
                                    {"PBS_NODENUM", "{node_index}"},
                                    {"PBS_VNODENUM", "0"},
                                    {"PBS_TASKNUM", "1"},
                                    {"PBS_VERSION", "Drover-" DROVER_VERSION}});

constexpr auto kRefused = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"X", "forwarding X11"},
    {"D", "a changed root directory"},
    {"i", "a limit on idle members"},
    {"L", "a NUMA request"},
    {"T", "a named prologue"},
});

/// Sets NCPUS and OMP_NUM_THREADS as PBS Pro does. Unless the job says otherwise, each rank gets
/// its share of the first chunk's cores as threads.
void add_thread_variables(Draft& draft) {
  set_variable(draft, "NCPUS", "{cores}");
  if (std::ranges::count(draft.added.variables, "OMP_NUM_THREADS", &Variable::name) > 0) {
    return;
  }
  const std::string select = lowercase(draft.spec.label("Resource_List.select").value_or(""));
  for (const std::string_view item : split(cut(select, '+').first, ':')) {
    if (const auto [name, value] = cut(item, '='); name == "ompthreads") {
      draft.added.variables.push_back({"OMP_NUM_THREADS", std::string(value.value_or("1"))});
      return;
    }
  }
  bind_variable(draft, "OMP_NUM_THREADS",
                select.empty() ? RequestField::cores_per_node : RequestField::cores_per_slot);
}

/// Applies qsub's options to a draft. It does not build on `TaskTranslator`, since PBS asks for
/// chunks directly, and since it must also alter jobs that exist.
class Translation {
 public:
  Translation(Draft& draft, const Submitter& submitter, Warnings& warnings)
      : submitter_(&submitter),
        warnings_(&warnings),
        draft_(&draft),
        work_directory_(literal_template(submitter.directory.native())) {}

  Result<> make_job(const std::vector<Option>& options, const AdjustDraft& adjust) && {
    DROVER_CHECK(apply_all(options, adjust));
    add_job_variables(*draft_);
    spec().labels.push_back({"submit_host", submitter_->host});
    spec().labels.push_back({"init_work_dir", fill_template(work_directory_, {}), true});
    return spec().command.is_interactive ? make_interactive() : complete_paths();
  }

  Result<> change_job(const std::vector<Option>& options) && {
    DROVER_CHECK(apply_all(options, {}));
    DROVER_CHECK(refuse_letters(options, "Ikw"));
    Command& command = spec().command;
    const std::string join = value_of('j');
    if (last_.contains('o')) {
      DROVER_TRY(command.output, path_for('o', ""));
    }
    if (last_.contains('e') || join == "eo" || (join == "n" && !command.error)) {
      DROVER_TRY(command.error,
                 path_for('e', last_.contains('e') ? "" : command.error.value_or("")));
    }
    if (join == "oe" || join == "eo") {
      command.output = join == "eo" ? command.error.value() : command.output;
      command.error.reset();
    }
    return {};
  }

 private:
  JobSpec& spec() { return draft_->spec; }

  Result<> apply_all(const std::vector<Option>& options, const AdjustDraft& adjust) {
    DROVER_CHECK(apply_each(options, [&](const Option& option) {
      return apply(option).map([&] { last_[option.letter] = &option; });
    }));
    DROVER_CHECK(resources_.apply_all_but_memory(*draft_));
    spec().resources.is_exclusive = spec().resources.is_exclusive || is_exclusive_;
    const auto memory = spec().resources.total(kMemory);
    if (adjust) {
      DROVER_CHECK(adjust(*draft_));
    }
    keep_labels();
    return spec().resources.total(kMemory) == memory ? resources_.apply_memory(spec(), *warnings_)
                                                     : Result<>{};
  }
  [[nodiscard]] std::string value_of(char letter, std::string_view otherwise = "") const {
    return std::string(last_.contains(letter) ? last_.at(letter)->value : otherwise);
  }

  Result<> apply(const Option& option) {
    const std::string& value = option.value;
    switch (option.letter) {
      case 'a':
        return parse_start_time(value, submitter_->now).map([&](Time time) {
          spec().start_after = time;
        });
      case 'A':
      case 'P':
        spec().account = option.letter == 'P' ? value_of('A', value) : value;
        return {};
      case 'c':
        return check_choice(value, "n s u none") ? Result<>{} : unsupported("checkpointing");
      case 'd':
        return submitter_->existing_folder(value).map(
            [&](std::string path) { spec().command.directory = std::move(path); });
      case 'f':
        warnings_->push_back(option.place + " has no effect: a job that loses a node is stopped");
        return {};
      case 'E':
      case 'n':
        is_exclusive_ = true;
        return {};
      case 'I':
        spec().command.is_interactive = true;
        return {};
      case 'F':
        spec().command.arguments = {value};
        return {};
      case 'h':
        spec().hold = true;
        return {};
      case 'j':
        return check_choice(value, "oe eo n");
      case 'J':
      case 't':
        member_separator_ = option.letter == 't' ? "-" : ".";
        return parse_array(value).map([&](ArraySpec array) { spec().array = std::move(array); });
      case 'k':
        return check_choice(value, "n o e oe eo d od ed oed eod doe");
      case 'K':
        return parse_duration(value).map([&](Duration grace) { spec().grace = grace; });
      case 'l':
        return resources_.add(option);
      case 'm':
        return set_mail_points(value);
      case 'M':
        return parse_recipients(value).map([&](auto to) { spec().mail.to = std::move(to); });
      case 'N':
        return set_name(value);
      case 'p':
        return set_priority(value);
      case 'q':
        return set_queue(value);
      case 'r':
        spec().rerunnable = value == "y";
        return check_choice(value, "y n");
      case 'R':
        warnings_->push_back(option.place + " has no effect: output files are kept");
        return check_choice(value, "o e oe eo");
      case 'S':
        return set_shell(value);
      case 'u':
        return value.substr(0, value.find('@')) == submitter_->account.name
                   ? Result<>{}
                   : unsupported("running as another user");
      case 'v':
        return pass_variables(option, *submitter_, *draft_, *warnings_);
      case 'V':
        draft_->inherits_environment = true;
        return {};
      case 'w':
        return submitter_->existing_folder(value).map(
            [&](std::string path) { work_directory_ = std::move(path); });
      case 'W':
        return apply_extensions(option, *submitter_, *draft_, resources_, *warnings_);
      default:
        // -e and -o are read once all options are known. qsub itself reads -b, -C, -x and -z.
        return {};
    }
  }

  Result<> set_name(const std::string& name) {
    if (name.empty() || name.find_first_of(" \t") != std::string::npos) {
      return fail(Fault::invalid, "{} cannot be a name; use one word", quote(name));
    }
    spec().name = name;
    return {};
  }

  Result<> set_priority(std::string_view text) {
    const auto priority = parse_integer<int32_t>(text.substr(text.starts_with('+') ? 1 : 0));
    if (!priority || *priority < limits::kLowestPriority || *priority > limits::kHighestPriority) {
      return fail(Fault::invalid, "{} is not a priority from {} to {}", quote(text),
                  limits::kLowestPriority, limits::kHighestPriority);
    }
    spec().priority = *priority;
    return {};
  }

  Result<> set_queue(std::string_view destination) {
    const auto [queue, server] = cut(destination, '@');
    spec().queue = queue;
    return !server || is_our_server(*server) ? Result<>{}
                                             : unsupported("the server " + quote(*server));
  }

  /// Reads -S, which is "path[@host],...". It takes the entry for this host, or else the one with
  /// no host.
  Result<> set_shell(std::string_view list) {
    std::optional<std::string_view> chosen;
    for (const std::string_view entry : split(list, ',')) {
      const auto [path, host] = cut(entry, '@');
      if (host ? is_this_host(*host) : !chosen) {
        chosen = path;
      }
    }
    if (chosen && !chosen->starts_with('/')) {
      return fail(Fault::invalid, "{} is not a full path; write it like /bin/bash", quote(*chosen));
    }
    spec().command.login_shell = chosen.value_or("");
    return {};
  }

  Result<> set_mail_points(const std::string& points) {
    if (points.empty() ||
        (points.find_first_not_of("abefj") != std::string::npos && !is_one_of(points, "n p"))) {
      return fail(Fault::invalid, "{} is not n, p, or some of the letters abef", quote(points));
    }
    const auto has = [&](char letter) { return points.find(letter) != std::string::npos; };
    spec().mail = {has('b'), has('e'), has('f'), has('a'), false, spec().mail.to};
    return {};
  }

  void add_job_variables(Draft& draft) const {
    const JobSpec& job = draft.spec;
    for (const char* name : {"HOME", "LOGNAME", "PATH", "MAIL", "SHELL", "TZ", "LANG"}) {
      if (const auto value = submitter_->variable(name)) {
        draft.added.variables.push_back({fmt::format("PBS_O_{}", name), *value});
      }
    }
    if (std::string& directory = draft.spec.command.directory; directory.empty()) {
      directory = "{home}";
    } else {
      set_variable(draft, "PBS_O_INITDIR", directory);
    }
    add_login_variables(draft);
    add_variables(draft, kVariables);
    set_variable(draft, "PBS_ENVIRONMENT",
                 job.command.is_interactive ? "PBS_INTERACTIVE" : "PBS_BATCH");
    set_variable(draft, "PBS_O_HOST", literal_template(submitter_->host));
    set_variable(draft, "PBS_O_QUEUE", job.queue.empty() ? "{queue}" : literal_template(job.queue));
    set_variable(draft, "PBS_O_WORKDIR", work_directory_);
    set_variable(draft, "PBS_JOBNAME", job.array ? "{name}-{index}" : "{name}");
    if (job.label("Resource_List.select") || job.label("Resource_List.ncpus")) {
      add_thread_variables(draft);
    }
    if (job.array) {
      set_variable(draft, "PBS_ARRAYID", "{index}");
      set_variable(draft, "PBS_ARRAY_INDEX", "{index}");
      set_variable(draft, "PBS_ARRAY_ID", "{job}[].{server}");
    }
  }

  [[nodiscard]] bool is_kept(char stream) const {
    const std::string keep = value_of('k');
    return keep.find(stream) != std::string::npos && keep.find('d') == std::string::npos;
  }

  /// The path template for the stream `letter`, which is o or e. `chosen` is the path that one of
  /// Drover's own options has set, if any, and wins over qsub's.
  Result<std::string> path_for(char letter, std::string chosen) {
    const bool is_torque_style = chosen.empty();
    if (is_torque_style && is_kept(letter)) {
      chosen = "{home}/";
    } else if (is_torque_style) {
      Draft completed{spec(), {}, draft_->inherits_environment, draft_->added};
      add_job_variables(completed);
      Environment known = completed.inherits_environment ? submitter_->environment : Environment{};
      std::ranges::copy(completed.added.variables, std::back_inserter(known.variables));
      Result<std::string> parsed = parse_output_path(value_of(letter), *submitter_, known);
      if (!parsed) {
        return fail_at(last_.at(letter)->place, parsed.error());
      }
      chosen = std::move(*parsed);
    }
    const bool is_folder = chosen.ends_with('/');
    chosen += is_folder ? fmt::format("{{name}}.{}{{job}}", letter) : "";
    constexpr std::string_view kProIndex = "^array_index^";
    if (const size_t at = chosen.find(kProIndex); at != std::string::npos) {
      return chosen.replace(at, kProIndex.size(), "{index}");
    }
    const bool is_numbered =
        spec().array && (is_torque_style || is_folder) && chosen != "/dev/null";
    return is_numbered ? chosen + member_separator_ + "{index}" : chosen;
  }

  Result<> complete_paths() {
    Command& command = spec().command;
    const std::string join = value_of('j', "n");
    for (const char letter : {'o', 'e'}) {
      if (last_.contains(letter) && (join.ends_with(letter) || is_kept(letter))) {
        warnings_->push_back(fmt::format("{} has no effect beside -{}", last_.at(letter)->place,
                                         is_kept(letter) ? 'k' : 'j'));
      }
    }
    if (join == "eo" && command.output.empty()) {
      DROVER_TRY(command.output, path_for('e', command.error.value_or("")));
      command.error.reset();
      return {};
    }
    DROVER_TRY(command.output, path_for('o', command.output));
    if (join == "n" || command.error) {
      DROVER_TRY(command.error, path_for('e', command.error.value_or("")));
    }
    return {};
  }

  Result<> make_interactive() {
    for (const char letter : {'o', 'e', 'j', 'k'}) {
      if (last_.contains(letter)) {
        warnings_->push_back(last_.at(letter)->place + " has no effect on an interactive job");
      }
    }
    draft_->script.reset();
    draft_->added.variables.push_back({"TERM", submitter_->variable("TERM").value_or("dumb")});
    spec().command.output = "/dev/null";
    spec().rerunnable = false;
    return {};
  }

  void keep_labels() {
    constexpr auto kKept = std::to_array<std::pair<char, const char*>>({{'c', "Checkpoint"},
                                                                        {'j', "Join_Path"},
                                                                        {'k', "Keep_Files"},
                                                                        {'m', "Mail_Points"},
                                                                        {'M', "Mail_Users"},
                                                                        {'S', "Shell_Path_List"},
                                                                        {'P', "project"},
                                                                        {'K', "user_kill_delay"},
                                                                        {'F', "job_arguments"}});
    for (const auto& [letter, name] : kKept) {
      if (last_.contains(letter)) {
        std::erase_if(spec().labels, [&](const Label& old) { return old.name == name; });
        spec().labels.push_back({name, value_of(letter), letter == 'F'});
      }
    }
  }

  const Submitter* submitter_;
  std::vector<std::string>* warnings_;
  Draft* draft_;
  ResourceList resources_;
  std::map<char, const Option*> last_;
  std::string work_directory_;
  std::string member_separator_ = "-";
  bool is_exclusive_ = false;
};

}  // namespace

Result<> check_supported(const std::vector<Option>& options) {
  for (const Option& option : options) {
    for (const auto& [letters, feature] : kRefused) {
      if (letters.find(option.letter) != std::string_view::npos) {
        return fail_at(option.place, unsupported(feature).value());
      }
    }
  }
  return {};
}

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place) {
  return parse_short_options(words, kQsubLetters, place);
}

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust) {
  DROVER_CHECK(check_supported(options));
  // Blanks in the name are replaced, since programs split qstat's rows at blanks.
  Draft draft{{.name = replace_all(script.base_name(), " ", "_"),
               .command = {.login_shell = "", .notice_prefix = "=>> PBS: "},
               .mail = {.on_abort = true}},
              script.text};
  draft.script_kind = script.kind();
  DROVER_CHECK(Translation(draft, submitter, warnings).make_job(options, adjust));
  return draft;
}

Result<> apply_to_existing(Draft& draft, const std::vector<Option>& options,
                           const Submitter& submitter, Warnings& warnings) {
  DROVER_CHECK(check_supported(options));
  return Translation(draft, submitter, warnings).change_job(options);
}

bool asks_to_block(const std::vector<Option>& options) {
  bool blocks = false;
  for (const Option& option : options) {
    for (const auto& [key, value] : split_extensions(option.letter == 'W' ? option.value : "")) {
      blocks = key == "block" ? lowercase(value) == "true" : blocks;
    }
  }
  return blocks;
}

}  // namespace drover::frontend::pbs
