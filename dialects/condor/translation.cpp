#include "dialects/condor/translation.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "client/jobs/program_checks.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/placeholders.hpp"
#include "dialects/condor/submit_file.hpp"
#include "os/files.hpp"

namespace drover::cli::condor {
namespace {

/// Its arguments are the file for standard input, a folder for the results or nothing, and the
/// command. HTCondor sends back each file at the top of the sandbox that the job made or changed.
constexpr std::string_view kWrapper = R"(#!/bin/sh
input=$1 results=$2
shift 2
[ -n "$results" ] || exec "$@" <"$input"
mkdir "$results" "$results.given" || exit
for file in ./* ./.*; do
  [ ! -f "$file" ] || touch -d '2 seconds ago' "$file" "$results.given/$file" || exit
done
trap : TERM
"$@" <"$input"
status=$?
for file in ./* ./.*; do
  given=$results.given/$file
  if [ -f "$file" ] && { [ ! -e "$given" ] || [ "$file" -nt "$given" ] || [ "$file" -ot "$given" ]; }; then
    mv "$file" "$results"
  fi
done
exit "$status"
)";
constexpr std::string_view kResults = ".condor-results";

/// These would change what runs, where, or when.
constexpr std::string_view kRefused =
    "requirements periodic_hold periodic_release periodic_remove on_exit_hold on_exit_remove "
    "retry_until success_exit_code "
    "docker_image container_image machine_count deferral_time cron_minute cron_hour "
    "concurrency_limits transfer_output_remaps "
    "output_destination checkpoint_exit_code require_gpus preserve_relative_paths x509userproxy "
    "use_x509userproxy kill_sig leave_in_queue";
constexpr std::string_view kIdle =
    "log rank stream_output stream_error request_disk nice_user max_idle max_materialize log_xml "
    "coresize image_size";

/// HTCondor sets these, or libraries would start a thread for each of the node's cores.
constexpr std::string_view kThreadVariables =
    "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS "
    "OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS "
    "TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS";

class Job {
 public:
  Job(const Macros& macros, std::map<std::string, std::string> specials, const Submitter& submitter)
      : macros_(&macros), specials_(std::move(specials)), submitter_(&submitter) {}

  Result<Draft> draft(const Overrule& overrule) && {
    for (const auto step : {&Job::read_kind, &Job::read_resources, &Job::read_wishes,
                            &Job::read_environment, &Job::read_command}) {
      if (const Result<> done = (this->*step)(); !done) {
        return place_.empty() ? tl::unexpected(done.error()) : fail_at(place_, done.error());
      }
    }
    DROVER_CHECK(overrule(draft_));
    return std::move(draft_);
  }

 private:
  /// The template of the first of these that is defined. Errors are then about its line.
  Result<std::string> pattern(std::initializer_list<const char*> names,
                              std::string_view otherwise = "") {
    for (const char* name : names) {
      if (specials_.contains(name)) {  // As in "queue arguments from FILE".
        return specials_.at(name);
      }
      if (const auto found = macros_->find(name);
          found != macros_->end() && !found->second.value.empty()) {
        place_ = fmt::format("{}: {}", found->second.place, name);
        return expand(found->second.value, *macros_, specials_);
      }
    }
    return std::string(otherwise);
  }

  Result<std::string> text(std::initializer_list<const char*> names,
                           std::string_view otherwise = "") {
    DROVER_TRY(const std::string value, pattern(names, otherwise));
    if (uses_placeholder(value, "index") || uses_placeholder(value, "batch") ||
        uses_placeholder(value, "job")) {
      return unsupported("$(Cluster) in this command");
    }
    return fill_template(value, {});
  }

  Result<bool> flag(const char* name, bool otherwise) {
    DROVER_TRY(const std::string value, text({name}, otherwise ? "true" : "false"));
    DROVER_CHECK(check_choice(lowercase(value), "true false yes no"));
    return is_one_of(lowercase(value), "true yes");
  }

  Result<> read_kind() {
    DROVER_TRY(const std::string universe, text({"universe"}, "vanilla"));
    return check_choice(lowercase(universe), "vanilla");
  }

  Result<> read_resources() {
    ResourceRequest& request = draft_.spec.resources;
    for (const auto& [names, resource] :
         {std::pair(std::pair("request_cpus", "requestcpus"), kCores),
          {{"request_gpus", "requestgpus"}, kGpus}}) {
      DROVER_TRY(const std::string count, text({names.first, names.second}));
      DROVER_TRY(const uint32_t number, count.empty() ? 0 : parse_count(count, 0));
      number > 0 ? request.set_per_node(resource, number) : void();
    }
    DROVER_TRY(const std::string memory, text({"request_memory", "requestmemory"}));
    if (!memory.empty()) {
      DROVER_TRY(const Bytes size, parse_megabytes(replace_all(memory, " ", "")));
      request.set_per_node(kMemory, size.count);
    }
    DROVER_TRY(const std::string limit,
               text({"allowed_execute_duration", "allowed_job_duration", "+maxruntime"}));
    if (!limit.empty()) {
      DROVER_TRY(draft_.spec.time_limit, parse_duration(limit));
    }
    return {};
  }

  Result<> read_wishes() {
    JobSpec& spec = draft_.spec;
    DROVER_TRY(spec.account, text({"accounting_group"}));
    DROVER_TRY(spec.hold, flag("hold", false));
    DROVER_TRY(spec.retries, text({"max_retries"}, "0").and_then([](const std::string& count) {
      return parse_count(count, 0);
    }));
    DROVER_TRY(const std::string priority, text({"priority"}, "0"));
    spec.priority = parse_integer<int32_t>(priority).value_or(INT32_MAX);
    DROVER_TRY(const std::string when, text({"notification"}, "never").map(lowercase));
    DROVER_CHECK(check_choice(when, "never complete error always"));
    spec.mail = {.on_end = when == "complete" || when == "always", .on_failure = when == "error"};
    DROVER_TRY(const std::string recipients, text({"notify_user"}));
    if (!recipients.empty()) {
      DROVER_TRY(spec.mail.to, parse_recipients(recipients));
    }
    return {};
  }

  Result<> read_environment() {
    DROVER_TRY(draft_.inherits_environment, flag("getenv", false));
    if (!draft_.inherits_environment) {
      add_login_variables(draft_);
    }
    for (const std::string_view name : words_of(kThreadVariables)) {
      if (!draft_.inherits_environment || !submitter_->variable(name)) {
        set_variable(draft_, std::string(name), "{cores}");
      }
    }
    DROVER_TRY(const std::string list, pattern({"environment"}));
    const std::vector<std::string_view> old_style = split(list, ';');
    DROVER_TRY(const Arguments settings, list.starts_with('"') || list.empty()
                                             ? split_arguments(list)
                                             : Arguments(old_style.begin(), old_style.end()));
    for (const std::string& setting : settings) {
      const auto [name, value] = cut(trim(setting), '=');
      if (!value) {
        return fail(Fault::invalid, "{} is not NAME=value", quote(setting));
      }
      set_variable(draft_, std::string(name), std::string(*value));
    }
    set_variable(draft_, "_CONDOR_SCRATCH_DIR", "{scratch}");
    return {};
  }

  Result<> read_command() {
    Command& command = draft_.spec.command;
    const os::Path here = literal_template(submitter_->directory.native());
    DROVER_TRY(const std::string initial, pattern({"initialdir", "initial_dir"}));
    folder_ = initial.empty() ? here : here / initial;
    command.directory = folder_;
    command.notice_prefix = "drover: ";
    command.fills_arguments = true;
    DROVER_TRY(command.output, pattern({"output"}, "/dev/null").map([&](const std::string& path) {
      return (folder_ / path).native();
    }));
    DROVER_TRY(command.error, pattern({"error"}, "/dev/null").map([&](const std::string& path) {
      return (folder_ / path).native();
    }));
    DROVER_TRY(const Arguments arguments, pattern({"arguments"}).and_then(split_arguments));
    DROVER_TRY(input_, pattern({"input"}));
    if (const os::Path input = folder_ / input_;
        !input_.empty() && input.native().find('{') == std::string::npos &&
        !os::try_open(input, O_RDONLY | O_NONBLOCK | O_NOCTTY)) {
      return os::failure("read", input.native());
    }
    place_.clear();
    DROVER_TRY(const std::string program, text({"executable"}));
    if (program.empty()) {
      return fail(Fault::invalid,
                  "the submit file names no program; add a line such as executable = run.sh");
    }
    DROVER_TRY(draft_.spec.name, text({"batch_name", "jobbatchname"},
                                      printable(os::Path(program).filename().native())));
    program_ = here / literal_template(program);
    DROVER_TRY(const bool is_here, flag("transfer_executable", true));
    DROVER_CHECK(is_here ? check_program(submitter_->directory / program) : Result<>{});
    DROVER_CHECK(read_transfers());
    command.arguments = {program_};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    if (!input_.empty() || collects_results_) {
      static const auto kScript = std::make_shared<const std::string>(kWrapper);
      draft_.script = kScript;
      command.arguments.insert(
          command.arguments.begin(),
          {input_.empty() ? "/dev/null" : input_, std::string(collects_results_ ? kResults : "")});
    }
    return {};
  }

  Result<> read_transfers() {
    Command& command = draft_.spec.command;
    DROVER_TRY(const std::string when, text({"when_to_transfer_output"}, "on_exit"));
    DROVER_CHECK(check_choice(lowercase(when), "on_exit"));
    DROVER_TRY(const std::string wish, text({"should_transfer_files"}, "if_needed").map(lowercase));
    DROVER_CHECK(check_choice(wish, "yes no if_needed"));
    DROVER_TRY(const bool sends_program, flag("transfer_executable", true));
    DROVER_TRY(const std::string outputs, pattern({"transfer_output_files"}));
    DROVER_TRY(const std::string inputs, pattern({"transfer_input_files"}));
    if (wish == "no" || (wish == "if_needed" && inputs.empty() && outputs.empty())) {
      return inputs.empty() && outputs.empty()
                 ? Result<>{}
                 : fail(Fault::conflict, "should_transfer_files is NO; make it YES");
    }
    command.directory = "{scratch}";
    for (const std::string_view path :
         inputs.empty() ? std::vector<std::string_view>{} : split(inputs, ',')) {
      DROVER_CHECK(path.find("://") == std::string_view::npos ? Result<>{} : unsupported("a URL"));
      stage_in(std::string(trim(path)));
    }
    program_ = sends_program ? "./" + stage_in(program_) : program_;
    input_ = input_.empty() || input_ == "/dev/null" ? input_ : stage_in(input_);
    collects_results_ = outputs.empty();
    draft_.may_share_targets = true;
    if (collects_results_) {
      command.stage_out.push_back({std::string(kResults), folder_});
    }
    for (const std::string_view path : collects_results_ || outputs == R"("")"
                                           ? std::vector<std::string_view>{}
                                           : split(outputs, ',')) {
      const os::Path name = trim(path);
      command.stage_out.push_back({name.has_filename() ? name : name.parent_path(),
                                   name.has_filename() ? folder_ / name.filename() : folder_});
    }
    return {};
  }

  /// Returns its name in the sandbox. A folder with a slash after it stands for what is in it.
  std::string stage_in(const std::string& written) {
    const os::Path source = folder_ / written;
    const Transfer transfer = source.has_filename() ? Transfer{source.filename(), source}
                                                    : Transfer{".", source.parent_path()};
    std::vector<Transfer>& all = draft_.spec.command.stage_in;
    if (!written.empty() &&
        std::ranges::count(all, transfer.on_submit_host, &Transfer::on_submit_host) == 0) {
      all.push_back(transfer);
    }
    return transfer.on_node;
  }

  const Macros* macros_;
  std::map<std::string, std::string> specials_;
  const Submitter* submitter_;
  Draft draft_;
  std::string place_;
  os::Path folder_;
  std::string program_;
  std::string input_;
  bool collects_results_ = false;
};

/// Any other name is a macro, which does nothing unless it is used.
Result<> check_commands(const std::string& text, const Batch& batch, Warnings& warnings) {
  constexpr std::string_view kRead =
      "universe executable arguments input output error initialdir initial_dir environment getenv "
      "request_cpus requestcpus request_gpus "
      "requestgpus request_memory requestmemory allowed_execute_duration allowed_job_duration "
      "+maxruntime accounting_group hold max_retries "
      "priority notification notify_user batch_name jobbatchname should_transfer_files "
      "when_to_transfer_output transfer_executable "
      "transfer_input_files transfer_output_files";
  for (const std::string& name : batch.newly_defined) {
    const Definition& definition = batch.macros.at(name);
    if (definition.value.find(" # ") != std::string::npos) {
      warnings.push_back(fmt::format(
          "{}: the # is part of the value, as in HTCondor; a comment needs a line of its own",
          definition.place));
    }
    if (definition.value.empty() || is_one_of(name, kRead)) {
      continue;
    }
    if (is_one_of(name, kRefused) ||
        ((name.starts_with("request_") || name.starts_with("transfer_")) &&
         !is_one_of(name, kIdle))) {
      return fail_at(definition.place,
                     {Fault::unsupported,
                      quote(name) + " is not supported; check its spelling, or remove it"});
    }
    if (is_one_of(name, kIdle) || text.find("$(" + name) == std::string::npos) {
      warnings.push_back(fmt::format("{}: {} has no effect", definition.place, printable(name)));
    }
  }
  return {};
}

std::map<std::string, std::string> specials_for(const std::string& cluster,
                                                const std::string& process, const std::string& step,
                                                size_t row) {
  return {{"cluster", cluster},
          {"clusterid", cluster},
          {"process", process},
          {"procid", process},
          {"step", step},
          {"row", std::to_string(row)},
          {"itemindex", std::to_string(row)},
          {"dollar", "$"}};
}

/// A macro that is not defined stands for nothing, which is mostly a slip.
Result<> check_macros(const Batch& batch, std::set<std::string>& seen, Warnings& warnings) {
  std::map<std::string, std::string> known = specials_for("", "", "", 0);
  for (const std::string& variable : batch.variables) {
    DROVER_CHECK(is_one_of(variable, kRefused) ? unsupported(batch.place + ": " + variable)
                                               : Result<>{});
    known[variable];
  }
  for (const std::string& command : batch.newly_defined) {
    const Definition& definition = batch.macros.at(command);
    const std::string value = lowercase(definition.value);
    for (const std::string_view piece : split(value, '$')) {
      const std::string name(cut(piece.substr(piece.empty() ? 0 : 1), ')').first);
      if (piece.starts_with('(') && piece.data() != value.data() && validate_plain_name(name) &&
          !known.contains(name) && !batch.macros.contains(name) && seen.insert(name).second) {
        warnings.push_back(fmt::format("{}: $({}) is not defined, so it stands for nothing",
                                       definition.place, name));
      }
    }
  }
  return {};
}

void add_items(std::map<std::string, std::string>& specials, const Batch& batch,
               const std::vector<std::string>& row) {
  for (size_t i = 0; i < batch.variables.size(); ++i) {
    specials[batch.variables[i]] = literal_template(row.at(i));
  }
}

/// Queue statements in a row that have one executable. They share $(Cluster), and $(Process) counts
/// their jobs from 0.
struct Cluster {
  std::string executable;
  size_t batches = 0;
  uint64_t jobs = 0;
  uint64_t bytes = 0;  ///< No more than its jobs would take in a request.
  bool is_array = false;
};

/// About the least that each job of this statement takes in a request.
uint64_t bytes_per_job(const Batch& batch) {
  auto specials = specials_for("", "{index}", "", 0);
  add_items(specials, batch,
            std::ranges::min(batch.rows, {}, [](const auto& row) { return join(row, "").size(); }));
  uint64_t bytes = 0;
  for (const std::string name : {"arguments", "output", "error", "initialdir", "environment",
                                 "transfer_input_files", "transfer_output_files"}) {
    const std::string value = expand("$(" + name + ")", batch.macros, specials).value_or("");
    // Jobs share an environment that is the same for all.
    if (name != "environment" || uses_placeholder(value, "index")) {
      bytes += with_placeholder(value, "index", "").size();
    }
  }
  return bytes;
}

/// Checks the file without drafting a job, so that one which is too large is refused at once.
Result<std::vector<Cluster>> survey(const Script& file, Warnings& warnings) {
  const std::string text = lowercase(*file.text);
  std::vector<Cluster> clusters;
  std::set<std::string> seen;
  Cluster all;
  DROVER_CHECK(for_each_batch(file, [&](const Batch& batch) -> Result<> {
    DROVER_CHECK(check_macros(batch, seen, warnings));
    DROVER_CHECK(check_commands(text, batch, warnings));
    std::string executable = expand("$(executable)", batch.macros, {}).value_or("");
    if (clusters.empty() || clusters.back().executable != executable) {
      clusters.push_back({std::move(executable)});
    }
    Cluster& cluster = clusters.back();
    if (cluster.is_array) {  // It is one no longer, so its jobs count from now on.
      all.jobs += cluster.jobs;
      all.bytes += cluster.bytes;
    }
    const uint64_t jobs = batch.count * batch.rows.size();
    const uint64_t bytes = jobs == 0 ? 0 : jobs * bytes_per_job(batch);
    cluster.is_array = ++cluster.batches == 1 && batch.count > 1 && batch.variables.empty();
    cluster.jobs += jobs;
    cluster.bytes += bytes;
    all.jobs += cluster.is_array ? 0 : jobs;
    all.bytes += cluster.executable.size() + (cluster.is_array ? bytes / jobs : bytes);
    if (all.jobs > limits::kJobsPerSubmission || all.bytes > limits::kRequest.count) {
      return fail(
          Fault::over_limit,
          "{}: the jobs so far pass the limit of {} jobs or {} for one submission; submit in parts",
          batch.place, limits::kJobsPerSubmission, format_size(limits::kRequest));
    }
    return {};
  }));
  return clusters;
}

class Queueing {
 public:
  Queueing(std::vector<Cluster> clusters, bool starts_submission, const Submitter& submitter,
           const Overrule& overrule, const std::function<Result<>(Draft)>& add)
      : clusters_(std::move(clusters)),
        starts_submission_(starts_submission),
        submitter_(&submitter),
        overrule_(&overrule),
        add_(&add) {}

  Result<> add(const Batch& batch) {
    const Cluster& cluster = clusters_.at(current_);
    DROVER_CHECK(add_jobs(batch, cluster));
    if (++batches_done_ == cluster.batches) {
      starts_submission_ = starts_submission_ && cluster.jobs == 0;
      ++current_;
      batches_done_ = process_ = 0;
    }
    return {};
  }

 private:
  Result<> add_jobs(const Batch& batch, const Cluster& cluster) {
    if (cluster.is_array) {
      if (Result<Draft> array = draft(batch, specials_for("{job}", "{index}", "{index}", 0));
          array && !array->spec.array) {
        array->spec.array = ArraySpec{{{{0, batch.count - 1}}}};
        return (*add_)(std::move(*array));
      }
    }
    // Separate jobs know no number in common but that of their submission's first job.
    const std::string number = cluster.jobs == 1 ? "{job}" : "{batch}";
    if (cluster.jobs > 1 && !starts_submission_ && uses_cluster(batch)) {
      return fail(
          Fault::unsupported,
          "{}: $(Cluster) would be the same as for the jobs before these; submit them apart, "
          "in a file of their own",
          batch.place);
    }
    for (size_t row = 0; row < batch.rows.size(); ++row) {
      for (uint32_t step = 0; step < batch.count; ++step) {
        auto specials = specials_for(number, std::to_string(process_++), std::to_string(step), row);
        add_items(specials, batch, batch.rows[row]);
        DROVER_CHECK(draft(batch, std::move(specials)).and_then(*add_));
      }
    }
    return {};
  }

  [[nodiscard]] Result<Draft> draft(const Batch& batch,
                                    std::map<std::string, std::string> specials) const {
    return Job(batch.macros, std::move(specials), *submitter_).draft(*overrule_);
  }

  static bool uses_cluster(const Batch& batch) {
    return std::ranges::any_of(batch.macros, [](const auto& macro) {
      return macro.first != "log" &&
             lowercase(macro.second.value).find("$(cluster") != std::string::npos;
    });
  }

  std::vector<Cluster> clusters_;
  bool starts_submission_;
  const Submitter* submitter_;
  const Overrule* overrule_;
  const std::function<Result<>(Draft)>* add_;
  size_t current_ = 0;
  size_t batches_done_ = 0;
  size_t process_ = 0;
};

}  // namespace

Result<> translate(const Script& file, bool starts_submission, const Submitter& submitter,
                   Warnings& warnings, const Overrule& overrule,
                   const std::function<Result<>(Draft)>& add) {
  DROVER_TRY(std::vector<Cluster> clusters, survey(file, warnings));
  if (std::ranges::all_of(clusters, [](const Cluster& cluster) { return cluster.jobs == 0; })) {
    return fail(Fault::invalid,
                "{} queues no job; it needs a line such as 'queue 1', with something in its list",
                quote(file.path));
  }
  Queueing queueing(std::move(clusters), starts_submission, submitter, overrule, add);
  return for_each_batch(file, [&](const Batch& batch) { return queueing.add(batch); });
}

}  // namespace drover::cli::condor
