#include "dialects/condor/dag/translation.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "client/submission/local_files.hpp"
#include "client/submission/program_checks.hpp"
#include "client/submission/target_system.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/condor/dag/dag_file.hpp"
#include "dialects/condor/dag/node_files.hpp"
#include "dialects/condor/dag/node_scripts.hpp"
#include "dialects/condor/job/job_generator.hpp"
#include "dialects/condor/language/submit_file.hpp"

// Each node becomes a step of the submission. Its scripts run within its job's attempts, so that a
// retry repeats all three. That is wrong for a node that has several jobs, or whose submit file
// repeats or holds the job. Its scripts run apart, as the steps NODE+PRE and NODE+POST. No node
// has a + in its name.
namespace drover::frontend::condor {
namespace {

constexpr Bytes kLargestDag = mebibytes(64);

bool is_named_dag(std::string_view path) { return lowercase(path).ends_with(".dag"); }

std::string campaign_for(const Script& file) {
  constexpr size_t kLongest = 200;
  const std::string name = file.base_name();
  const size_t dot = name.rfind('.');
  return name.substr(0, dot == 0 ? kLongest : std::min(dot, kLongest)) + "-{job}";
}

int32_t nearest_priority(int32_t priority) {
  return std::clamp(priority, limits::kLowestPriority, limits::kHighestPriority);
}

StepDependency on_step(std::string step, Condition condition) {
  return {std::move(step), {.condition = condition}};
}

/// The node that is being translated.
struct CurrentNode {
  const DagNode* node = nullptr;
  NodeOptions options;
  std::vector<StepDependency> dependencies;
  std::optional<NodeDescription> description;  ///< A NOOP node has none.
  bool runs_scripts_apart = false;

  [[nodiscard]] bool has_scripts() const {
    return options.pre.is_given() || options.post.is_given();
  }
  [[nodiscard]] std::string step(std::string_view script) const {
    return fmt::format("{}+{}", node->name, script);
  }
};

class DagTranslator {
 public:
  DagTranslator(const Dag& dag, std::string campaign, const Submitter& submitter,
                DagWarnings& warnings, const AdjustDraft& adjust,
                const std::function<Result<>(Draft)>& add)
      : dag_(&dag),
        campaign_(std::move(campaign)),
        top_folder_(submitter.directory),
        submitter_(submitter),
        warnings_(&warnings),
        adjust_(&adjust),
        add_(&add),
        files_(dag, submitter, warnings),
        last_steps_(dag.nodes.size()) {}
  DagTranslator(const DagTranslator&) = delete;
  DagTranslator& operator=(const DagTranslator&) = delete;

  Result<> translate() {
    DROVER_TRY(const std::vector<size_t> order, dag_->in_order());
    for (const size_t position : order) {
      const DagNode& node = dag_->nodes[position];
      if (const Result<> added = node.is_done ? Result<>{} : add_node(position); !added) {
        return fail_at(fmt::format("{}: node {}", dag_->place(node.line), quote(node.name)),
                       added.error());
      }
    }
    for (const auto& [category, most] : dag_->most_by_category) {
      if (!categories_.contains(category)) {
        warnings_->add(
            dag_->place(most.line),
            fmt::format("MAXJOBS has no effect, since no node to run has the category {}",
                        quote(category)));
      }
    }
    return {};
  }

 private:
  Result<> add_node(size_t position) {
    const DagNode& node = dag_->nodes[position];
    current_ = {&node, dag_->options_of(node), dependencies_of(node)};
    submitter_.directory = node.folder.empty() ? top_folder_ : os::Path(top_folder_ / node.folder);
    const bool waits = !current_.dependencies.empty() || current_.options.pre.is_given();
    DROVER_CHECK(check_script(current_.options.pre, !current_.dependencies.empty()));
    DROVER_CHECK(check_script(current_.options.post, true));
    if (node.is_noop) {
      DROVER_CHECK(add_empty_job());
    } else {
      DROVER_TRY(current_.description, files_.read(node, current_.options, waits));
      translator_.expect_files(waits);
      DROVER_CHECK(generate_jobs(current_.description->statements,
                                 std::move(current_.description->predefined), Position::in_dag,
                                 translator_, *add_));
    }
    last_steps_[position] = node.name;
    if (current_.runs_scripts_apart && current_.options.pre.is_given()) {
      DROVER_CHECK(add_script_job(false));
    }
    if (current_.runs_scripts_apart && current_.options.post.is_given()) {
      DROVER_CHECK(add_script_job(true));
      last_steps_[position] = current_.step("POST");
    }
    return {};
  }

  [[nodiscard]] std::vector<StepDependency> dependencies_of(const DagNode& node) const {
    std::vector<StepDependency> all;
    const auto wait_for = [&](const std::string& step, Condition condition) {
      if (!step.empty()) {
        all.push_back(on_step(step, condition));
      }
    };
    for (const size_t parent : node.parents) {
      wait_for(last_steps_[parent], Condition::succeeded);
    }
    // The nodes without children are not enough, since one may be cancelled while its parents run.
    for (size_t other = 0; node.is_final && other < last_steps_.size(); ++other) {
      wait_for(last_steps_[other], Condition::ended);
    }
    return all;
  }

  /// What the node's jobs wait for.
  [[nodiscard]] std::vector<StepDependency> job_dependencies() const {
    return current_.runs_scripts_apart && current_.options.pre.is_given()
               ? std::vector{on_step(current_.step("PRE"), Condition::succeeded)}
               : current_.dependencies;
  }

  Result<> check_script(const Given<std::vector<std::string>>& script, bool may_come) {
    if (!script.is_given()) {
      return {};
    }
    const os::Path path = submitter_.directory / script.value.front();
    if (!scripts_.emplace(path.native(), may_come).second) {
      return {};
    }
    if (may_come && exists_here(path.native()) == false) {
      warnings_->add(dag_->place(script.line),
                     fmt::format("the script {} does not exist yet", quote(path.native())));
      return {};
    }
    return check_program(path).map_error(
        [&](const Error& error) { return fail_at(dag_->place(script.line), error).value(); });
  }

  [[nodiscard]] Result<SideProgram> program_of(bool is_post) const {
    const auto& script = is_post ? current_.options.post : current_.options.pre;
    return script_program(script.value, {.node = current_.node->name,
                                         .folder = submitter_.directory,
                                         .retries = current_.options.retries.value,
                                         .is_post = is_post,
                                         .is_apart = current_.runs_scripts_apart})
        .map_error(
            [&](const Error& error) { return fail_at(dag_->place(script.line), error).value(); });
  }

  Result<> add_script_job(bool is_post) {
    DROVER_TRY(Draft draft, program_of(is_post).map(draft_script_job));
    JobSpec& spec = draft.spec;
    spec.name = spec.step = current_.step(is_post ? "POST" : "PRE");
    spec.priority = nearest_priority(current_.options.priority.value);
    spec.step_dependencies = is_post ? job_dependencies() : current_.dependencies;
    if (is_post) {
      spec.step_dependencies.push_back(on_step(current_.node->name, Condition::ended));
    }
    DROVER_CHECK(apply_command_line(draft));
    return (*add_)(std::move(draft));
  }

  Result<> add_empty_job() {
    // This is a shell script, and a batch file too.
    static const auto kNothing = std::make_shared<const std::string>("exit 0\n");
    Draft draft{
        .spec = {.priority = nearest_priority(current_.options.priority.value),
                 .command = {.directory = std::string(kScratchFolder), .output = "/dev/null"}},
        .script = kNothing};
    DROVER_CHECK(fit_to_node(draft));
    return (*add_)(std::move(draft));
  }

  /// Gives one of the node's own jobs what the DAG says of that node.
  Result<> fit_to_node(Draft& draft) {
    JobSpec& spec = draft.spec;
    const std::optional<NodeDescription>& description = current_.description;
    const bool has_policy = spec.retries > 0 || !spec.exit_rules.empty();
    current_.runs_scripts_apart =
        has_policy || (description && description->statements.front().jobs() > 1);
    spec.step = current_.node->name;
    spec.name = description && description->sets("batch_name") ? spec.name : spec.step;
    spec.step_dependencies = job_dependencies();
    DROVER_CHECK(set_retries(spec));
    if (!current_.runs_scripts_apart && current_.options.pre.is_given()) {
      DROVER_TRY(spec.command.before, program_of(false));
    }
    if (!current_.runs_scripts_apart && current_.options.post.is_given()) {
      DROVER_TRY(spec.command.after, program_of(true));
    }
    set_throttle(spec);
    warn_of_priority(spec);
    DROVER_CHECK(apply_command_line(draft));
    if (current_.has_scripts() && (submitter_.is_guest || is_for_windows(spec))) {
      return fail(Fault::unsupported,
                  "a SCRIPT needs a Linux node that shares this host's files; do its work in a "
                  "node of its own");
    }
    return {};
  }

  Result<> set_retries(JobSpec& spec) const {
    const NodeOptions& options = current_.options;
    if (options.retries.value == 0) {
      return {};
    }
    if (current_.runs_scripts_apart && current_.has_scripts()) {
      return fail(Fault::unsupported,
                  "RETRY together with SCRIPT is not supported for a node that has several jobs, "
                  "or retries in its "
                  "submit file; give each job a node, and use only RETRY");
    }
    const int32_t unless = options.unless_exit.value;
    if (!spec.exit_rules.empty() ||
        (spec.retries > 0 &&
         (unless != 0 || (current_.description && current_.description->mentions("retry"))))) {
      return fail(Fault::unsupported,
                  "this RETRY cannot be combined with the submit file's own rules for retries and "
                  "holds; remove one of the two");
    }
    // Each try of the node gives the job all of its own retries again.
    spec.retries =
        std::min(((spec.retries + 1) * (options.retries.value + 1)) - 1, limits::kRetries);
    if (unless != 0) {
      spec.exit_rules.push_back({.endings = {static_cast<uint16_t>(
                                     unless > 0 ? unless : ExitRule::kSignalled - unless)}});
    }
    return {};
  }

  void set_throttle(JobSpec& spec) {
    const Given<std::string>& category = current_.options.category;
    if (const auto most = dag_->most_by_category.find(category.value);
        most != dag_->most_by_category.end()) {
      spec.throttle = {category.value, most->second.value};
      categories_.insert(most->first);
    } else if (category.is_given()) {
      warnings_->add(dag_->place(category.line),
                     fmt::format("the category {} has no effect, since it has no MAXJOBS",
                                 quote(category.value)));
    }
  }

  void warn_of_priority(const JobSpec& spec) {
    const Given<int32_t>& priority = current_.options.priority;
    if (priority.value != 0 && priority.value != spec.priority) {
      warnings_->add(
          dag_->place(priority.line),
          spec.priority == nearest_priority(priority.value)
              ? fmt::format("a PRIORITY beyond {} to {} counts as the nearest of those",
                            limits::kLowestPriority, limits::kHighestPriority)
              : "PRIORITY has no effect, since the submit file has a priority of its own");
    }
  }

  Result<> apply_command_line(Draft& draft) const {
    const std::string step = draft.spec.step;
    DROVER_CHECK((*adjust_)(draft));
    if (draft.spec.step != step) {
      return fail(Fault::conflict, "a DAG's steps are named after its nodes; leave out --step");
    }
    draft.spec.campaign = draft.spec.campaign.empty() ? campaign_ : draft.spec.campaign;
    draft.may_share_targets = true;
    return {};
  }

  const Dag* dag_;
  std::string campaign_;
  os::Path top_folder_;
  Submitter submitter_;  ///< Its directory is that of the current node.
  DagWarnings* warnings_;
  const AdjustDraft* adjust_;
  const std::function<Result<>(Draft)>* add_;
  NodeFiles files_;
  /// For each node, the step that decides how it ends. It is empty if the node has no jobs so far.
  std::vector<std::string> last_steps_;
  AdjustDraft fit_ = [this](Draft& draft) { return fit_to_node(draft); };
  JobTranslator translator_{submitter_, fit_};
  CurrentNode current_;
  std::set<std::string_view> categories_;
  std::set<std::pair<std::string, bool>> scripts_;  ///< Those that have been checked, and how.
};

}  // namespace

bool is_dag_file(const Script& file) {
  const std::string_view first = cut(*file.text, '\n').first;
  if (first.starts_with("#!") && first.find("condor_submit_dag") == std::string_view::npos) {
    return false;
  }
  return has_dag_commands(file) || (is_named_dag(file.path) && !is_submit_file(file));
}

Result<Script> read_script_or_dag(const std::string& path) {
  if (!is_named_dag(path)) {
    return read_script(path);
  }
  const Result<std::string> bytes = os::read_file(path, kLargestDag);
  if (!bytes) {
    return fail(bytes.error().fault, "{}{}", bytes.error().message,
                bytes.error().fault == Fault::over_limit ? " for a DAG; submit it in parts" : "");
  }
  DROVER_TRY(Script file, make_script(path, *bytes));
  return is_dag_file(file) ? Result<Script>(std::move(file)) : read_script(path);
}

Result<> translate_dag(const Script& file, const Submitter& submitter, Warnings& warnings,
                       const AdjustDraft& adjust, const std::function<Result<>(Draft)>& add) {
  if (!may_inspect_files()) {
    return fail(Fault::forbidden, "a DAG's submit files cannot be read here; use 'drover submit'");
  }
  DROVER_TRY(const Dag dag, read_dag(file));
  if (std::ranges::all_of(dag.nodes,
                          [](const DagNode& node) { return node.is_done || node.is_join; })) {
    return fail(Fault::invalid, "{} has no node to run; it needs a line such as JOB A a.sub",
                quote(file.path));
  }
  DagWarnings once(warnings);
  if (const std::string rescue = file.path + ".rescue001"; exists_here(rescue) == true) {
    once.add(rescue,
             "a rescue file has no effect; write DONE at the end of each finished node's JOB line");
  }
  return DagTranslator(dag, campaign_for(file), submitter, once, adjust, add).translate();
}

}  // namespace drover::frontend::condor
