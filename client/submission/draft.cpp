#include "client/submission/draft.hpp"

#include <algorithm>

#include "client/connection/local_host.hpp"
#include "client/connection/queries.hpp"
#include "client/submission/local_files.hpp"
#include "client/submission/program_checks.hpp"
#include "client/submission/target_system.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/job/staging.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"

namespace drover::cli {

namespace fs = std::filesystem;

namespace {

/// MPI libraries and scripts would take what a submitting job was told for the new job's own.
bool describes_a_job(const Variable& variable) {
  const std::string& name = variable.name;
  return is_one_of(cut(name, '_').first, "PBS SLURM SLURMD LSB SGE") &&
         name.find('_') != std::string::npos &&
         !is_one_of(name, "PBS_CLIENTRETRY PBS_QSTAT_NO_COMPLETE");
}

bool starts_now(const JobSpec& spec) {
  return spec.dependencies.empty() && !spec.hold && !spec.start_after;
}

/// Whether what an attempt stages out is, or is a part of, what the next one stages in.
bool comes_back(const Transfer& out, const Transfer& in, PathResolver& paths) {
  const os::Path source = paths.with_real_folder(in.on_submit_host);
  if (has_wildcard(out.on_node)) {
    const os::Path folder = paths.with_real_folder(out.on_submit_host + "/");
    return folder == source / "" ||
           (folder == source.parent_path() / "" &&
            os::matches_pattern(os::Path(source.filename()).native(),
                                os::Path(os::Path(out.on_node).filename()).native(), true));
  }
  const std::string from = paths.with_real_folder(in.on_submit_host) + "/";
  const std::string to = paths.with_real_folder(out.on_submit_host) + "/";
  return to.starts_with(from) || from.starts_with(to);
}

/// Each attempt gets a new scratch folder, so a checkpoint that is saved there is lost.
Result<> check_state_survives(const Draft& draft, PathResolver& paths) {
  const Command& command = draft.spec.command;
  if (!draft.saves_state || !uses_placeholder(command.directory, "scratch")) {
    return {};
  }
  for (const Transfer& out : command.stage_out) {
    for (const Transfer& in : command.stage_in) {
      if (comes_back(out, in, paths)) {
        return {};
      }
    }
  }
  return fail(Fault::conflict,
              "the job would lose its checkpoints, since each attempt starts in a new scratch "
              "folder; stage its state both ways, as in --stage-in state --stage-out state, or "
              "give --dir a folder that lasts");
}

/// `taken` has the places to which earlier jobs of the same submission stage out.
Result<> check_staging(const Draft& draft, PathResolver& paths, std::set<std::string>& taken) {
  const JobSpec& spec = draft.spec;
  const auto clash = [](const std::string& target) {
    return fail(Fault::conflict,
                "two files would be staged to {}; give one another name, after a colon",
                quote(target));
  };
  std::set<os::Path> targets;
  for (const auto& [target, source] : spec.command.stage_in) {
    // If it starts later, something else may be about to make the files.
    if (starts_now(spec) && source.find('{') == std::string::npos &&
        !exists_here(source).value_or(true)) {
      return fail(Fault::system, "there is no {} to stage in", quote(source));
    }
    if (!targets.insert(os::Path(target).lexically_normal()).second) {
      return clash(target);
    }
  }
  targets.clear();
  for (const auto& [source, target] : spec.command.stage_out) {
    const std::string names =
        has_wildcard(source) ? os::Path(target) / os::Path(source).filename() : os::Path(target);
    if (spec.size() > 1 && !draft.may_share_targets && !uses_placeholder(names, "index") &&
        !uses_placeholder(names, "id") && !uses_placeholder(names, "number")) {
      return fail(Fault::conflict, "every member would stage out to {}; put {{index}} in that name",
                  quote(names));
    }
    if (!targets.insert(paths.with_real_folder(names)).second) {
      return clash(names);
    }
    const bool is_own = uses_placeholder(names, "job") || uses_placeholder(names, "id") ||
                        uses_placeholder(names, "number");
    if (!is_own && !draft.may_share_targets &&
        !taken.insert(paths.with_real_folder(with_placeholder(names, "name", spec.name))).second) {
      return fail(Fault::conflict,
                  "an earlier job of this submission stages out to {} too; put {{id}} in that name",
                  quote(names));
    }
  }
  return {};
}

/// Of the parts that can be large. The job takes somewhat more in a request.
uint64_t bytes_in(const JobSpec& spec) {
  const Command& command = spec.command;
  uint64_t bytes = command.directory.size() + command.output.size() +
                   (command.error ? command.error->size() : 0) + spec.dependencies.size();
  for (const std::string& argument : command.arguments) {
    bytes += argument.size() + 1;
  }
  for (const auto* transfers : {&command.stage_in, &command.stage_out}) {
    for (const auto& [on_node, on_submit_host] : *transfers) {
      bytes += on_node.size() + on_submit_host.size();
    }
  }
  for (const Label& label : spec.labels) {
    bytes += label.value.size();
  }
  return bytes;
}

}  // namespace

Result<Submitter> Submitter::here() {
  Submitter submitter{.account = os::own_account(),
                      .host = os::host_name(),
                      .now = os::now(),
                      .may_ask_server = true,
                      .is_guest = os::kIsWindows || local_host_settings().user};
  submitter.account.name = cluster_user_name();
  std::error_code error;
  submitter.directory = fs::current_path(error);
  if (error) {
    return os::failure("find", "the current directory", error.value());
  }
  // The shell's name for the directory keeps symbolic links, which may be what other nodes mount.
  if (const os::Path shells = os::variable("PWD").value_or("");
      shells.is_absolute() && fs::equivalent(shells, submitter.directory, error)) {
    submitter.directory = shells;
  }
  submitter.umask = os::exchange_umask(0);
  os::exchange_umask(submitter.umask);
  for (const std::string& entry : os::own_environment()) {
    if (const auto [name, value] = cut(entry, '='); value && !name.empty()) {
      // The job may start elsewhere, and its own commands should reach this cluster.
      const bool is_folder = name == "DROVER_DIR" && !value->empty();
      submitter.environment.variables.push_back(
          {std::string(name),
           is_folder ? (submitter.directory / *value).native() : std::string(*value)});
    }
  }
  return submitter;
}

Result<Client> Submitter::connect() const {
  return token ? cli::connect(std::chrono::minutes(1), token) : cli::connect();
}

std::optional<std::string> Submitter::variable(std::string_view name) const {
  const auto found = std::ranges::find(environment.variables, name, &Variable::name);
  return found == environment.variables.end() ? std::nullopt : std::optional(found->value);
}

Result<std::string> Submitter::existing_folder(const os::Path& path) const {
  if (is_windows_path(path.native()) || (is_guest && path.native().starts_with('/'))) {
    return literal_template(path.native());
  }
  const os::Path absolute = directory / path;
  if (!is_folder_here(absolute).value_or(true)) {
    return fail(Fault::system, "the directory {} does not exist; create it first",
                quote(absolute.native()));
  }
  return literal_template(absolute.native());
}

Transfer staged_out(const os::Path& source, const os::Path& target, const Submitter& submitter) {
  if (has_wildcard(source.native())) {
    return {source, target.has_filename() ? target : target.parent_path()};
  }
  // Any other placeholder stays, so that no folder is found.
  const std::string as_of_now =
      target.native().starts_with("{home}")
          ? submitter.account.home + target.native().substr(std::size("{home}") - 1)
          : target.native();
  const bool is_folder = !target.has_filename() || is_folder_here(as_of_now).value_or(false);
  return {source, is_folder ? target / source.filename() : target};
}

void SubmissionBuilder::expect(size_t jobs) {
  submit_.jobs.reserve(std::min(jobs, limits::kJobsPerSubmission));
}

Result<> SubmissionBuilder::add(Draft draft) {
  if (submit_.jobs.size() == limits::kJobsPerSubmission) {
    return fail(Fault::over_limit, "one submission may hold {} jobs; send the rest in another",
                limits::kJobsPerSubmission);
  }
  DROVER_CHECK(adapt_to_target_system(draft, *submitter_));
  Command& command = draft.spec.command;
  command.umask = command.umask.value_or(submitter_->umask);
  DROVER_TRY(command.environment, attach_environment(draft));
  if (draft.script) {
    if (!scripts_.contains(draft.script)) {
      DROVER_TRY(scripts_[draft.script], attach(*draft.script));
    }
    command.script = scripts_.at(draft.script);
  }
  DROVER_CHECK(validate(draft.spec));
  if (is_chain_) {
    staged_out_.clear();
  }
  DROVER_CHECK(check_staging(draft, paths_, staged_out_));
  DROVER_CHECK(check_state_survives(draft, paths_));
  DROVER_CHECK(check_command(draft.spec));
  DROVER_CHECK(count_bytes(bytes_in(draft.spec)));
  DROVER_CHECK(output_.check(command));
  submit_.jobs.push_back(std::move(draft.spec));
  return {};
}

Submit SubmissionBuilder::take() {
  output_.mark_shared_files(submit_.jobs);
  return std::move(submit_);
}

/// Only a path is checked, since a node may have programs that this host lacks.
Result<> SubmissionBuilder::check_command(const JobSpec& spec) {
  const Command& command = spec.command;
  if (command.script || command.arguments.empty() || command.shares_no_files ||
      command.fills_arguments || command.arguments.front().find('/') == std::string::npos ||
      command.directory.find('{') != std::string::npos || !command.stage_in.empty()) {
    return {};
  }
  const os::Path program = os::Path(command.directory) / command.arguments.front();
  if (!programs_seen_.insert(program.native()).second) {
    return {};
  }
  const std::optional<bool> exists = exists_here(program.native());
  const bool may_appear = !starts_now(spec) || command.arguments.front().starts_with('/');
  // A job that it waits for may be about to make the file, or to change its mode.
  return !exists || !spec.dependencies.empty() || (!*exists && may_appear) ? Result<>{}
                                                                           : check_program(program);
}

Result<> SubmissionBuilder::count_bytes(uint64_t bytes) {
  size_.count += bytes;
  if (size_ > limits::kRequest) {
    return fail(Fault::over_limit,
                "the jobs, scripts and environments so far pass the limit of {}; submit in parts",
                format_size(limits::kRequest));
  }
  return {};
}

Result<Digest> SubmissionBuilder::attach_environment(const Draft& draft) {
  const auto key = std::pair(draft.inherits_environment, encode(draft.added));
  if (const auto known = environments_.find(key); known != environments_.end()) {
    return known->second;
  }
  Environment whole = draft.inherits_environment ? submitter_->environment : Environment{};
  if (submitter_->variable("DROVER_JOB_ID") || submitter_->variable("SLURM_JOB_ID")) {
    std::erase_if(whole.variables, describes_a_job);
  }
  std::ranges::copy(draft.added.variables, std::back_inserter(whole.variables));
  whole.bindings = draft.added.bindings;
  DROVER_CHECK(validate(whole));
  DROVER_TRY(const Digest digest, attach(encode(whole)));
  return environments_[key] = digest;
}

Result<Digest> SubmissionBuilder::attach(std::string content) {
  const Digest digest = digest_of(content);
  if (digests_.insert(digest).second) {
    DROVER_CHECK(count_bytes(content.size()));
    submit_.attachments.push_back({digest, std::move(content)});
  }
  return digest;
}

void give_plain_environment(Draft& draft) {
  std::vector<Variable>& variables = draft.added.variables;
  variables.insert(
      variables.begin(),
      {{"HOME", "{home}", true}, {"USER", "{user}", true}, {"PATH", std::string(kPlainPath)}});
}

}  // namespace drover::cli
