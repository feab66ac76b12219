#include "cli/pbs/translation.hpp"

#include <grp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "cli/job_names.hpp"
#include "cli/pbs/resource_list.hpp"
#include "cli/pbs/values.hpp"
#include "core/limits.hpp"
#include "core/placeholders.hpp"
#include "core/text.hpp"

namespace drover::cli::pbs {
namespace {

tl::unexpected<Error> unsupported(std::string_view what) {
  return fail(Fault::unsupported, "{} is not supported; remove it", what);
}

Result<> one_of(std::string_view value, std::string_view choices) {
  if (std::ranges::count(split(choices, ' '), value) == 0) {
    return fail(Fault::invalid, "{} is not one of: {}", quote(value), choices);
  }
  return {};
}

constexpr auto kRefused = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"X", "forwarding X11"},
    {"D", "a changed root directory"},
    {"i", "a limit on idle members"},
    {"L", "a NUMA request"},
    {"R", "removing output files"},
    {"T", "a named prologue"},
});

class Translation {
 public:
  Translation(const Script& script, const Submitter& submitter, std::vector<std::string>& warnings)
      : submitter_(&submitter),
        warnings_(&warnings),
        work_directory_(literal_template(submitter.directory.native())) {
    draft_.script = script.text;
    spec().name = script.base_name();
    std::ranges::replace(spec().name, ' ', '_');  // qstat's readers split its rows on blanks.
    spec().command.login_shell = "";
    spec().command.notice_prefix = "=>> PBS: ";
  }

  Result<Draft> run(const std::vector<Option>& options,
                    const std::function<Result<>(Draft&)>& overrule) && {
    for (const Option& option : options) {
      if (const Result<> applied = apply(option); !applied) {
        return fail_at(option.place, applied.error());
      }
      last_[option.letter] = &option;
    }
    DROVER_CHECK(resources_.apply_all_but_memory(draft_));
    spec().resources.is_exclusive = spec().resources.is_exclusive || is_exclusive_;
    const auto memory = spec().resources.total(kMemory);
    if (overrule) {
      DROVER_CHECK(overrule(draft_));
    }
    if (spec().resources.total(kMemory) == memory) {
      DROVER_CHECK(resources_.apply_memory(spec(), *warnings_));
    }
    warn_of_mail();
    settle_variables();
    DROVER_CHECK(spec().command.is_interactive ? settle_terminal() : settle_files());
    keep_labels();
    return std::move(draft_);
  }

 private:
  JobSpec& spec() { return draft_.spec; }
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
        spec().account = value;
        return {};
      case 'c':
        return one_of(value, "n s u none") ? Result<>{} : unsupported("checkpointing");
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
        return one_of(value, "oe eo n");
      case 'J':
      case 't':
        member_separator_ = option.letter == 't' ? "-" : ".";
        return parse_array(value).map([&](ArraySpec array) { spec().array = std::move(array); });
      case 'k':
        return one_of(value, "n o e oe eo d od ed oed eod doe");
      case 'K':
        return parse_duration(value).map([&](Duration grace) { spec().grace = grace; });
      case 'l':
        return resources_.add(option);
      case 'm':
        return value.find_first_not_of("abefnp") == std::string::npos
                   ? Result<>{}
                   : one_of(value, "n p a b e f abe");
      case 'N':
        return set_name(value);
      case 'p':
        return set_priority(value);
      case 'q':
        return set_queue(value);
      case 'r':
        spec().rerunnable = value == "y";
        return one_of(value, "y n");
      case 'S':
        return set_shell(value);
      case 'u':
        return value.substr(0, value.find('@')) == submitter_->account.name
                   ? Result<>{}
                   : unsupported("running as another user");
      case 'v':
        add_variables(option);
        return {};
      case 'V':
        draft_.inherits_environment = true;
        return {};
      case 'w':
        return submitter_->existing_folder(value).map(
            [&](std::string path) { work_directory_ = std::move(path); });
      case 'W':
        return apply_extensions(value);
      default:  // -e, -M and -o are read once all options are known; qsub reads -b, -C, -x and -z.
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

  /// "path[@host],...": the entry for this host, else the one with no host.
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

  void add_variables(const Option& option) {
    for (const std::string_view item : split(option.value, ',')) {
      const auto [written_name, given] = cut(item, '=');
      const std::string name(trim(written_name));
      if (const auto value = given ? std::string(*given) : submitter_->variable(name)) {
        draft_.added.variables.push_back({name, *value});
        if (is_set_by_node(name)) {
          warnings_->push_back(
              fmt::format("{}: {} is replaced by the node's own", option.place, name));
        }
      } else {
        warnings_->push_back(fmt::format("{}: {} is not set here, so it is not passed on",
                                         option.place, quote(name)));
      }
    }
  }

  /// Commas part both the settings and the items of depend= and stagein=, which have no equals
  /// sign.
  Result<> apply_extensions(std::string_view list) {
    std::string_view key;
    for (const std::string_view item : split(list, ',')) {
      const auto [name, value] = cut(item, '=');
      if (value || (key != "depend" && !key.starts_with("stage"))) {
        key = name;
      }
      DROVER_CHECK(apply_extension(key, value.value_or(item)));
    }
    return {};
  }

  Result<> apply_extension(std::string_view key, std::string_view value) {
    if (key == "depend") {
      DROVER_TRY(const auto dependencies, parse_depend(value));
      std::ranges::copy(dependencies, std::back_inserter(spec().dependencies));
      return {};
    }
    if (key == "stagein" || key == "stageout") {
      Command& command = spec().command;
      DROVER_TRY(const Transfer transfer, parse_transfer(value, *submitter_));
      key == "stagein" ? command.stage_in.push_back(transfer)
                       : command.stage_out.push_back(
                             staged_out(transfer.on_node, transfer.on_submit_host, *submitter_));
      return {};
    }
    if (key == "umask") {
      // Torque reads a mask with no leading zero as decimal.
      spec().command.umask = parse_integer<uint32_t>(value, value.starts_with('0') ? 8 : 10);
      if (spec().command.umask.value_or(UINT32_MAX) > 0777) {
        return fail(Fault::invalid, "{} is not a umask; write it like 022", quote(value));
      }
      return {};
    }
    if (key == "group_list") {
      const group* own = ::getgrgid(::getegid());
      return own != nullptr && value == own->gr_name
                 ? Result<>{}
                 : unsupported("group_list with a group other than your own");
    }
    return unsupported(quote(key));
  }

  void warn_of_mail() {
    const std::string points = value_of('m', last_.contains('M') ? "a" : "n");
    if (points != "n" && points != "p") {
      warnings_->push_back(last_.at(last_.contains('m') ? 'm' : 'M')->place +
                           ": Drover sends no mail");
    }
  }

  void settle_variables() {
    std::vector<Variable>& variables = draft_.added.variables;
    const auto set = [&](std::string name, std::string pattern) {
      variables.push_back({std::move(name), std::move(pattern), true});
    };
    if (!draft_.inherits_environment) {
      variables.insert(variables.begin(), {"PATH", std::string(kPlainPath)});
    }
    for (const char* name : {"HOME", "LOGNAME", "PATH", "MAIL", "SHELL", "TZ", "LANG"}) {
      if (const auto value = submitter_->variable(name)) {
        variables.push_back({fmt::format("PBS_O_{}", name), *value});
      }
    }
    std::string& directory = spec().command.directory;
    if (directory.empty()) {
      directory = "{home}";
    } else {
      set("PBS_O_INITDIR", directory);
    }
    constexpr auto kAlways = std::to_array<std::pair<const char*, const char*>>(
        {{"HOME", "{home}"},
         {"LOGNAME", "{user}"},
         {"USER", "{user}"},
         {"SHELL", "{shell}"},
         {"HOSTNAME", "{node}"},
         {"PBS_O_SERVER", "{server}"},
         {"PBS_O_QUEUE", "{queue}"},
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
    for (const auto& [name, pattern] : kAlways) {
      set(name, pattern);
    }
    set("PBS_ENVIRONMENT", spec().command.is_interactive ? "PBS_INTERACTIVE" : "PBS_BATCH");
    set("PBS_O_HOST", literal_template(submitter_->host));
    set("PBS_O_WORKDIR", work_directory_);
    set("PBS_JOBNAME", spec().array ? "{name}-{index}" : "{name}");
    for (const char* name : {"PBS_ARRAYID", "PBS_ARRAY_INDEX"}) {
      // With -V from inside a member, the plain job must not inherit that member's index.
      if (spec().array || (draft_.inherits_environment && submitter_->variable(name))) {
        set(name, "{index}");
      }
    }
  }

  /// `letter` is o or e. `chosen` is what one of Drover's own options gave, if anything.
  Result<std::string> path_for(char letter, std::string chosen) {
    const bool is_torque_style = chosen.empty();
    const std::string keep = value_of('k');
    if (is_torque_style && keep.find(letter) != std::string::npos &&
        keep.find('d') == std::string::npos) {
      chosen = "{home}/";
    } else if (is_torque_style) {
      Environment known = draft_.inherits_environment ? submitter_->environment : Environment{};
      std::ranges::copy(draft_.added.variables, std::back_inserter(known.variables));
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

  Result<> settle_files() {
    Command& command = spec().command;
    const std::string join = value_of('j', "n");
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

  Result<> settle_terminal() {
    for (const char letter : {'o', 'e', 'j', 'k'}) {
      if (last_.contains(letter)) {
        warnings_->push_back(last_.at(letter)->place + " has no effect on an interactive job");
      }
    }
    draft_.script.reset();
    draft_.added.variables.push_back({"TERM", submitter_->variable("TERM").value_or("dumb")});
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
                                                                        {'F', "job_arguments"}});
    for (const auto& [letter, name] : kKept) {
      if (last_.contains(letter)) {
        spec().labels.push_back({name, value_of(letter), letter == 'F'});
      }
    }
    spec().labels.push_back({"submit_host", submitter_->host});
    spec().labels.push_back({"init_work_dir", fill_template(work_directory_, {}), true});
  }

  const Submitter* submitter_;
  std::vector<std::string>* warnings_;
  Draft draft_;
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

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, std::vector<std::string>& warnings,
                        const std::function<Result<>(Draft&)>& overrule) {
  DROVER_CHECK(check_supported(options));
  return Translation(script, submitter, warnings).run(options, overrule);
}

}  // namespace drover::cli::pbs
