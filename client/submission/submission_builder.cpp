#include "client/submission/submission_builder.hpp"

#include <algorithm>
#include <utility>

#include "client/submission/local_files.hpp"
#include "client/submission/pmi_variables.hpp"
#include "client/submission/program_checks.hpp"
#include "client/submission/target_system.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/job_variants.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

/// Whether a scheduler set this variable to describe a running job. When one job submits another,
/// these are dropped, or MPI libraries and scripts would take them for the new job's own.
bool describes_a_job(const Variable& variable) {
  const std::string& name = variable.name;
  if (is_pmi_variable(name)) {
    return true;
  }
  return is_one_of(cut(name, '_').first, "PBS SLURM SLURMD LSB SGE") &&
         name.find('_') != std::string::npos &&
         !is_one_of(name, "PBS_CLIENTRETRY PBS_QSTAT_NO_COMPLETE");
}

/// The size of those parts of a job that can be large. In a request the job takes somewhat more.
uint64_t bytes_in(const JobSpec& spec) {
  const Command& command = spec.command;
  uint64_t bytes = command.directory.size() + command.output.size() +
                   (command.error ? command.error->size() : 0) + spec.dependencies.size();
  for (const std::string& argument : command.arguments) {
    bytes += argument.size() + 1;
  }
  for (const auto* transfers : {&command.stage_in, &command.stage_out}) {
    for (const Transfer& one : *transfers) {
      bytes += one.on_node.size() + one.on_submit_host.size();
    }
  }
  if (spec.sweep) {
    for (const std::string& page : spec.sweep->pages) {
      bytes += page.size();
    }
  }
  for (const auto* program : {&command.before, &command.after}) {
    for (size_t i = 0; *program && i < (*program)->arguments.size(); ++i) {
      bytes += (*program)->arguments[i].size() + 1;
    }
  }
  for (const StepDependency& one : spec.step_dependencies) {
    bytes += one.step.size();
  }
  for (const Label& label : spec.labels) {
    bytes += label.value.size();
  }
  for (const HostFile& file : command.host_files) {
    bytes += file.line.size();
  }
  for (const ExitRule& rule : spec.exit_rules) {
    bytes += rule.endings.size();
  }
  for (const Chunk& chunk : spec.resources.chunks) {
    for (const std::string& constraint : chunk.properties) {
      bytes += constraint.size();
    }
  }
  return bytes;
}

}  // namespace

void SubmissionBuilder::expect(size_t jobs) {
  submit_.variants.reserve(std::min(jobs, limits::kJobsPerSubmission));
}

Result<> SubmissionBuilder::add(Draft draft) {
  if (submit_.variants.size() == limits::kJobsPerSubmission) {
    return fail(Fault::over_limit, "one submission may hold {} jobs; send the rest in another",
                limits::kJobsPerSubmission);
  }
  DROVER_CHECK(apply_late_options(draft));
  DROVER_CHECK(adapt_to_target_system(draft, *submitter_));
  Command& command = draft.spec.command;
  command.umask = command.umask.value_or(submitter_->umask);
  DROVER_CHECK(attach_environment(draft));
  if (draft.script) {
    if (!scripts_.contains(draft.script)) {
      DROVER_TRY(scripts_[draft.script], attach(*draft.script));
    }
    command.script = scripts_.at(draft.script);
  }
  DROVER_CHECK(validate(draft.spec));
  DROVER_CHECK(staging_.check(draft));
  DROVER_CHECK(check_command(draft.spec));
  DROVER_CHECK(count_bytes(bytes_in(draft.spec)));
  DROVER_CHECK(output_.check(command));
  add_as_variant(std::move(draft.spec));
  return {};
}

void SubmissionBuilder::add_as_variant(JobSpec spec) {
  constexpr size_t kMostRemembered = 10'000;
  JobVariant& variant = submit_.variants.emplace_back();
  variant.model = static_cast<uint32_t>(submit_.jobs.size());
  // The rules for a file that is not named after its job depend on the other jobs' paths.
  if (!spec.sweep && OutputChecker::has_only_own_files(spec.command)) {
    swap_parts(variant, spec);
    if (models_.size() == kMostRemembered) {
      models_.clear();
    }
    const auto [known, is_new] = models_.try_emplace(encode(spec), variant.model);
    if (!is_new) {
      variant.model = known->second;
      return;
    }
    swap_parts(variant, spec);
  }
  submit_.jobs.push_back(std::move(spec));
}

Submit SubmissionBuilder::take() {
  output_.mark_shared_files(submit_.jobs);
  if (submit_.variants.size() == submit_.jobs.size()) {
    submit_.variants = std::vector<JobVariant>();
  }
  // Until now, each model has kept the parts of its first variant.
  for (uint32_t next_model = 0; JobVariant & variant : submit_.variants) {
    if (variant.model == next_model) {
      swap_parts(variant, submit_.jobs[next_model++]);
    }
  }
  return std::move(submit_);
}

/// Refuses a command that names a program which cannot run. A name without a slash is not looked
/// up, since a node may have programs that this host lacks.
Result<> SubmissionBuilder::check_command(const JobSpec& spec) {
  const Command& command = spec.command;
  if (command.script || command.arguments.empty() || command.shares_no_files ||
      (command.fills_arguments && command.arguments.front().find('{') != std::string::npos) ||
      command.arguments.front().find('/') == std::string::npos ||
      command.directory.find('{') != std::string::npos || !command.stage_in.empty()) {
    return {};
  }
  const os::Path program = os::Path(command.directory) / command.arguments.front();
  if (!programs_seen_.insert(program.native()).second) {
    return {};
  }
  const std::optional<bool> exists = exists_here(program.native());
  const bool may_appear = !starts_now(spec) || command.arguments.front().starts_with('/');
  // A job that this one waits for may be about to make the file, or to change its mode.
  return !exists || !spec.dependencies.empty() || !spec.step_dependencies.empty() ||
                 command.before || (!*exists && may_appear)
             ? Result<>{}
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

Environment SubmissionBuilder::inherited_environment() const {
  Environment inherited = submitter_->environment;
  if (submitter_->variable("DROVER_JOB_ID") || submitter_->variable("SLURM_JOB_ID")) {
    std::erase_if(inherited.variables, describes_a_job);
  }
  return inherited;
}

/// Jobs with the same variables as the first get their environment in one piece, which makes their
/// launch cheaper. The others share the inherited variables, and have only their own attached.
Result<> SubmissionBuilder::attach_environment(Draft& draft) {
  Command& command = draft.spec.command;
  if (command.container && !draft.added.variables.empty()) {
    // These go before the image's own variables, which the inherited ones do not.
    std::string names;
    for (const Variable& variable : draft.added.variables) {
      names += variable.name + " ";
    }
    draft.added.variables.push_back({"DROVER_CONTAINER_VARIABLES", std::move(names)});
  }
  std::string added = encode(draft.added);
  if (draft.inherits_environment && first_environment_) {
    if (added == first_environment_->added) {
      command.environment = first_environment_->digest;
      return {};
    }
    if (!inherited_) {
      std::string bytes = encode(inherited_environment());
      const size_t size = bytes.size();
      DROVER_TRY(const Digest digest, attach(std::move(bytes)));
      inherited_ = {digest, size};
    }
    // The encoded sizes are a little too large, so near the limit only the whole can be judged.
    if (inherited_->size + added.size() <= limits::kEnvironment.count) {
      DROVER_CHECK(validate(draft.added));
      command.environment = inherited_->digest;
      DROVER_TRY(command.added_environment, attach(std::move(added)));
      return {};
    }
  }
  Environment whole = draft.inherits_environment ? inherited_environment() : Environment{};
  whole.append(draft.added);
  DROVER_CHECK(validate(whole));
  DROVER_TRY(command.environment, attach(encode(whole)));
  if (draft.inherits_environment && !first_environment_) {
    first_environment_ = {command.environment, std::move(added)};
  }
  return {};
}

Result<Digest> SubmissionBuilder::attach(std::string content) {
  const Digest digest = digest_of(content);
  if (digests_.insert(digest).second) {
    DROVER_CHECK(count_bytes(content.size()));
    content.shrink_to_fit();
    submit_.attachments.push_back({digest, std::move(content)});
  }
  return digest;
}

}  // namespace drover::frontend
