#include "agent/supervisor/posix/job_setup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "agent/slot/disk_space.hpp"
#include "agent/slot/posix/site_script.hpp"
#include "agent/slot/transfer_words.hpp"
#include "agent/supervisor/posix/job_environment.hpp"
#include "agent/supervisor/posix/script_file.hpp"
#include "client/submission/draft.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/staging.hpp"
#include "os/posix/container_command.hpp"
#include "os/process.hpp"

namespace drover {
namespace {

const std::string& program_folder() {
  static const std::string kFolder = os::sibling_program("").parent_path();
  return kFolder;
}

Placeholders placeholders_for(const Assignment& assignment, const os::Path& slot,
                              const os::Identity* owner) {
  const auto& [record, order, context, lease, common_scratch] = assignment;
  const std::string chosen_shell = order.command.login_shell.value_or("");
  const std::string& usual_shell = owner == nullptr ? context.shell : owner->account.shell;
  Placeholders values = placeholders_of(assignment);
  values.home = owner == nullptr ? context.home : owner->account.home;
  // An image need not have the owner's shell.
  values.shell = order.command.container ? "/bin/sh" : usual_shell;
  values.shell = chosen_shell.empty() ? values.shell : chosen_shell;
  values.node_file = order.node_role.position == 0 ? slot / "nodes" : "";
  values.gpu_file = record.devices.gpus.empty() ? "" : slot / "gpus";
  values.programs = program_folder();
  values.script = order.command.script ? script_file(slot) : "";
  return values;
}

/// Makes a program append to the job's output files, which the job has already opened.
void add_to_streams(Program& program) {
  program.files = nullptr;
  for (auto* stream : {&program.output, &program.error}) {
    if (*stream) {
      OutputPlan::Mode& mode = (*stream)->plan.mode;
      mode = mode == OutputPlan::Mode::share ? mode : OutputPlan::Mode::append;
      (*stream)->is_spool_full = false;
    }
  }
}

const std::string& courier_program() {
  static const std::string kPath = os::sibling_program("drover-courier");
  return kPath;
}

std::string patience_of(const NodeContext& context) {
  return std::to_string(whole_seconds(context.node_settings.patience));
}

/// Shell commands that set the job's variables again, whatever a profile has done to them. A PATH
/// that the job got only for want of another is left out.
std::string export_commands(std::span<const std::string> environment) {
  std::string commands;
  for (const std::string& setting : environment) {
    const std::string_view name = cut(setting, '=').first;
    const bool suits_shell =
        !starts_with_digit(name) &&
        std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    if (suits_shell && name != "SLURM_TASK_PID" &&
        setting != fmt::format("PATH={}", frontend::kPlainPath)) {
      commands += fmt::format("export {} 2>/dev/null\n", shell_word(setting));
    }
  }
  return commands;
}

std::string lines_of(const HostFile& file, Placeholders values) {
  std::string lines;
  for (const NodeShare& share : values.shares) {
    values.node = share.node;
    values.node_slots = share.slots;
    const std::string line = fill_template(file.line, values) + "\n";
    lines += join(std::vector(file.is_per_slot ? share.slots : 1, line), "");
  }
  return lines;
}

/// Shell commands that repair PATH in a login shell. Some profiles reset it, which loses the job's
/// own folders and may lead to another scheduler's qsub and pbsdsh.
std::string path_commands(std::span<const std::string> environment) {
  std::string commands = fmt::format("PATH={}:$PATH\n", shell_word(program_folder()));
  for (const std::string& setting : environment) {
    const auto [name, value] = cut(setting, '=');
    for (const std::string_view folder : split(name == "PATH" ? value.value_or("") : "", ':')) {
      commands.insert(
          0, folder.empty() ? ""
                            : fmt::format("case :$PATH: in *:{0}:*) ;; *) PATH={0}:$PATH ;; esac\n",
                                          shell_word(folder)));
    }
  }
  return commands;
}

}  // namespace

JobSetup::JobSetup(Assignment& assignment, os::Path slot, std::optional<os::Identity> owner,
                   std::string step_socket)
    : assignment_(&assignment),
      slot_(std::move(slot)),
      owner_(std::move(owner)),
      step_socket_(std::move(step_socket)),
      values_(placeholders_for(assignment, slot_, owner_ ? &*owner_ : nullptr)),
      kept_(kept_folder(assignment.context, assignment.record)) {}

Result<> JobSetup::prepare() {
  const auto& [record, order, context, lease, common_scratch] = *assignment_;
  const Command& command = order.command;
  if (!command.script || command.is_interactive || order.node_role.position > 0) {
    remove_script(slot_);
  }
  DROVER_TRY(const Environment wanted, order.environment.unpack());
  if (const Result<> joined = command.group.empty() ? Result<>{} : join_group(command.group);
      !joined) {
    refusal_ = joined.error().message;
  }
  DROVER_CHECK(folders().make_scratch());
  values_.scratch = record.scratch;
  DROVER_CHECK(write_host_files());
  job_ = as_owner({courier_program(), "tasks"});
  job_.environment = environment_ = job_environment(wanted, *assignment_, values_, step_socket_);
  job_.limits = &command;
  job_.host_limits = context.rules.limits;
  job_.open_files = context.open_files;
  job_.cpus = record.devices.cpus;
  folders().hide_retired_files();
  if (order.node_role.position > 0) {
    return {};
  }
  if (order.submit_host != context.node || command.shares_no_files || !command.stage_out.empty() ||
      command.output_rules.spools_shared || command.output_rules.keeps_only_failed) {
    DROVER_CHECK(folders().make_kept_folder());
  }
  job_.directory = fill_path(command.directory, values_);
  DROVER_CHECK(plan_streams());
  DROVER_CHECK(plan_program());
  // The helper that serves a terminal stays outside, and starts the program as it would a task.
  if (command.container && !command.container->is_entered_by_script && !command.is_interactive) {
    plan_container(filled(*command.container, values_));
  }
  return {};
}

void JobSetup::plan_container(const Container& container) {
  std::vector<std::string>& arguments = job_.arguments;
  const LaunchOrder& order = assignment_->order;
  if (!arguments.empty() && arguments.front().starts_with('-')) {
    // No runtime passes on the dash that asks for a login shell.
    arguments.front() = job_.path;
    arguments.insert(arguments.begin() + 1, "-l");
  } else if (order.command.script && !order.script.starts_with("#!")) {
    arguments.insert(arguments.begin(), values_.shell);
  }
  const std::vector<std::string> words = container_command(container);
  arguments.insert(arguments.begin(), words.begin(), words.end());
  job_.path = arguments.front();
  job_.interpreter.clear();
}

Result<> JobSetup::join_group(const std::string& name) {
  const std::string& node = assignment_->context.node;
  const std::optional<os::Identity> user = owner_ ? owner_ : os::find_identity(::geteuid());
  const std::vector<gid_t> groups = user ? user->groups : std::vector<gid_t>{::getegid()};
  const auto group =
      std::ranges::find_if(groups, [&](gid_t gid) { return os::group_name(gid) == name; });
  if (group == groups.end()) {
    return fail(Fault::forbidden, "{} is not in a group {} on {}; name one that 'id' lists there",
                values_.user, quote(name), node);
  }
  if (!owner_ && *group == ::getegid()) {
    return {};
  }
  if (::geteuid() != 0 || !user) {
    notice_ = fmt::format(
        "the job ran without changing to the group {}, which only root can do; run 'newgrp' before "
        "'drover up'",
        quote(name));
    return {};
  }
  owner_ = user;
  owner_->gid = *group;
  return {};
}

Result<> JobSetup::write_host_files() const {
  if (!values_.node_file.empty()) {
    std::string line_per_slot;
    // Open MPI needs counts, since it takes a name that appears once to mean the whole node.
    std::string line_per_node;
    for (const NodeShare& share : assignment_->order.node_role.shares) {
      line_per_slot += join(std::vector(share.slots, share.node + "\n"), "");
      line_per_node += fmt::format("{} slots={}\n", share.node, share.slots);
    }
    DROVER_CHECK(write_host_file(values_.node_file, line_per_slot));
    DROVER_CHECK(write_host_file(values_.node_file + std::string(kOpenMpiSuffix), line_per_node));
    for (const HostFile& file : assignment_->order.command.host_files) {
      DROVER_CHECK(folders().write_scratch_file(file.name, lines_of(file, values_)));
    }
  }
  std::string lines;
  for (const uint32_t gpu : assignment_->record.devices.gpus) {
    lines += fmt::format("{}-gpu{}\n", values_.node, gpu);
  }
  return lines.empty() ? Result<>{} : write_host_file(values_.gpu_file, lines);
}

/// Host files are not secret and rarely change between jobs, so they stay in the slot and are
/// written only if they differ.
Result<> JobSetup::write_host_file(const os::Path& path, std::string_view lines) const {
  if (os::read_file(path, limits::kRequest) == lines) {
    return {};
  }
  DROVER_TRY(const os::Fd file, os::open(path, O_WRONLY | O_CREAT | O_TRUNC));
  const bool is_shared = !assignment_->context.server_address.empty();
  DROVER_CHECK(os::set_mode(path, S_IRUSR | S_IWUSR | (is_shared ? S_IRGRP | S_IROTH : 0)));
  return os::write_all(file.get(), path.native(), lines);
}

Result<> JobSetup::plan_streams() {
  const Command& command = assignment_->order.command;
  job_.output = output_target(Stream::output);
  if (has_error_file(command)) {
    job_.error = output_target(Stream::error);
  }
  if (command.output != kNoOutput || job_.error) {
    DROVER_TRY(stream_files_, StreamFiles::create());
    job_.files = &*stream_files_;
  }
  return {};
}

OutputTarget JobSetup::output_target(Stream stream) const {
  const auto& [record, order, context, lease, common_scratch] = *assignment_;
  const Command& command = order.command;
  const std::string& pattern = path_of(command, stream);
  if (pattern == kNoOutput) {
    return {pattern};
  }
  OutputTarget to{os::Path(job_.directory) / fill_path(pattern, values_),
                  plan_output(command, stream,
                              {order.attempt, order.owner, order.first_of_submission,
                               order.node_role.is_first_run, order.node_role.checkpoints > 0})};

  to.may_be_shared = !command.shares_no_files && !is_spooled_to_share(command, stream) &&
                     !command.output_rules.keeps_only_failed;
  const bool is_in_reach = !command.shares_no_files &&
                           (order.submit_host == context.node || is_inside_any(to.path, {"/dev"}) ||
                            is_inside_any(to.path, context.node_settings.shared_paths));
  to.is_held_back = is_in_reach && is_spooled_to_share(command, stream);
  if (!to.may_be_shared || !is_in_reach) {
    to.spool_file = kept_ / (stream == Stream::error ? kKeptError : kKeptOutput);
    to.is_spool_full = !check_kept_bound(context, order.owner);
  }
  return to;
}

Result<> JobSetup::plan_program() {
  const LaunchOrder& order = assignment_->order;
  std::vector<std::string>& arguments = job_.arguments = order.command.arguments;
  for (std::string& argument : arguments) {
    argument = order.command.fills_arguments ? fill_template(argument, values_) : argument;
  }
  if (order.command.is_interactive) {
    plan_interactive_program();
    return {};
  }
  if (order.command.script) {
    DROVER_CHECK(place_script(slot_, order.script, owner_ ? &*owner_ : nullptr));
    arguments.insert(arguments.begin(), values_.script);
    if (order.script.starts_with("#!")) {
      job_.interpreter =
          cut(trim(cut(std::string_view(order.script).substr(2), '\n').first), ' ').first;
    }
  }
  job_.path = arguments.at(0);
  const std::string input = fill_path(order.command.input, values_);
  if (!order.command.login_shell) {
    job_.input_path = input;
    return {};
  }
  const bool is_bourne = !values_.shell.ends_with("csh") && !values_.shell.ends_with("fish");
  if (order.command.shell_reads_script && is_bourne) {
    plan_sourced_script();
    job_.input_path = input;
    return {};
  }
  if (!input.empty()) {
    arguments.push_back("< " + shell_word(input));
  }
  arguments.front() = shell_word(job_.path);
  // A C shell is a login shell only if it has no arguments, so a second one reads the script.
  if (order.command.shell_reads_script && values_.shell.ends_with("csh")) {
    arguments.insert(arguments.begin(), shell_word(values_.shell));
  }
  job_.path = values_.shell;
  job_.interpreter.clear();
  std::string commands = join(arguments, " ") + "\n";
  commands.insert(0, is_bourne ? commands_after_profile() : "");
  DROVER_TRY(input_, os::memory_file(commands));
  job_.input = &input_;
  arguments = {"-" + os::Path(job_.path).filename().string()};  // The dash asks for a login shell.
  return {};
}

std::string JobSetup::commands_after_profile() const {
  return (assignment_->order.command.keeps_variables ? export_commands(job_.environment) : "") +
         path_commands(job_.environment);
}

/// The login shell reads the script with ".", so that the script has the functions and the
/// variables that the profile does not export. $0 is still the script's path.
void JobSetup::plan_sourced_script() {
  const std::string script = std::exchange(job_.path, values_.shell);
  // A script that tries "(return)" does so to skip its work if it is read with ".".
  const bool tests_for_dot = assignment_->order.script.find("(return") != std::string::npos;
  const std::string start =
      tests_for_dot ? fmt::format(R"(exec {} "$0" "$@")", shell_word(job_.path)) : R"(. "$0")";
  job_.arguments.front() = "set --";
  job_.arguments = {"-" + os::Path(job_.path).filename().string(), "-c",
                    commands_after_profile() + join(job_.arguments, " ") + "\n" + start, script};
  job_.interpreter.clear();
}

void JobSetup::plan_interactive_program() {
  std::vector<std::string>& arguments = job_.arguments;
  if (assignment_->order.command.login_shell) {
    arguments = arguments.empty()
                    ? std::vector<std::string>{values_.shell, "-l"}
                    : std::vector<std::string>{values_.shell, "-l", "-c", join(arguments, " ")};
  } else if (arguments.empty()) {
    arguments = {values_.shell};
  }
  arguments.insert(arguments.begin(), {job_.path, "terminal", patience_of(assignment_->context)});
}

Program JobSetup::as_owner(std::vector<std::string> arguments) const {
  std::string path = arguments.front();
  return {.path = std::move(path),
          .arguments = std::move(arguments),
          .identity = owner_ ? &*owner_ : nullptr};
}

const std::vector<std::string>& JobSetup::plain_variables() const {
  if (plain_environment_.empty()) {
    plain_environment_ = plain_environment(*assignment_, values_);
  }
  return plain_environment_;
}

Program JobSetup::first_process() const { return job_; }

Program JobSetup::step_manager() const {
  Program program = as_owner({os::sibling_program("drover-stepd"), "manage"});
  program.environment = job_.environment;
  program.limits = job_.limits;
  program.host_limits = job_.host_limits;
  program.open_files = job_.open_files;
  return program;
}

Program JobSetup::checkpointer(const std::string& path, pid_t first_process) const {
  Program program = restarter(path);
  program.arguments = {path, std::to_string(first_process)};
  program.input = nullptr;
  program.input_path.clear();
  add_to_streams(program);
  return program;
}

Program JobSetup::restarter(const std::string& path) const {
  Program program = job_;
  program.path = path;
  program.interpreter.clear();
  program.arguments.front() = job_.path;
  program.arguments.insert(program.arguments.begin(), path);
  return program;
}

Program JobSetup::notice_writer(bool has_job_run) const {
  Program program = as_owner({"/bin/cat"});
  program.output = job_.error ? job_.error : job_.output;
  if (has_job_run) {
    add_to_streams(program);
  }
  program.limits = job_.limits;
  program.open_files = job_.open_files;
  return program;
}

Program JobSetup::courier(std::string_view verb, const std::vector<Transfer>& transfers) const {
  Program program = as_owner({courier_program(), std::string(verb), assignment_->order.submit_host,
                              patience_of(assignment_->context)});
  const std::vector<std::string> words =
      transfer_words(assignment_->order.command, transfers, job_.directory, values_);
  program.arguments.insert(program.arguments.end(), words.begin(), words.end());
  program.environment = plain_variables();
  return program;
}

Program JobSetup::site_script(const std::string& path, const Outcome* outcome,
                              pid_t session) const {
  const LaunchOrder& order = assignment_->order;
  std::string asked = fmt::format("nodes={}:ppn={}", values_.nodes, values_.node_slots);
  if (order.node_role.time_limit) {
    asked += ",walltime=" + format_clock(*order.node_role.time_limit);
  }
  const std::string script = order.node_role.position == 0 ? values_.script : "";
  std::vector<std::string> arguments = {path, fill_template("{id}.{server}", values_), order.owner,
                                        os::group_name(owner_ ? owner_->gid : ::getegid()),
                                        order.name};
  if (outcome == nullptr) {
    arguments.insert(arguments.end(), {asked, order.queue, order.account, script});
  } else {
    const auto [cpu, memory, system_cpu] = outcome->usage.value_or(Usage{});
    arguments.insert(
        arguments.end(),
        {std::to_string(session), asked,
         fmt::format("cput={},mem={}kb", format_clock(cpu), memory.count / kibibytes(1).count),
         order.queue, order.account, std::to_string(outcome->exit_code.value_or(-1)), script});
  }
  return {.path = path, .arguments = std::move(arguments), .environment = plain_variables()};
}

Program JobSetup::own_script(const std::string& pattern, const Outcome* outcome,
                             pid_t session) const {
  Program program = job_;
  program.path = fill_path(pattern, values_);
  program.arguments = site_script(program.path, outcome, session).arguments;
  program.interpreter.clear();
  program.input = nullptr;
  program.input_path.clear();
  return program;
}

Program JobSetup::side_program(const SideProgram& side, std::optional<int32_t> result) const {
  Placeholders values = values_;
  values.result = result;
  std::vector<std::string> arguments;
  std::ranges::transform(side.arguments, std::back_inserter(arguments),
                         [&](const std::string& word) { return fill_template(word, values); });
  Program program = as_owner(std::move(arguments));
  program.directory = side.directory;
  side_environment_ = plain_environment(*assignment_, values_, true);
  program.environment = side_environment_;
  program.limits = job_.limits;
  program.host_limits = job_.host_limits;
  program.open_files = job_.open_files;
  return program;
}

void JobSetup::keep_streams() { add_to_streams(job_); }

}  // namespace drover
