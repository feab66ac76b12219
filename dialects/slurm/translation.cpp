#include "dialects/slurm/translation.hpp"

#include <algorithm>

#include "client/connection/queries.hpp"
#include "client/submission/process_limits.hpp"
#include "client/submission/target_system.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/task_translator.hpp"
#include "dialects/slurm/resources.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using enum Takes;

constexpr auto kCommonOptions = std::to_array<OptionSpec>({{"account", value, 'A'},
                                                           {"begin", value, 'b'},
                                                           {"chdir", value, 'D'},
                                                           {"workdir"},
                                                           {"comment"},
                                                           {"constraint", value, 'C'},
                                                           {"cpus-per-task", value, 'c'},
                                                           {"dependency", value, 'd'},
                                                           {"error", value, 'e'},
                                                           {"exclude", value, 'x'},
                                                           {"exclusive", glued_value},
                                                           {"export"},
                                                           {"gpus", value, 'G'},
                                                           {"gpus-per-node"},
                                                           {"gpus-per-task"},
                                                           {"gres"},
                                                           {"hold", nothing, 'H'},
                                                           {"input", value, 'i'},
                                                           {"job-name", value, 'J'},
                                                           {"licenses", value, 'L'},
                                                           {"mail-type"},
                                                           {"mail-user"},
                                                           {"mem"},
                                                           {"mem-per-cpu"},
                                                           {"nice", glued_value},
                                                           {"nodelist", value, 'w'},
                                                           {"nodes", value, 'N'},
                                                           {"ntasks", value, 'n'},
                                                           {"ntasks-per-node"},
                                                           {"tasks-per-node"},
                                                           {"open-mode"},
                                                           {"output", value, 'o'},
                                                           {"partition", value, 'p'},
                                                           {"propagate", glued_value},
                                                           {"qos", value, 'q'},
                                                           {"quiet", nothing, 'Q'},
                                                           {"reservation"},
                                                           {"signal"},
                                                           {"time", value, 't'},
                                                           {"wckey"},
                                                           {"clusters", value, 'M'},
                                                           {"cpu-bind"},
                                                           {"distribution", value, 'm'},
                                                           {"hint"},
                                                           {"mem-bind"},
                                                           {"ntasks-per-core"},
                                                           {"threads-per-core"},
                                                           {"oversubscribe", nothing, 's'},
                                                           {"profile"},
                                                           {"switches"},
                                                           {"time-min"},
                                                           {"verbose", nothing, 'v'},
                                                           {"gres-flags"},
                                                           {"gpu-bind"},
                                                           {"use-min-nodes", nothing},
                                                           {"cpu_bind"},
                                                           {"ntasks-per-socket"},
                                                           {"wait-all-nodes"},
                                                           {"no-kill", glued_value, 'k'}});

constexpr auto kSbatchOptions = std::to_array<OptionSpec>({{"array", value, 'a'},
                                                           {"get-user-env", glued_value},
                                                           {"ignore-pbs", nothing},
                                                           {"kill-on-invalid-dep"},
                                                           {"no-requeue", nothing},
                                                           {"requeue", nothing},
                                                           {"parsable", nothing},
                                                           {"wait", nothing, 'W'},
                                                           {"wrap"}});

/// These options only draw a warning. Without them, the job still runs in a way that Slurm might
/// have chosen.
constexpr std::string_view kWithoutEffect =
    "cpu-bind distribution hint mem-bind ntasks-per-core threads-per-core oversubscribe profile "
    "switches "
    "time-min verbose gres-flags gpu-bind use-min-nodes cpu_bind ntasks-per-socket wait-all-nodes "
    "no-kill";

constexpr auto kVariables =
    std::to_array<VariablePattern>({{"SLURM_JOB_NAME", "{name}"},
                                    {"SLURM_JOB_PARTITION", "{queue}"},
                                    {"SLURM_JOB_USER", "{user}"},
                                    {"SLURM_CLUSTER_NAME", "{server}"},
                                    {"SLURM_JOB_NODELIST", "{node_list}"},
                                    {"SLURM_NODELIST", "{node_list}"},
                                    {"SLURM_JOB_NUM_NODES", "{nodes}"},
                                    {"SLURM_NNODES", "{nodes}"},
                                    {"SLURM_CPUS_ON_NODE", "{cores}"},
                                    {"SLURM_JOB_CPUS_PER_NODE", "{core_list}"},
                                    {"SLURM_TASKS_PER_NODE", "{slot_list}"},
                                    {"SLURMD_NODENAME", "{node}"},
                                    {"SLURM_NODEID", "{node_index}"},
                                    {"SLURM_RESTART_COUNT", "{restarts}"},
                                    {"SLURM_PROCID", "0"},
                                    {"SLURM_LOCALID", "0"},
                                    {"SLURM_GTIDS", "0"},
                                    // Without these, MPI libraries would look for Slurm's own
                                    // daemons.
                                    {"OMPI_MCA_ras", "^slurm"},
                                    {"OMPI_MCA_ess", "^slurm"},
                                    {"HYDRA_RMK", "user"}});

/// Reads --signal, which is "[B:]SIGNAL[@SECONDS]".
Result<Warning> parse_signal_option(const std::string& text) {
  const auto [flags, rest] = cut(text, ':');
  const std::string signal(rest.value_or(flags));
  const std::string letters = rest ? uppercase(flags) : "R";
  DROVER_CHECK(check_choice(letters, "B R BR RB"));
  DROVER_TRY(Warning warning,
             parse_warning(signal.find('@') == std::string::npos ? signal + "@60" : signal));
  warning.recipients = letters == "R" ? SignalTarget::steps : SignalTarget::shell;
  return warning;
}

class Translation final : public TaskTranslator {
 public:
  Translation(const Script& script, const Submitter& submitter, Warnings& warnings)
      : TaskTranslator({.spec = {.name = script.path == "-" ? "sbatch" : script.base_name(),
                                 .command = {.notice_prefix = "slurmstepd: error: "}},
                        .script = script.text,
                        .inherits_environment = true},
                       submitter, warnings) {
    if (!is_one_of(script.path, "- wrap") && !script.path.empty()) {
      spec().labels.push_back({"command", submitter.directory / script.path, true});
    }
  }

 private:
  Result<> apply(const Option& option) override {
    DROVER_TRY(const bool is_resource, apply_resource_option(option, shape_));
    return is_resource ? Result<>{} : apply_to_job(option);
  }

  Result<> combine_options() override {
    DROVER_CHECK(request_resources());
    DROVER_CHECK(apply_last("dependency", [&](const Option& option) -> Result<> {
      DROVER_TRY(spec().dependencies, parse_dependencies(option.value, spec().name, *submitter_));
      return {};
    }));
    DROVER_CHECK(apply_last("export", [&](const Option& option) { return set_exports(option); }));
    warn_if(given_.has("mem") && given_.has("mem-per-cpu"),
            "of --mem and --mem-per-cpu, only the later counts");
    asked_ = spec().resources.totals();
    return {};
  }

  Result<> complete() override {
    // If one of Drover's own options has changed the request, --ntasks-per-node no longer describes
    // it.
    shape_.tasks_per_node =
        spec().resources.totals() == asked_ ? shape_.tasks_per_node : std::nullopt;
    DROVER_CHECK(apply_last("signal", [&](const Option& option) { return fit_warning(option); }));
    propagate_limits();
    spec().numbers_members = spec().array.has_value();
    DROVER_CHECK(complete_paths());
    add_job_variables();
    return {};
  }

  Result<> apply_last(std::string_view name, const std::function<Result<>(const Option&)>& act) {
    const Option* last = nullptr;
    std::ranges::for_each(
        given_.options, [&](const Option& option) { last = option.name == name ? &option : last; });
    const Result<> done = last == nullptr ? Result<>{} : act(*last);
    return done ? done : fail_at(last->place, done.error());
  }

  Result<> apply_to_job(const Option& option) {
    static const std::map<std::string_view, std::string JobSpec::*> kTexts = {
        {"account", &JobSpec::account},
        {"job-name", &JobSpec::name},
        {"qos", &JobSpec::qos},
        {"reservation", &JobSpec::reservation}};
    const auto& [letter, text, place, name] = option;
    if (const auto field = kTexts.find(name); field != kTexts.end()) {
      spec().*field->second = text;
    } else if (name == "partition") {
      spec().queue = cut(text, ',').first;
      warn_if(spec().queue != text, place + ": only the first partition is used");
    } else if (name == "comment" || name == "wckey") {
      std::erase_if(spec().labels, [&](const Label& old) { return old.name == option.name; });
      spec().labels.push_back({std::string(name), text});
    } else if (name == "requeue" || name == "no-requeue") {
      spec().rerunnable = name == "requeue";
    } else if (name == "hold") {
      spec().hold = true;
    } else if (name == "get-user-env") {
      spec().command.login_shell = "";
    } else {
      warn_if(is_one_of(name, kWithoutEffect), place + " has no effect");
      return apply_parsed(option);
    }
    return {};
  }

  Result<> apply_parsed(const Option& option) {
    const auto& [letter, text, place, name] = option;
    if (name == "time") {
      DROVER_TRY(spec().time_limit, parse_time_limit(text));
    } else if (name == "array") {
      DROVER_TRY(spec().array, parse_array(text));
    } else if (name == "begin") {
      DROVER_TRY(spec().start_after, parse_date(text, submitter_->now, true));
    } else if (name == "chdir" || name == "workdir") {
      DROVER_TRY(spec().command.directory, submitter_->existing_folder(text));
    } else if (name == "mail-user") {
      DROVER_TRY(spec().mail.to, parse_recipients(text));
    } else if (name == "mail-type") {
      return set_mail(option);
    } else if (name == "signal") {
      DROVER_TRY(spec().warning, parse_signal_option(text));
    } else if (name == "propagate") {
      const std::string list = uppercase(text.empty() ? "ALL" : text);
      for (const std::string_view limit : split(list, ',')) {
        DROVER_CHECK(
            check_choice(limit, "ALL NONE AS CORE CPU DATA FSIZE MEMLOCK NOFILE NPROC RSS STACK"));
      }
    } else if (name == "nice") {
      const auto nice = text.empty() ? 100 : parse_integer<int32_t>(text);
      spec().priority =
          -std::clamp(nice.value_or(0), -limits::kHighestPriority, -limits::kLowestPriority);
      return nice ? Result<>{} : fail(Fault::invalid, "{} is not a whole number", quote(text));
    } else if (name == "open-mode") {
      spec().command.appends = text.starts_with('a');
      return check_choice(text, "append truncate");
    }
    const bool is_refused = (name == "input" && !is_one_of(text, "/dev/null none")) ||
                            (name == "clusters" && !text.empty()) ||
                            (name == "kill-on-invalid-dep" && lowercase(text) != "yes");
    return is_refused ? unsupported(quote(text)) : Result<>{};
  }

  /// Makes --signal fit the time limit. Workflow tools ask for a signal whatever the limit is, so a
  /// lead that is too long is shortened, and with no limit the signal is dropped.
  Result<> fit_warning(const Option& option) {
    std::optional<Duration> limit = spec().time_limit;
    if (!limit && submitter_->may_ask_server) {
      DROVER_TRY(Client client, submitter_->connect());
      DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
      for (const auto& [queue, is_default, jobs] : cluster.queues) {
        const bool is_own = spec().queue.empty() ? is_default : queue.name == spec().queue;
        limit = is_own ? queue.default_time : limit;
      }
    }
    if (std::optional<Warning>& warning = spec().warning; !limit) {
      warning.reset();
    } else if (warning.value().lead >= *limit) {
      warning->lead = *limit / 2;
    }
    warn_if(!limit, option.place + " has no effect without --time");
    return {};
  }

  /// Gives the job this process's resource limits, as --propagate asks. They are not passed on if
  /// they are not the submitter's, as with a token, or if the job runs on another kind of machine.
  void propagate_limits() {
    if (submitter_->token || submitter_->is_guest || is_for_windows(spec())) {
      return;
    }
    const std::string names =
        replace_all(lowercase(given_.value("propagate").value_or("")), ",", " ");
    std::ranges::copy_if(current_process_limits(), std::back_inserter(spec().command.limits),
                         [&](const ProcessLimit& limit) {
                           return names.empty() || is_one_of("all", names) ||
                                  is_one_of(limit.name, names);
                         });
  }

  void warn_if(bool is_due, std::string warning) {
    if (is_due) {
      warnings_->push_back(std::move(warning));
    }
  }

  Result<> set_mail(const Option& option) {
    Mail& mail = spec().mail;
    const std::string list = uppercase(option.value);
    for (const std::string_view type : split(list, ',')) {
      DROVER_CHECK(
          check_choice(type,
                       "NONE BEGIN END FAIL REQUEUE ALL INVALID_DEPEND STAGE_OUT TIME_LIMIT "
                       "TIME_LIMIT_90 TIME_LIMIT_80 TIME_LIMIT_50 ARRAY_TASKS"));
      warn_if(type.starts_with("TIME_LIMIT_") || is_one_of(type, "ARRAY_TASKS STAGE_OUT"),
              fmt::format("{}: no mail is sent for {}", option.place, type));
      mail.on_start = mail.on_start || is_one_of(type, "BEGIN ALL");
      mail.on_end = mail.on_end || is_one_of(type, "END ALL");
      mail.on_failure = mail.on_failure || is_one_of(type, "FAIL ALL");
      mail.on_requeue = mail.on_requeue || is_one_of(type, "REQUEUE ALL");
      mail.on_abort = mail.on_abort || is_one_of(type, "TIME_LIMIT INVALID_DEPEND");
      mail = type == "NONE" ? Mail{.to = mail.to} : mail;
    }
    return {};
  }

  Result<> set_exports(Option option) {
    const auto [first, rest] = cut(option.value, ',');
    const bool is_keyword = is_one_of(uppercase(first), "ALL NONE NIL");
    draft_.inherits_environment = uppercase(first) == "ALL" || option.value.ends_with(",ALL");
    if (!draft_.inherits_environment) {
      spec().command.login_shell = "";  // Slurm gives such a job the variables of a login shell.
    }
    const std::string list(is_keyword ? rest.value_or("") : option.value);
    option.value = list.ends_with(",ALL") ? list.substr(0, list.rfind(',')) : list;
    return pass_variables(option, *submitter_, draft_, *warnings_);
  }

  Result<> complete_paths() {
    Command& command = spec().command;
    default_to_submit_directory();
    const bool is_array = spec().array.has_value();
    const std::string id = is_array ? "{job}_{index}" : "{job}";
    const std::string number = is_array ? "{number}" : "{job}";
    const std::map<char, std::string> meanings = {
        {'A', "{job}"},  {'a', is_array ? "{index}" : "4294967294"},
        {'j', number},   {'J', number},
        {'N', "{node}"}, {'n', "0"},
        {'s', "batch"},  {'t', "0"},
        {'u', "{user}"}, {'x', "{name}"}};
    DROVER_CHECK(apply_last("output", [&](const Option& option) -> Result<> {
      DROVER_TRY(command.output, command.output.empty() ? percent_template(option.value, meanings)
                                                        : command.output);
      return {};
    }));
    DROVER_CHECK(apply_last("error", [&](const Option& option) -> Result<> {
      DROVER_TRY(command.error,
                 command.error ? *command.error : percent_template(option.value, meanings));
      return {};
    }));
    const auto place = [&](const std::string& path, const char* suffix) {
      return lowercase(path) == "none"
                 ? "/dev/null"
                 : resolve_output_path(path, command.directory, "slurm-" + id + suffix);
    };
    command.output = place(command.output, ".out");
    command.error = command.error ? std::optional(place(*command.error, ".err")) : std::nullopt;
    return {};
  }

  void bind_request() {
    using enum RequestField;
    const auto bind_if = [&](bool is_bound, const char* name, RequestField field) {
      if (is_bound) {
        bind_variable(draft_, name, field);
      }
    };
    // Tasks that may go on any node have no amounts for each node to show.
    const std::vector<Chunk>& chunks = spec().resources.chunks;
    const bool counts_nodes = chunks.empty() || !chunks.front().may_share_node;
    bind_variable(draft_, "SLURM_JOB_ACCOUNT", account);
    bind_variable(draft_, "SLURM_JOB_QOS", qos);
    bind_if(shape_.cores_per_task.has_value(), "SLURM_CPUS_PER_TASK", cores_per_slot);
    bind_if(shape_.tasks_per_node.has_value(), "SLURM_NTASKS_PER_NODE", slots_per_node);
    bind_if(shape_.memory_per_core.has_value(), "SLURM_MEM_PER_CPU", megabytes_per_core);
    bind_if(counts_nodes && !shape_.memory_per_core, "SLURM_MEM_PER_NODE", megabytes_per_node);
    bind_if(counts_nodes, "SLURM_GPUS_ON_NODE", gpus_per_node);
    bind_if(!shape_.per_task.empty(), "SLURM_GPUS_PER_TASK", gpus_per_slot);
    // Slurm shows the number that was asked for, even if the tasks were spread more thinly.
    if (shape_.tasks_per_node) {
      set_variable(draft_, "SLURM_NTASKS_PER_NODE", std::to_string(*shape_.tasks_per_node));
    }
  }

  void add_job_variables() {
    const auto set_if = [&](bool is_set, const char* name, const std::string& pattern) {
      if (is_set) {
        set_variable(draft_, name, pattern);
      }
    };
    const JobSpec& job = spec();
    if (draft_.inherits_environment) {
      // Drover's commands come first in PATH, so that the job finds this srun even where Slurm is
      // installed.
      draft_.added.variables.insert(
          draft_.added.variables.begin(),
          {"PATH",
           "{programs}:" +
               literal_template(submitter_->variable("PATH").value_or(std::string(kPlainPath))),
           true});
      set_variable(draft_, "PWD", job.command.directory);
    } else {
      add_login_variables(draft_);
    }
    add_variables(draft_, kVariables);
    for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"}) {
      set_variable(draft_, name, job.array ? "{number}" : "{job}");
    }
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS"}) {
      set_if(shape_.tasks || shape_.tasks_per_node, name, "{slots}");
    }
    set_variable(draft_, "SLURM_SUBMIT_DIR", literal_template(submitter_->directory.native()));
    set_variable(draft_, "SLURM_SUBMIT_HOST", literal_template(submitter_->host));
    set_variable(draft_, "SLURM_JOB_UID", std::to_string(os::own_ids().first));
    set_variable(draft_, "SLURM_JOB_GID", std::to_string(os::own_ids().second));
    set_if(job.command.appends, "SLURM_OPEN_MODE", "a");
    bind_request();
    if (job.array) {
      const std::vector<IndexRange>& ranges = job.array->indexes.ranges;
      set_variable(draft_, "SLURM_ARRAY_JOB_ID", "{job}");
      set_variable(draft_, "SLURM_ARRAY_TASK_ID", "{index}");
      set_variable(draft_, "SLURM_ARRAY_TASK_COUNT", std::to_string(job.size()));
      set_variable(draft_, "SLURM_ARRAY_TASK_MIN", std::to_string(ranges.front().first));
      set_variable(draft_, "SLURM_ARRAY_TASK_MAX", std::to_string(ranges.back().last));
      set_variable(draft_, "SLURM_ARRAY_TASK_STEP",
                   std::to_string(ranges.size() == 1 ? ranges.front().step : 1));
    }
  }

  Resources asked_;  ///< What Slurm's options ask for, before any adjustment.
};

}  // namespace

std::vector<OptionSpec> common_options_with(std::span<const OptionSpec> own) {
  std::vector<OptionSpec> all(kCommonOptions.begin(), kCommonOptions.end());
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place) {
  static const std::vector<OptionSpec> kOptions = common_options_with(kSbatchOptions);
  return parse_long_options(words, kOptions, place.empty() ? Operands::last : Operands::anywhere,
                            place);
}

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust) {
  return Translation(script, submitter, warnings).translate(options, adjust);
}

}  // namespace drover::frontend::slurm
