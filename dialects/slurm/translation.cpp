#include "dialects/slurm/translation.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <iterator>
#include <map>
#include <string>

#include "client/connection/queries.hpp"
#include "client/submission/target_system.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/task_translator.hpp"
#include "dialects/slurm/container.hpp"
#include "dialects/slurm/files.hpp"
#include "dialects/slurm/propagation.hpp"
#include "dialects/slurm/resources.hpp"
#include "dialects/slurm/values.hpp"
#include "dialects/slurm/variables.hpp"

namespace drover::frontend::slurm {
namespace {

/// Slurm's default for KillWait.
constexpr Duration kKillWait = std::chrono::seconds(30);

/// These options only draw a warning. Without them, the job still runs in a way that Slurm might
/// have chosen.
constexpr std::string_view kWithoutEffect =
    "acctg-freq batch cluster-constraint consolidate-segments contiguous core-spec cpu-bind "
    "cpu-freq "
    "delay-boot gpu-freq gres-flags hint mcs-label mem-bind network no-kill "
    "ntasks-per-core "
    "ntasks-per-socket oom-kill-step oversubscribe power prefer profile reboot resv-ports segment "
    "spread-job spread-segments stepmgr switches thread-spec time-min tres-bind verbose";

/// The status commands show these amounts only if the job was asked for in such terms.
constexpr std::string_view kShownIfGiven =
    "mem-per-cpu mem-per-gpu cpus-per-gpu gpus gpus-per-task ntasks-per-node nodes";

Result<> check_is_supported(const Option& option, const Submitter& submitter) {
  if (is_one_of(option.name, "bb bbf")) {
    return fail(Fault::unsupported,
                "burst buffers are not supported; copy the files in the script");
  }
  if (is_one_of(option.name, "container container-id")) {
    return fail(Fault::unsupported,
                "OCI bundles are not supported; name an image with --container-image");
  }
  if (option.name == "uid" && option.value != submitter.account.name &&
      option.value != std::to_string(os::own_ids().first)) {
    return fail(Fault::unsupported, "a job cannot be submitted for another user; use sudo -u");
  }
  return {};
}

class Translation final : public TaskTranslator {
 public:
  Translation(const Script& script, const Submitter& submitter, Warnings& warnings)
      : TaskTranslator({.spec = {.name = script.path == "-" ? "sbatch" : script.base_name(),
                                 .command = {.notice_prefix = "slurmstepd: error: "},
                                 .default_grace = kKillWait},
                        .script = script.text,
                        .inherits_environment = true},
                       submitter, warnings) {
    if (!is_one_of(script.path, "- wrap") && !script.path.empty()) {
      spec().labels.push_back({"command", submitter.directory / script.path, true});
    }
    if (const auto mask = submitter.variable("SLURM_UMASK")) {
      spec().command.umask = parse_integer<uint32_t>(*mask, 8);
    }
  }

 private:
  Result<> apply(const Option& option) override {
    const bool names_file =
        option.name == "nodefile" ||
        (is_one_of(option.name, "nodelist exclude") && option.value.find('/') != std::string::npos);
    if (names_file) {
      return apply_host_file(option);
    }
    DROVER_TRY(const bool is_resource, apply_resource_option(option, shape_));
    return is_resource ? Result<>{} : apply_to_job(option);
  }

  Result<> combine_options() override {
    DROVER_CHECK(derive_counts(shape_, given_));
    shape_.request.fills_slots =
        shape_.request.is_exclusive && given_.value("exclusive") == "" && !shape_.counts_tasks();
    DROVER_CHECK(request_resources());
    asked_ = spec().resources.totals();
    DROVER_CHECK(
        apply_named("dependency", [&](const Option& option) { return set_dependencies(option); }));
    DROVER_CHECK(apply_named("export", [&](const Option& option) {
      return export_variables(option, *submitter_, draft_, *warnings_);
    }));
    DROVER_CHECK(apply_named("export-file", [&](const Option& option) {
      return export_file(option, *submitter_, draft_, *warnings_);
    }));
    spec().command.keeps_variables =
        spec().command.login_shell &&
        (draft_.inherits_environment || !draft_.added.variables.empty());
    warn_if(names_given("mem mem-per-cpu mem-per-gpu").size() > 1,
            "of --mem, --mem-per-cpu and --mem-per-gpu, only the last counts");
    if (const std::vector<std::string> names = names_given(kShownIfGiven); !names.empty()) {
      spec().labels.push_back({"given", join(names, " ")});
    }
    return {};
  }

  Result<> complete() override {
    DROVER_CHECK(apply_named("signal", [&](const Option& option) { return fit_warning(option); }));
    DROVER_CHECK(
        apply_named("deadline", [&](const Option& option) { return set_deadline(option); }));
    propagate_limits();
    spec().numbers_members = spec().array.has_value();
    for (Dependency& dependency : spec().dependencies) {
      dependency.memberwise = dependency.memberwise && spec().array;
    }
    DROVER_CHECK(complete_paths());
    add_job_variables(draft_, given_, shape_, spec().resources.totals() == asked_, *submitter_);
    return {};
  }

  [[nodiscard]] std::vector<std::string> names_given(std::string_view among) const {
    std::vector<std::string> names;
    for (const Option& option : given_.options) {
      if (is_one_of(option.name, among)) {
        names.emplace_back(option.name);
      }
    }
    return names;
  }

  Result<> apply_named(std::string_view name, const std::function<Result<>(const Option&)>& act) {
    return apply_each(given_.options, [&](const Option& option) {
      return option.name == name ? act(option) : Result<>{};
    });
  }

  Result<> apply_host_file(const Option& option) {
    DROVER_TRY(const std::string text, read_named_file(option.value, *submitter_));
    std::string hosts;
    for (const std::string_view line : split(without_bom(text), '\n')) {
      hosts.append(trim(cut(line, '#').first)).append(",");
    }
    const Option list{.value = hosts, .name = option.name == "exclude" ? "exclude" : "nodelist"};
    return apply_resource_option(list, shape_).map([](bool /*is_resource*/) {});
  }

  Result<> apply_to_job(const Option& option) {
    static const std::map<std::string_view, std::string JobSpec::*> kTexts = {
        {"account", &JobSpec::account},
        {"gid", &JobSpec::group},
        {"qos", &JobSpec::qos},
        {"reservation", &JobSpec::reservation}};
    const auto& [letter, text, place, name] = option;
    if (const auto field = kTexts.find(name); field != kTexts.end()) {
      spec().*field->second = text;
    } else if (name == "job-name") {
      spec().name = text.empty() ? spec().name : text;
    } else if (name == "partition") {
      const std::vector<std::string_view> queues = items_of(text);
      spec().queue = join({queues.begin(), queues.end()}, ",");
    } else if (is_one_of(name, "comment extra wckey")) {
      spec().labels.push_back({std::string(name), text});
    } else if (name == "requeue" || name == "no-requeue") {
      spec().rerunnable = name == "requeue";
    } else if (name == "hold" || (name == "priority" && text == "0")) {
      spec().hold = true;
    } else if (name == "priority") {
      warnings_->push_back(place + " has no effect; --nice orders your own jobs");
    } else if (name == "test-only") {
      spec().hold = true;
      warnings_->push_back(place + " is for sbatch, so the job is submitted on hold");
    } else if (name == "get-user-env") {
      spec().command.login_shell = "";
    } else if (name == "chdir") {
      set_directory(option);
    } else if (name == "mail-user") {
      set_recipients(option);
    } else {
      warn_if(is_one_of(name, kWithoutEffect), place + " has no effect");
      return apply_parsed(option);
    }
    return {};
  }

  Result<> apply_parsed(const Option& option) {
    const auto& [letter, text, place, name] = option;
    if (name == "time") {
      DROVER_TRY(const std::optional<Duration> limit, parse_time_limit(text));
      spec().time_limit = limit ? std::chrono::ceil<std::chrono::minutes>(*limit) : limit;
    } else if (name == "array" && !text.empty()) {
      DROVER_TRY(spec().array, parse_array_option(text));
    } else if (name == "begin") {
      DROVER_TRY(spec().start_after, parse_date(text, submitter_->now, true));
    } else if (name == "signal") {
      DROVER_TRY(spec().warning, parse_signal_option(text));
    } else if (name == "nice") {
      const auto nice =
          text.empty() ? 100 : parse_integer<int32_t>(text.substr(text.starts_with('+') ? 1 : 0));
      spec().priority = priority_for_nice(nice.value_or(0));
      return nice ? Result<>{} : fail(Fault::invalid, "{} is not a whole number", quote(text));
    } else if (name == "open-mode") {
      const std::string mode = lowercase(text);
      spec().command.appends = mode.starts_with('a');
      return mode.starts_with('a') || mode.starts_with('t') ? Result<>{}
                                                            : check_choice(text, "append truncate");
    } else if (name == "kill-on-invalid-dep") {
      spec().waits_when_impossible = lowercase(text) == "no";
      return check_choice(lowercase(text), "yes no");
    }
    return name == "mail-type" ? set_mail(option) : check(option);
  }

  Result<> check(const Option& option) {
    if (option.name == "clusters") {
      // Like a partition, a cluster is judged only by a real submission.
      const Result<> known = check_clusters(option.value);
      warn_if(!known && !submitter_->may_ask_server,
              fmt::format("{}: only a cluster called {} will take the job", option.place,
                          quote(option.value)));
      return submitter_->may_ask_server ? known : Result<>{};
    }
    if (option.name == "distribution") {
      return check_distribution(option.value);
    }
    if (is_one_of(option.name, kContainerOptions)) {
      read_container_option(option.name, literal_template(option.value), submitter_->directory,
                            spec().command.container);
      return {};
    }
    return option.name == "propagate"
               ? limits_to_propagate(option.value).map([](const auto& /*limits*/) {})
               : check_is_supported(option, *submitter_);
  }

  /// The directory may exist only on the nodes, or be made before the job starts.
  void set_directory(const Option& option) {
    const Result<std::string> folder = submitter_->existing_folder(option.value);
    const std::string path = (submitter_->directory / option.value).native();
    spec().command.directory = folder.value_or(literal_template(path));
    warn_if(!folder,
            fmt::format("{}: the directory {} does not exist; create it before the job starts",
                        option.place, quote(path)));
  }

  /// Slurm runs a job whatever its address is, and many scripts have a placeholder there.
  void set_recipients(const Option& option) {
    const auto recipients = parse_recipients(option.value);
    spec().mail.to = recipients.value_or(std::vector<std::string>{});
    warn_if(!recipients && !option.value.empty(),
            fmt::format("{}: {} is not a mail address, so any mail goes to you", option.place,
                        quote(option.value)));
  }

  Result<> set_mail(const Option& option) {
    const std::string list = uppercase(option.value);
    for (const std::string_view type : items_of(list)) {
      warn_if(!is_one_of(type, "NONE BEGIN END FAIL REQUEUE ALL INVALID_DEPEND TIME_LIMIT"),
              fmt::format("{}: no mail is sent for {}", option.place, quote(type)));
    }
    return set_mail_types(spec().mail, list);
  }

  Result<> set_dependencies(const Option& option) {
    DROVER_TRY(spec().dependencies, parse_dependencies(option.value, spec().name, *submitter_));
    warn_if(!submitter_->may_ask_server &&
                lowercase(option.value).find("singleton") != std::string::npos,
            option.place + ": only the server knows which jobs singleton waits for");
    return {};
  }

  /// The job is cancelled once it could no longer run for its whole time limit before the deadline.
  Result<> set_deadline(const Option& option) {
    DROVER_TRY(const Time deadline, parse_date(option.value, submitter_->now, true));
    spec().start_before = deadline - spec().time_limit.value_or(Duration(0));
    warn_if(!spec().time_limit, option.place + " bounds only the start of a job without --time");
    return {};
  }

  /// Makes --signal fit the time limit. Workflow tools ask for a signal whatever the limit is, so a
  /// lead that is too long is shortened, and with no limit the signal is dropped.
  Result<> fit_warning(const Option& option) {
    std::optional<Duration> limit = spec().time_limit;
    if (!limit && submitter_->may_ask_server) {
      DROVER_TRY(Client client, submitter_->connect());
      DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
      for (const auto& [queue, is_default, jobs] : cluster.queues) {
        const bool is_own =
            spec().queue.empty() ? is_default : queue.name == cut(spec().queue, ',').first;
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
    spec().command.limits = limits_to_propagate(given_.value("propagate").value_or("")).value();
  }

  void warn_if(bool is_due, std::string warning) {
    if (is_due) {
      warnings_->push_back(std::move(warning));
    }
  }

  Result<> complete_paths() {
    Command& command = spec().command;
    default_to_submit_directory();
    // A path that is set already comes from one of Drover's own options.
    const auto path_of = [&](const std::string& own, std::string_view name,
                             std::string_view suffix) {
      return output_template(own.empty() ? given_.value(name).value_or("") : "", spec(), suffix)
          .map([&](const std::string& path) {
            return own.empty() ? path
                               : resolve_output_path(own, command.directory,
                                                     os::Path(path).filename().native());
          });
    };
    DROVER_TRY(command.output, path_of(command.output, "output", ".out"));
    if (command.error || given_.has("error")) {
      DROVER_TRY(command.error, path_of(command.error.value_or(""), "error", ".err"));
    }
    if (const std::string input = given_.value("input").value_or(""); !input.empty()) {
      DROVER_TRY(const std::string path, output_template(input, spec()));
      command.input = path == "/dev/null" ? "" : path;
    }
    return {};
  }

  Resources asked_;  ///< What Slurm's options ask for, before any adjustment.
};

}  // namespace

Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust) {
  return Translation(script, submitter, warnings).translate(without_replaced(options), adjust);
}

}  // namespace drover::frontend::slurm
