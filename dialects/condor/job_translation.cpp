#include "dialects/condor/job_translation.hpp"

#include <fcntl.h>

#include <algorithm>
#include <memory>

#include "client/submission/program_checks.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"
#include "os/files.hpp"

namespace drover::frontend::condor {
namespace {

/// Runs a job that reads a file as its input, or whose results must be collected. The arguments are
/// the input file, a folder for the results (or an empty word), and the command. Like HTCondor, it
/// collects each file at the top of the job's folder that the job has made or changed.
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

/// HTCondor sets these to the job's cores. Without them, libraries would start a thread for every
/// core of the node.
constexpr std::string_view kThreadVariables =
    "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS "
    "OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS "
    "TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS";

/// Reads the commands for one job, a group at a time, into a draft.
class JobTranslator {
 public:
  JobTranslator(const Macros& macros, Builtins builtins, const Submitter& submitter)
      : macros_(&macros), builtins_(std::move(builtins)), submitter_(&submitter) {}

  Result<Draft> draft(const AdjustDraft& adjust) && {
    for (const auto step :
         {&JobTranslator::read_kind, &JobTranslator::read_resources, &JobTranslator::read_settings,
          &JobTranslator::read_environment, &JobTranslator::read_command}) {
      if (const Result<> done = (this->*step)(); !done) {
        return place_.empty() ? tl::unexpected(done.error()) : fail_at(place_, done.error());
      }
    }
    DROVER_CHECK(adjust(draft_));
    return std::move(draft_);
  }

 private:
  /// Expands the first of these commands that is defined into a template. Later errors are reported
  /// at that command's line.
  Result<std::string> pattern(std::initializer_list<const char*> names,
                              std::string_view otherwise = "") {
    for (const char* name : names) {
      // A queue statement's variable can be a command, as in "queue arguments from FILE".
      if (builtins_.contains(name)) {
        return builtins_.at(name);
      }
      if (const auto found = macros_->find(name);
          found != macros_->end() && !found->second.value.empty()) {
        place_ = fmt::format("{}: {}", found->second.place, name);
        return expand(found->second.value, *macros_, builtins_);
      }
    }
    return std::string(otherwise);
  }

  /// Like pattern(), for a command whose value must be known at submission and so can have no
  /// placeholder.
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

  Result<> read_settings() {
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
      DROVER_CHECK(check_may_set(name));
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
    DROVER_TRY(const std::string transfer_mode,
               text({"should_transfer_files"}, "if_needed").map(lowercase));
    DROVER_CHECK(check_choice(transfer_mode, "yes no if_needed"));
    DROVER_TRY(const bool sends_program, flag("transfer_executable", true));
    DROVER_TRY(const std::string outputs, pattern({"transfer_output_files"}));
    DROVER_TRY(const std::string inputs, pattern({"transfer_input_files"}));
    if (transfer_mode == "no" ||
        (transfer_mode == "if_needed" && inputs.empty() && outputs.empty())) {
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

  /// Adds an input file, and returns the name that it has in the job's folder. A folder's name with
  /// a slash after it stands for the folder's contents.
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
  Builtins builtins_;
  const Submitter* submitter_;
  Draft draft_;
  std::string place_;
  os::Path folder_;
  std::string program_;
  std::string input_;
  bool collects_results_ = false;
};

}  // namespace

Result<Draft> translate_job(const Macros& macros, Builtins builtins, const Submitter& submitter,
                            const AdjustDraft& adjust) {
  return JobTranslator(macros, std::move(builtins), submitter).draft(adjust);
}

}  // namespace drover::frontend::condor
