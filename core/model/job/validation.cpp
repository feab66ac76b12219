// The checks on a submitted job that need no knowledge of the cluster.

#include <algorithm>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/job/job_spec.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {
namespace {

constexpr size_t kMostBindings = 32;
/// Linux refuses to start a program if one argument, or one NAME=value, is longer than this.
constexpr Bytes kLongestWord{kibibytes(128).count - 1};

Result<> check_size(std::string_view what, uint64_t size, Bytes limit) {
  if (size > limit.count) {
    return fail(Fault::over_limit, "{} takes {} bytes and the limit is {}; shorten it", what, size,
                limit.count);
  }
  return {};
}

/// The system would silently cut the text short at a NUL byte.
Result<> check_no_nul(std::string_view what, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return fail(Fault::invalid, "{} contains a NUL byte; remove it", what);
  }
  return {};
}

Result<> check_name(std::string_view what, std::string_view name) {
  DROVER_CHECK(check_size(what, name.size(), limits::kName));
  if (printable(name) != name) {
    return fail(Fault::invalid, "{} {} contains a control character; remove it", what, quote(name));
  }
  return {};
}

Result<> check_queue_names(std::string_view list) {
  const auto commas = static_cast<size_t>(std::ranges::count(list, ','));
  if (commas == 0) {
    return check_name("the queue", list);
  }
  if (commas >= limits::kQueuesPerJob) {
    return fail(Fault::over_limit, "a job may name at most {} queues", limits::kQueuesPerJob);
  }
  for (const std::string_view name : split(list, ',')) {
    DROVER_CHECK(validate_plain_name(name));
  }
  return {};
}

Result<> check_path(std::string_view what, std::string_view path) {
  if (path.empty()) {
    return fail(Fault::invalid, "{} is empty; give a path", what);
  }
  DROVER_CHECK(check_size(what, path.size(), limits::kPath));
  DROVER_CHECK(check_no_nul(what, path));
  return validate_template(path);
}

Result<> check_duration(std::string_view what, std::optional<Duration> duration, Duration least) {
  if (duration && (*duration < least || *duration > limits::kDuration)) {
    return fail(Fault::invalid, "{} must be between {} and {}", what, format_duration(least),
                format_duration(limits::kDuration));
  }
  return {};
}

Result<> check_transfers(const std::vector<Transfer>& transfers) {
  if (transfers.size() > limits::kTransfers) {
    return fail(Fault::over_limit, "a job may stage {} paths each way; put the files in a folder",
                limits::kTransfers);
  }
  uint64_t bytes = 0;
  for (const Transfer& one : transfers) {
    DROVER_CHECK(check_path("a staged path", one.on_node));
    DROVER_CHECK(check_path("a staged path", one.on_submit_host));
    bytes += one.on_node.size() + one.on_submit_host.size();
  }
  return check_size("the list of staged paths", bytes, limits::kArguments);
}

Result<> check_extra_files(const Command& command) {
  for (const auto& [what, path] : {std::pair("the input path", &command.input),
                                   {"the prologue", &command.prologue},
                                   {"the epilogue", &command.epilogue}}) {
    DROVER_CHECK(path->empty() ? Result<>{} : check_path(what, *path));
  }
  if (command.host_files.size() > limits::kHostFiles) {
    return fail(Fault::over_limit, "a job may have at most {} files that list its nodes",
                limits::kHostFiles);
  }
  for (const HostFile& file : command.host_files) {
    DROVER_CHECK(validate_plain_name(
        std::string_view(file.name).substr(file.name.starts_with('.') ? 1 : 0)));
    DROVER_CHECK(check_size("the text of " + quote(file.name), file.line.size(),
                            file.is_per_slot ? limits::kName : limits::kLabels));
    DROVER_CHECK(validate_template(file.line));
  }
  return {};
}

Result<> check_side_program(const std::optional<SideProgram>& program) {
  if (!program) {
    return {};
  }
  DROVER_CHECK(check_no_nul("a script's directory", program->directory));
  uint64_t bytes = program->directory.size();
  DROVER_CHECK(
      check_path("a script's path", program->arguments.empty() ? "" : program->arguments[0]));
  for (const std::string& argument : program->arguments) {
    DROVER_CHECK(check_no_nul("an argument", argument));
    DROVER_CHECK(validate_template(argument));
    bytes += argument.size() + 1;
  }
  return check_size("a script's command line", bytes, kLongestWord);
}

Result<> check_command(const Command& command) {
  if (!command.script && !command.is_interactive &&
      (command.arguments.empty() || command.arguments.front().empty())) {
    return fail(Fault::invalid, "the job has nothing to run; give a script or a command");
  }
  if (command.login_shell && !command.script && !command.is_interactive) {
    return fail(Fault::invalid, "a login shell needs a script to run");
  }
  uint64_t argument_bytes = 0;
  for (const std::string& argument : command.arguments) {
    DROVER_CHECK(check_no_nul("an argument", argument));
    DROVER_CHECK(command.fills_arguments ? validate_template(argument) : Result<>{});
    DROVER_CHECK(check_size("an argument", argument.size(), kLongestWord));
    argument_bytes += argument.size() + 1;
  }
  DROVER_CHECK(check_size("the command line", argument_bytes, limits::kArguments));
  DROVER_CHECK(check_path("the directory", command.directory));
  DROVER_CHECK(check_path("the output path", command.output));
  DROVER_CHECK(check_path("the error path", command.error.value_or("/")));
  DROVER_CHECK(check_extra_files(command));
  DROVER_CHECK(check_side_program(command.before));
  DROVER_CHECK(check_side_program(command.after));
  DROVER_CHECK(check_transfers(command.stage_in));
  DROVER_CHECK(check_transfers(command.stage_out));
  DROVER_CHECK(check_name("the shell", command.login_shell.value_or("")));
  DROVER_CHECK(check_name("the notice prefix", command.notice_prefix));
  if (command.umask.value_or(0) > 0777 || command.nice > 19) {
    return fail(Fault::invalid, "the umask must be at most 0777, and the nice value at most 19");
  }
  return check_duration("the CPU limit per process", command.max_process_cpu,
                        std::chrono::seconds(1));
}

Result<> check_amounts(const std::vector<Amount>& amounts) {
  for (const auto& [resource, value] : amounts) {
    DROVER_CHECK(check_name("the resource", resource));
    if (resource.starts_with('#') ||
        (cut(resource, ':').first == kGpuShare && value >= kWholeGpu)) {
      return fail(Fault::invalid, "no job can ask for {} of {}; use --gpus", value,
                  quote(resource));
    }
    if (value > limits::kAmount) {
      return fail(Fault::invalid, "a job may ask for at most {} of {}",
                  format_size({limits::kAmount}), resource);
    }
  }
  return {};
}

Result<> check_constraints(const std::vector<Chunk>& chunks) {
  uint64_t bytes = 0;
  std::set<std::string_view> shared_choices;
  for (const Chunk& chunk : chunks) {
    for (const std::string& constraint : chunk.properties) {
      bytes += constraint.size();
      DROVER_CHECK(check_size("the text of the job's constraints", bytes, limits::kConstraints));
      DROVER_CHECK(validate_constraint(constraint));
      if (is_shared_choice(constraint)) {
        shared_choices.insert(constraint);
      }
    }
  }
  if (shared_choices.size() > 1) {
    return fail(Fault::over_limit,
                "a job may have only one constraint in brackets; write the others in parentheses");
  }
  return {};
}

Result<> check_chunks(const std::vector<Chunk>& chunks) {
  uint64_t nodes = 0;
  for (const Chunk& chunk : chunks) {
    DROVER_CHECK(check_amounts(chunk.amounts));

    if (chunk.count == 0 || chunk.count > limits::kCores || chunk.slots == 0 ||
        uint64_t{chunk.slots.value_or(1)} * chunk.count > limits::kCores) {
      return fail(Fault::invalid, "a job needs between 1 and {} cores and ranks", limits::kCores);
    }
    nodes += chunk.may_share_node ? 0 : chunk.count;
  }
  if (nodes > limits::kNodesPerJob) {
    return fail(Fault::over_limit, "a job may ask for at most {} nodes", limits::kNodesPerJob);
  }
  return {};
}

Result<> check_resources(const ResourceRequest& request) {
  size_t parts = request.job_wide.size() + request.licences.size();
  for (const Chunk& chunk : request.chunks) {
    parts += 1 + chunk.amounts.size() + chunk.properties.size();
  }
  if (parts > limits::kChunks) {
    return fail(Fault::over_limit, "the resource request has {} parts and the limit is {}", parts,
                limits::kChunks);
  }
  DROVER_CHECK(check_amounts(request.job_wide));
  DROVER_CHECK(check_amounts(request.licences));
  DROVER_CHECK(check_chunks(request.chunks));
  if (request.total(kGpuShare) && request.total(kGpus) > 0) {
    return fail(Fault::conflict, "a job gets whole GPUs, or a part of one; ask for one of the two");
  }
  DROVER_CHECK(check_constraints(request.chunks));
  const uint64_t cores = request.total(kCores).value_or(1);
  if (cores == 0 || cores > limits::kCores) {
    return fail(Fault::invalid, "a job needs between 1 and {} cores", limits::kCores);
  }
  if (request.total(kMemory) > limits::kAmount) {
    return fail(Fault::invalid, "a job may ask for at most {} of memory",
                format_size({limits::kAmount}));
  }
  return {};
}

Result<> check_policy_options(const JobSpec& spec) {
  DROVER_CHECK(check_name("the group", spec.group));
  DROVER_CHECK(check_name("the QOS", spec.qos));
  DROVER_CHECK(check_name("the reservation", spec.reservation));
  if (spec.warning) {
    DROVER_CHECK(check_duration("the warning's lead", spec.warning->lead, Duration(1)));
  }
  if (spec.checkpoint && (spec.checkpoint->exit_code == 0 || spec.command.is_interactive)) {
    return fail(Fault::invalid, "a checkpoint needs a batch job, and an exit code other than 0");
  }
  if (spec.overrun == Overrun::requeue && !spec.rerunnable) {
    return fail(
        Fault::conflict,
        "a job that may not run again cannot be requeued at its limit; use --overrun extend");
  }
  for (const auto& time : {spec.start_after, spec.deadline, spec.start_before}) {
    if (time && (*time < Time{} || *time > limits::kLatestTime)) {
      return fail(Fault::invalid,
                  "a start time or deadline must be between the years 1970 and 2188");
    }
  }
  return {};
}

Result<> check_dependencies(const JobSpec& spec) {
  const auto memberwise =
      static_cast<size_t>(std::ranges::count(spec.dependencies, true, &Dependency::memberwise));
  if (spec.dependencies.size() + spec.expected_dependencies > limits::kDependencies ||
      memberwise > limits::kMemberwiseDependencies) {
    return fail(Fault::over_limit,
                "a job may have {} dependencies, {} of them member by member; depend on an array "
                "or on a job that gathers the others",
                limits::kDependencies, limits::kMemberwiseDependencies);
  }
  if (memberwise > 0 && !spec.array) {
    return fail(Fault::bad_dependency,
                "only an array can depend on another member by member; make this job an array");
  }
  for (const Dependency& one : spec.dependencies) {
    DROVER_CHECK(check_duration("a dependency's delay", one.delay, Duration(0)));
    if (one.memberwise && (one.group != 0 || one.delay != Duration(0))) {
      return fail(Fault::unsupported,
                  "a dependency that goes member by member cannot have alternatives or a delay; "
                  "depend on the whole array");
    }
    if (one.delay != Duration(0) && one.condition != Condition::started) {
      return fail(Fault::unsupported, "only a wait for a job's start can have a delay");
    }
  }
  return {};
}

Result<> check_campaign_options(const JobSpec& spec) {
  DROVER_CHECK(check_name("the campaign", spec.campaign));
  DROVER_CHECK(check_name("the step", spec.step));
  DROVER_CHECK(spec.retry_rules ? validate(*spec.retry_rules) : Result<>{});
  DROVER_CHECK(spec.sweep ? validate(*spec.sweep) : Result<>{});
  DROVER_CHECK(spec.throttle ? check_name("the category", spec.throttle->name) : Result<>{});
  if ((spec.throttle && spec.throttle->most == 0) ||
      (spec.array && spec.array->max_failures == 0)) {
    return fail(Fault::invalid, "a limit on steps or on failures must be at least 1");
  }
  if (spec.command.is_interactive && spec.retry_rules) {
    return fail(Fault::conflict, "an interactive job cannot run a second time");
  }
  return spec.sweep && !spec.array ? fail(Fault::invalid, "only an array can have rows")
                                   : Result<>{};
}

Result<> check_exit_rules(const JobSpec& spec) {
  if (spec.exit_rules.size() > (spec.command.is_interactive ? 0 : limits::kExitRules)) {
    return fail(Fault::over_limit,
                "a batch job may have {} rules for its exit, and an interactive job none",
                limits::kExitRules);
  }
  for (const ExitRule& rule : spec.exit_rules) {
    DROVER_CHECK(check_duration("the wait before a retry", rule.delay, Duration(0)));
    if (rule.retries > limits::kRetries || rule.endings.size() > size_t{2} * ExitRule::kSignalled) {
      return fail(Fault::over_limit,
                  "a rule for a job's exit may give at most {} retries, and list each ending once",
                  limits::kRetries);
    }
  }
  return {};
}

}  // namespace

Result<> validate(const Container& container) {
  constexpr size_t kMostMounts = 64;
  const auto is_odd = [](const std::string& text) {
    return text.size() > limits::kPath.count || printable(text) != text;
  };
  if (container.image.empty() || container.image.starts_with('-') || is_odd(container.image) ||
      is_odd(container.directory)) {
    return fail(Fault::invalid,
                "a container needs an image; give a file, a folder, or a name like "
                "docker://debian:12");
  }
  if (container.mounts.size() > kMostMounts) {
    return fail(Fault::over_limit, "a container may have at most {} mounts", kMostMounts);
  }
  for (const std::string& mount : container.mounts) {
    const std::vector<std::string_view> parts = split(mount, ':');
    if (is_odd(mount) || mount.find(',') != std::string::npos || parts.size() > 3 ||
        std::ranges::count(parts, "") > 0 || (parts.size() > 1 && is_one_of(parts[1], "ro rw")) ||
        (parts.size() == 3 && !is_one_of(parts[2], "ro rw"))) {
      return fail(Fault::invalid, "{} is not a mount; write it like /data, or /data:/mnt:ro",
                  quote(mount));
    }
  }
  return {};
}

Result<> validate(const JobSpec& spec) {
  DROVER_CHECK(spec.command.container ? validate(*spec.command.container) : Result<>{});
  if (spec.command.is_interactive && (spec.array || spec.rerunnable || spec.retries > 0)) {
    return fail(Fault::conflict, "an interactive job cannot be an array, or run a second time");
  }
  if (spec.name.empty()) {
    return fail(Fault::invalid, "the job's name is empty; give it one");
  }
  DROVER_CHECK(check_name("the name", spec.name));
  DROVER_CHECK(check_queue_names(spec.queue));
  DROVER_CHECK(check_name("the account", spec.account));
  DROVER_CHECK(check_resources(spec.resources));
  DROVER_CHECK(check_duration("the time limit", spec.time_limit, Duration(1)));
  DROVER_CHECK(check_duration("the CPU limit", spec.cpu_limit, Duration(1)));
  DROVER_CHECK(check_duration("the grace period", spec.grace, Duration(0)));
  DROVER_CHECK(check_duration("the grace period", spec.default_grace, Duration(0)));
  if (spec.priority < limits::kLowestPriority || spec.priority > limits::kHighestPriority) {
    return fail(Fault::invalid, "the priority must be between {} and {}", limits::kLowestPriority,
                limits::kHighestPriority);
  }
  if (spec.retries > limits::kRetries) {
    return fail(Fault::over_limit, "a job may have at most {} retries", limits::kRetries);
  }
  DROVER_CHECK(check_policy_options(spec));
  DROVER_CHECK(validate(spec.mail));
  if (spec.array) {
    DROVER_CHECK(validate(spec.array->indexes));
    if (spec.array->max_running == 0) {
      return fail(Fault::invalid, "an array's running limit must be at least 1");
    }
  }
  uint64_t label_bytes = 0;
  for (const Label& label : spec.labels) {
    label_bytes += label.name.size() + label.value.size() + 1;
  }
  DROVER_CHECK(check_size("the text of the job's options", label_bytes, limits::kLabels));
  DROVER_CHECK(check_dependencies(spec));
  DROVER_CHECK(check_exit_rules(spec));
  DROVER_CHECK(check_campaign_options(spec));
  return check_command(spec.command);
}

Result<> validate(const Environment& environment) {
  uint64_t bytes = 0;
  for (const auto& [name, value, is_template, is_unset_if_empty] : environment.variables) {
    if (name.empty() || name.find('=') != std::string::npos) {
      return fail(Fault::invalid, "{} cannot name a variable; write NAME=value", quote(name));
    }
    DROVER_CHECK(check_no_nul("a variable's name", name));
    DROVER_CHECK(check_no_nul("a variable's value", value));
    if (is_template) {
      DROVER_CHECK(validate_template(value));
    }
    if (const size_t size = name.size() + 1 + value.size(); size > kLongestWord.count) {
      return fail(Fault::over_limit,
                  "the variable {} takes {} bytes and the limit is {}; put its value in a file",
                  quote(name), size, kLongestWord.count);
    }
    bytes += name.size() + value.size() + 2;
  }
  if (environment.bindings.size() > kMostBindings) {
    return fail(Fault::over_limit, "at most {} variables may quote the request", kMostBindings);
  }
  for (const auto& [name, field] : environment.bindings) {
    DROVER_CHECK(validate_plain_name(name));
  }
  return check_size("the environment", bytes, limits::kEnvironment);
}

}  // namespace drover
