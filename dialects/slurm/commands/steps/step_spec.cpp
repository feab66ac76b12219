#include "dialects/slurm/commands/steps/step_spec.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/submission/program_checks.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/resources.hpp"
#include "dialects/slurm/values.hpp"
#include "os/files.hpp"

namespace drover::frontend::slurm {
namespace {

/// Works out a step's request. Its functions run in the order in which they are declared.
class SpecReader {
 public:
  SpecReader(const ParsedArguments& words, const steps::JobDescription& job,
             const Variables& variables)
      : words_(&words), job_(&job), variables_(&variables) {}

  Result<StepSpec> read() {
    DROVER_CHECK(
        apply_each(words_->options, [this](const Option& option) { return apply(option); }));
    DROVER_CHECK(read_nodes());
    DROVER_CHECK(count_tasks());
    count_gpus();
    count_cores_and_memory();
    const std::string name = words_->value('J').value_or(name_of_command(words_->operands.front()));
    step_spec_.request.name = printable(name).substr(0, limits::kName.count);
    step_spec_.request.ends_on_failure = words_->value('K').value_or("0") != "0";
    return std::move(step_spec_);
  }

 private:
  steps::StepShape& shape() { return step_spec_.request.shape; }
  [[nodiscard]] uint32_t job_nodes() const { return static_cast<uint32_t>(job_->nodes.size()); }
  [[nodiscard]] std::optional<uint32_t> number(const std::string& variable) const {
    const auto count = parse_integer<uint32_t>(value_in(*variables_, variable).value_or(""));
    return count == 0 ? std::nullopt : count;
  }

  Result<> apply(const Option& option) {
    const auto& [letter, text, place, name] = option;
    steps::StepRequest& request = step_spec_.request;
    if (is_one_of(name, kResourceOptions) || is_one_of(name, kGpuOptions)) {
      DROVER_CHECK(apply_resource_option(option, asked_));
      step_spec_.chooses_gpus =
          step_spec_.chooses_gpus || name.starts_with("gpus") ||
          (is_one_of(name, kGpuOptions) &&
           (lowercase(text) == "none" || text.find("gpu") != std::string::npos));
    } else if (name == "time") {
      DROVER_TRY(const auto limit, parse_time_limit(text));
      request.time_limit =
          limit ? std::optional<Duration>(std::chrono::ceil<std::chrono::minutes>(*limit))
                : std::nullopt;
    } else if (name == "immediate" || name == "wait") {
      DROVER_TRY(const uint32_t seconds, parse_count(text.empty() ? "0" : text, 0));
      if (name == "immediate" || seconds > 0) {
        (name == "wait" ? request.straggler_limit : request.longest_wait) =
            std::chrono::seconds(seconds);
      }
    } else if (name == "distribution") {
      return read_distribution(lowercase(text));
    }
    return {};
  }

  Result<> read_distribution(const std::string& text) {
    const auto [levels, packing] = cut(text, ',');
    const auto [method, size] = cut(cut(levels, ':').first, '=');
    DROVER_CHECK(check_choice(method, "* block cyclic plane arbitrary hostfile"));
    DROVER_CHECK(check_choice(packing.value_or("nopack"), "pack nopack"));
    Distribution& distribution = step_spec_.distribution;
    distribution.plane_size = 1;
    distribution.method = method == "*" ? "" : replace_all(method, "hostfile", "arbitrary");
    shape().packs = packing == "pack";
    if (method == "plane") {
      const std::string inherited = value_in(*variables_, "SLURM_DIST_PLANESIZE").value_or("");
      DROVER_TRY(distribution.plane_size, parse_count(size.value_or(inherited)));
    }
    return {};
  }

  /// Returns the positions of the hosts in a list, or in the file that it names.
  [[nodiscard]] Result<std::vector<uint32_t>> find_nodes(const std::string& list, bool is_file,
                                                         bool skips_others) const {
    DROVER_TRY(const std::vector<std::string> hosts, read_hosts(list, is_file));
    std::map<std::string_view, uint32_t> positions;
    for (const NodeShare& share : job_->nodes) {
      positions.emplace(share.node, positions.size());
    }
    std::vector<uint32_t> nodes;
    for (const std::string& host : hosts) {
      if (const auto found = positions.find(host); found != positions.end()) {
        nodes.push_back(found->second);
      } else if (!skips_others) {
        return fail(Fault::unknown_name, "{} is not one of the job's nodes", quote(host));
      }
    }
    return nodes;
  }

  Result<> read_nodes() {
    const auto as_set = [](const std::vector<uint32_t>& nodes) {
      const std::set<uint32_t> unique(nodes.begin(), nodes.end());
      return std::vector(unique.begin(), unique.end());
    };
    const bool is_arbitrary = step_spec_.distribution.method == "arbitrary";
    const auto file = is_arbitrary && !words_->has('F') ? value_in(*variables_, "SLURM_HOSTFILE")
                                                        : words_->value('F');
    std::vector<uint32_t> listed;
    if (words_->has('w') || file) {
      DROVER_TRY(listed, find_nodes(words_->value('w').value_or(file.value_or("")),
                                    !words_->has('w'), false));
    }
    std::vector<uint32_t> excluded;
    if (const auto list = words_->value('x')) {
      DROVER_TRY(excluded, find_nodes(*list, false, true));
    }
    DROVER_TRY(const uint32_t first, parse_count(words_->value('r').value_or("0"), 0));
    if (first > 0 && uint64_t{first} + asked_.nodes.value_or(1) > job_nodes()) {
      return fail(
          Fault::invalid,
          "--relative and --nodes option incompatible with count of allocated nodes ({}+{}>{})",
          first, asked_.nodes.value_or(1), job_nodes());
    }
    for (uint32_t node = 0; node < first; ++node) {
      excluded.push_back(node);
    }
    shape().required_nodes = as_set(listed);
    shape().excluded_nodes = as_set(excluded);
    if (is_arbitrary) {
      step_spec_.distribution.node_of_task = std::move(listed);
    }
    return asked_.nodes > job_nodes() ? fail(Fault::invalid, "Only allocated {} nodes asked for {}",
                                             job_nodes(), *asked_.nodes)
                                      : Result<>{};
  }

  /// Slurm 22.05 lets the job's number of tasks override --ntasks-per-node. Here the option wins,
  /// as its writer meant, provided that the job has the cores.
  [[nodiscard]] uint32_t default_tasks(uint64_t by_nodes) const {
    const auto asked = static_cast<uint32_t>(std::min<uint64_t>(by_nodes, UINT32_MAX));
    const uint32_t inherited = number("SLURM_NTASKS").value_or(asked);
    uint64_t cores = 0;
    std::ranges::for_each(job_->nodes, [&](const NodeShare& one) { cores += one.resources.cores; });
    if (!asked_.tasks_per_node || (asked > cores && !words_->has("overcommit"))) {
      return inherited;
    }
    if (asked != inherited) {
      report(
          fmt::format("Warning: --ntasks-per-node gives {}, where Slurm 22.05 would ignore it "
                      "and run the job's {}. Add -n to choose.",
                      counted(asked, "task"), inherited));
    }
    return asked;
  }

  Result<> count_tasks() {
    if (step_spec_.distribution.method == "arbitrary") {
      return count_listed_tasks();
    }
    steps::StepShape& step = shape();
    const auto listed = static_cast<uint32_t>(step.required_nodes.size());
    const uint32_t usable =
        std::max(job_nodes() - static_cast<uint32_t>(step.excluded_nodes.size()), 1U);
    const uint32_t nodes = std::max(asked_.nodes.value_or(usable), listed);
    const uint64_t by_nodes = uint64_t{nodes} * asked_.tasks_per_node.value_or(1);
    step.tasks = asked_.tasks ? *asked_.tasks : default_tasks(by_nodes);
    if (step.tasks < asked_.nodes.value_or(0)) {
      report(fmt::format("Warning: can't run {0} processes on {1} nodes, setting nnodes to {0}",
                         step.tasks, *asked_.nodes));
    }
    step.least_nodes = step.packs && !asked_.nodes ? 1 : std::min(nodes, step.tasks);
    step.most_nodes = std::max(asked_.most_nodes.value_or(usable), listed);
    if (asked_.tasks_per_node && step.tasks <= uint64_t{step.most_nodes} * *asked_.tasks_per_node) {
      step.most_tasks_per_node = *asked_.tasks_per_node;
    } else if (asked_.tasks_per_node) {
      report(fmt::format("Warning: {} tasks do not fit on {}. Ignoring --ntasks-per-node.",
                         step.tasks, counted(step.most_nodes, "node")));
    }
    step.plane_size = step_spec_.distribution.plane_size;
    return {};
  }

  Result<> count_listed_tasks() {
    std::vector<uint32_t>& nodes = step_spec_.distribution.node_of_task;
    if (nodes.empty() || asked_.tasks > nodes.size()) {
      return fail(Fault::invalid,
                  "the arbitrary distribution needs a node for each task; list them with -w, or in "
                  "the file that SLURM_HOSTFILE names");
    }
    nodes.resize(asked_.tasks.value_or(nodes.size()));
    shape().tasks = static_cast<uint32_t>(nodes.size());
    shape().required_nodes.clear();
    shape().tasks_by_node.resize(job_nodes());
    std::ranges::for_each(nodes, [&](uint32_t node) { ++shape().tasks_by_node[node]; });
    return {};
  }

  void count_gpus() {
    steps::StepShape& step = shape();
    const auto narrow = [](uint64_t count) {
      return static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX));
    };
    const uint64_t total = gpus_among(asked_.request.job_wide);
    step.gpus_per_task = narrow(gpus_among(asked_.per_task));
    step.gpus_per_node = narrow(gpus_among(asked_.per_node));
    if (step.gpus_per_task == 0 && step.gpus_per_node == 0 && total > 0) {
      step.most_nodes = step.least_nodes = std::min(narrow(total), step.least_nodes);
      step.gpus_per_node = narrow((total + step.least_nodes - 1) / step.least_nodes);
      step.most_gpus = narrow(total);
    }
    for (const auto* amounts : {&asked_.request.job_wide, &asked_.per_node, &asked_.per_task}) {
      if (std::ranges::count_if(*amounts, counts_gpus) == 1) {
        const std::string& resource = std::ranges::find_if(*amounts, counts_gpus)->resource;
        step.gpu_type = cut(resource, ':').second.value_or(step.gpu_type);
      }
    }
  }

  void count_cores_and_memory() {
    steps::StepShape& step = shape();
    const uint32_t tasks_per_node =
        (step.tasks + step.least_nodes - 1) / std::max(step.least_nodes, 1U);
    const uint32_t gpus_per_node =
        std::max(step.gpus_per_node, step.gpus_per_task * tasks_per_node);
    if (asked_.cores_per_gpu && !asked_.cores_per_task && gpus_per_node > 0) {
      asked_.cores_per_task = std::max(*asked_.cores_per_gpu * gpus_per_node / tasks_per_node, 1U);
    }
    step.cores_per_task = asked_.cores_per_task.value_or(1);
    step.is_exact = (asked_.cores_per_task || words_->has("exact") || words_->has("exclusive")) &&
                    !words_->has("whole");
    // Tasks that are bound would otherwise crowd the threads that the job has cores for onto one.
    if (const auto each = number("SLURM_CPUS_PER_TASK"); each && !step.is_exact &&
                                                         binds_each_task(*words_) &&
                                                         step.tasks <= number("SLURM_NTASKS")) {
      step.cores_per_task = *each;
    }
    step.overcommits = words_->has("overcommit");
    // A step that is started by a task of another would otherwise wait for its own cores.
    step.overlaps = words_->has("overlap") || value_in(*variables_, "SLURM_STEP_ID");
    const auto memory = std::ranges::find(asked_.per_node, kMemory, &Amount::resource);
    step.memory_per_node = {memory != asked_.per_node.end()
                                ? memory->value
                                : asked_.memory_per_gpu.value_or(Bytes{}).count * gpus_per_node};
    step.memory_per_task = {asked_.memory_per_core.value_or(Bytes{}).count * step.cores_per_task};
  }

  const ParsedArguments* words_;
  const steps::JobDescription* job_;
  const Variables* variables_;
  TaskShape asked_;
  StepSpec step_spec_;
};

}  // namespace

Result<std::vector<std::string>> read_hosts(const std::string& list, bool is_file) {
  if (!is_file && list.find('/') == std::string::npos) {
    return expand_hosts(list);
  }
  DROVER_TRY(const std::string text, os::read_file(list, limits::kRequest));
  std::string joined;
  for (const std::string_view line : split(without_bom(text), '\n')) {
    joined.append(trim(cut(line, '#').first)).append(",");
  }
  return expand_hosts(joined);
}

Result<StepSpec> read_step_spec(const ParsedArguments& words, const steps::JobDescription& job,
                                const Variables& variables) {
  return SpecReader(words, job, variables).read();
}

}  // namespace drover::frontend::slurm
