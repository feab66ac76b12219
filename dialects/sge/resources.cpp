#include "dialects/sge/resources.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/common/site_options.hpp"
#include "dialects/sge/values.hpp"

namespace drover::frontend::sge {
namespace {

using NamePair = std::pair<std::string_view, std::string_view>;

constexpr auto kShortcuts = std::to_array<NamePair>({{"a", "arch"},
                                                     {"excl", "exclusive"},
                                                     {"h", "hostname"},
                                                     {"mf", "mem_free"},
                                                     {"mt", "mem_total"},
                                                     {"p", "num_proc"},
                                                     {"q", "qname"},
                                                     {"s", "slots"},
                                                     {"vf", "virtual_free"}});

constexpr std::string_view kMemoryNames =
    "h_vmem s_vmem mem_free h_rss s_rss mem m_mem_free virtual_free h_data s_data tmem ram_free";
constexpr std::string_view kGpuNames = "gpu gpus ngpus";

// Many sites define these names, and agree on what they mean. If this site has a resource of such a
// name, the job gets that instead.
constexpr std::string_view kSiteMemoryNames =
    "rmem mem_per_core mem_req mem_requested mem_reserve mem_token mfree memory ram vmem h_pmem";
constexpr std::string_view kSiteGpuNames = "gpu_card cuda ngpu num_gpu num_gpus nvidia_gpu";
constexpr std::string_view kSiteDiskNames =
    "scratch scratch_free tmpfs tmp tmp_free tmpfree tmpspace tmp_requested tscratch disk "
    "disk_free";
constexpr std::string_view kSiteTimeNames = "time walltime";

/// Measures of a node's load and swap space, and an estimate of the run time. Drover gives a job
/// cores and memory of its own, so they decide nothing.
constexpr std::string_view kIdleNames =
    "cpu load_avg load_long load_medium load_short np_load_avg np_load_long np_load_medium "
    "np_load_short mem_used swap_free swap_total swap_used virtual_total virtual_used "
    "m_topology_inuse min_cpu_interval seq_no d_rt";

/// What a node must have at least, and the name of that in a constraint.
constexpr auto kNodeTotals = std::to_array<NamePair>(
    {{"mem_total", "memory"}, {"m_core", "cores"}, {"m_thread", "cores"}, {"m_socket", "sockets"}});

/// What follows h_ or s_ in the name of a limit on each process, and the name of that limit.
constexpr auto kProcessLimits = std::to_array<NamePair>({{"stack", "stack"},
                                                         {"core", "core"},
                                                         {"fsize", "fsize"},
                                                         {"descriptors", "nofile"},
                                                         {"maxproc", "nproc"},
                                                         {"memorylocked", "memlock"}});

template <size_t Size>
std::optional<std::string_view> look_up(const std::array<NamePair, Size>& table,
                                        std::string_view name) {
  const auto* found = std::ranges::find(table, name, &NamePair::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

bool has_any_part(std::string_view name, std::string_view parts) {
  return std::ranges::any_of(words_of(parts), [&](std::string_view part) {
    return name.find(part) != std::string_view::npos;
  });
}

/// Turns one of Grid Engine's names for a system, such as lx-amd64, into a constraint. Some sites
/// name models of processor there.
std::string architecture_constraint(std::string_view written) {
  const std::string name = lowercase(written);
  if (has_any_part(name, "amd64 x64 x86") && !name.starts_with("amd-")) {
    return "arch=x86_64";
  }
  if (has_any_part(name, "arm64 aarch64")) {
    return "arch=aarch64";
  }
  return name.starts_with("lx") || name.starts_with("linux") ? "os=linux" : std::string(written);
}

class ResourceReader {
 public:
  ResourceReader(std::string_view environment, ClusterFacts& cluster, TaskShape& shape,
                 JobSpec& spec, Warnings& warnings)
      : environment_(lowercase(environment)),
        cluster_(&cluster),
        shape_(&shape),
        spec_(&spec),
        warnings_(&warnings) {}

  Result<> read(const ResourceItem& item) {
    const auto& [name, text, place] = item;
    DROVER_CHECK(validate_plain_name(name));
    const bool is_limit = name.starts_with("h_") || name.starts_with("s_");
    if (is_one_of(name, "h_rt s_rt")) {
      DROVER_TRY((name == "h_rt" ? spec_->time_limit : soft_time_), parse_time(text));
    } else if (is_one_of(name, "h_cpu s_cpu")) {
      return set_cpu_limit(item);
    } else if (is_limit && look_up(kProcessLimits, name.substr(2))) {
      return set_limit(item);
    } else if (is_one_of(name, kMemoryNames)) {
      return add_memory(item);
    } else if (is_one_of(name, kGpuNames)) {
      return set_gpus(text);
    } else if (is_one_of(name, kIdleNames)) {
      warnings_->push_back(fmt::format("{}: {} has no effect", place, name));
    } else {
      return read_about_nodes(item);
    }
    return {};
  }

  void finish() {
    if (soft_time_ && spec_->time_limit > soft_time_) {
      spec_->warning = {
          .signal = Signal::usr1, .lead = *spec_->time_limit - *soft_time_, .reaches_all = true};
    } else if (soft_time_ && !spec_->time_limit) {
      spec_->time_limit = soft_time_;
      spec_->command.end_signal = Signal::usr1;
    }
    // Grid Engine has a hard limit only where no soft one is lower.
    if (soft_limits_.contains("fsize")) {
      spec_->command.max_file_size.reset();
    }
    if (soft_limits_.contains("cpu")) {
      spec_->command.max_process_cpu.reset();
    }
    for (const auto& [name, value] : soft_limits_) {
      set_process_limit(spec_->command, name, value);
    }
    if (memory_.count > 0 && !limits_memory_) {
      shape_->request.memory_rule = MemoryRule::reservation;
    }
    if (memory_.count > 0 && shape_->cores_per_task) {
      shape_->per_task.push_back({std::string(kMemory), memory_.count});
    } else if (memory_.count > 0) {
      shape_->memory_per_core = memory_;
    }
  }

 private:
  [[nodiscard]] uint32_t slots() const { return shape_->tasks.value_or(1); }

  Result<> read_about_nodes(const ResourceItem& item) {
    const auto& [name, text, place] = item;
    if (name == "hostname") {
      shape_->properties.push_back(host_constraint(text));
    } else if (name == "arch") {
      shape_->properties.push_back(with_each_name(text, architecture_constraint));
    } else if (name == "exclusive") {
      shape_->request.is_exclusive = is_one_of(lowercase(text), "true 1");
    } else if (const auto total = look_up(kNodeTotals, name)) {
      DROVER_TRY(const Bytes least, parse_size(text));
      shape_->properties.push_back(fmt::format("{}>={}", *total, least.count));
    } else if (!is_one_of(name, "slots qname")) {
      return read_sites_own(item);
    }
    return {};
  }

  Result<> read_sites_own(const ResourceItem& item) {
    const auto& [name, text, place] = item;
    const Result<Bytes> amount = parse_size(text);
    const bool is_true = lowercase(text) == "true";
    DROVER_TRY(const bool is_counted, amount ? cluster_->counts(name) : false);
    if (!is_counted) {
      DROVER_TRY(const bool is_read, read_common_name(item));
      if (is_read) {
        return {};
      }
    }
    if (is_true || lowercase(text) == "false") {
      shape_->properties.push_back(is_true ? name : "!" + name);
    } else if (!amount) {
      shape_->properties.push_back(with_each_name(
          text, [&](std::string_view value) { return fmt::format("{}={}", item.name, value); }));
    } else {
      DROVER_TRY(const bool is_measured, is_counted ? false : cluster_->describes(name));
      is_measured ? shape_->properties.push_back(fmt::format("{}>={}", name, text))
                  : shape_->per_task.push_back({name, amount->count});
    }
    return {};
  }

  /// Returns whether the item has one of the names on which sites agree.
  Result<bool> read_common_name(const ResourceItem& item) {
    const auto& [name, text, place] = item;
    // A time may start with a colon, as in ":20:", and a size with a point.
    if (!starts_with_digit(text) && !text.starts_with(':') && !text.starts_with('.')) {
      return false;
    }
    if (is_one_of(name, kSiteMemoryNames)) {
      DROVER_CHECK(add_memory(item));
    } else if (is_one_of(name, kSiteGpuNames)) {
      DROVER_CHECK(set_gpus(text));
    } else if (is_one_of(name, kSiteDiskNames)) {
      DROVER_TRY(const Bytes size, parse_size(text));
      shape_->properties.push_back(disk_constraint(size));
    } else if (is_one_of(name, kSiteTimeNames)) {
      DROVER_TRY(spec_->time_limit, parse_time(text));
    } else if (name == "num_proc" && slots() == 1) {
      DROVER_TRY(shape_->cores_per_task, parse_count(text));
    } else if (name == "num_proc") {
      DROVER_TRY(const uint32_t least, parse_count(text));
      shape_->properties.push_back(fmt::format("cores>={}", least));
    } else {
      return false;
    }
    return true;
  }

  Result<> add_memory(const ResourceItem& item) {
    if (lowercase(item.value) == "infinity") {
      return {};
    }
    DROVER_TRY(const Bytes size, parse_size(item.value));
    if (size.count > 0 && size < mebibytes(1)) {
      warnings_->push_back(fmt::format("{}: {} is only {}, so it is ignored; add a unit, as in 2G",
                                       item.place, item.name, format_size(size)));
      return {};
    }
    memory_ = std::max(memory_, size);
    // Grid Engine enforces only these. The others choose a node, or count against its memory.
    limits_memory_ = limits_memory_ || item.name.starts_with("h_") || item.name.starts_with("s_");
    return {};
  }

  /// A whole number of GPUs is for each node. A fraction is for each slot, and so is "true" in a
  /// parallel environment for GPUs.
  Result<> set_gpus(const std::string& text) {
    uint32_t count = 0;
    if (lowercase(text) == "true") {
      count = has_any_part(environment_, "gpu") ? slots() : 1;
    } else if (text.find('.') != std::string::npos) {
      // A share such as 0.166667 is rounded, so a product just over a whole number is that number.
      constexpr double kRounding = 0.01;
      const double total = std::ceil((parse_quantity(text).value_or(-1) * slots()) - kRounding);
      DROVER_TRY(count, parse_count(total == 0 ? "0" : fmt::format("{:.0f}", total), 0));
    } else if (lowercase(text) != "false") {
      DROVER_TRY(count, parse_count(text, 0));
    }
    if (count > 0) {
      shape_->set_per_node({std::string(kGpus), count});
    }
    return {};
  }

  Result<> set_cpu_limit(const ResourceItem& item) {
    DROVER_TRY(const std::optional<Duration> each, parse_time(item.value));
    if (!each) {
      return {};
    }
    const Duration total = std::min(*each, limits::kDuration / slots()) * slots();
    if (item.name == "h_cpu") {
      spec_->cpu_limit = spec_->command.max_process_cpu = total;
    } else {
      soft_limits_["cpu"] = whole_seconds(total);
    }
    return {};
  }

  Result<> set_limit(const ResourceItem& item) {
    const std::string_view limit = look_up(kProcessLimits, item.name.substr(2)).value();
    DROVER_TRY(std::optional<uint64_t> value, parse_exact_size(item.value));
    if (value && limit == "stack") {
      value = std::min(*value, limits::kAmount / slots()) * slots();
    }
    if (item.name.starts_with('s')) {
      soft_limits_[limit] = value;
    } else if (value && limit == "fsize") {
      spec_->command.max_file_size = Bytes{*value};
    } else {
      set_process_limit(spec_->command, limit, value);
    }
    return {};
  }

  std::string environment_;
  ClusterFacts* cluster_;
  TaskShape* shape_;
  JobSpec* spec_;
  Warnings* warnings_;
  Bytes memory_;
  bool limits_memory_ = false;
  std::optional<Duration> soft_time_;
  std::map<std::string_view, std::optional<uint64_t>> soft_limits_;
};

/// Reads a list of ranges such as "4", "2-8", "-8" or "4,8", and returns its smallest number.
Result<uint32_t> fewest_slots(std::string_view ranges) {
  uint32_t fewest = UINT32_MAX;
  for (const std::string_view range : split(ranges, ',')) {
    const auto [least, most] = cut(range, '-');
    DROVER_TRY(const uint32_t count, parse_count(least.empty() && most ? "1" : least));
    fewest = std::min(fewest, count);
  }
  return fewest;
}

}  // namespace

void add_resource_items(const Option& option, std::vector<ResourceItem>& items) {
  const std::string list = replace_all(option.value, ",", " ");
  for (const std::string_view item : words_of(list)) {
    const auto [written, value] = cut(item, '=');
    const std::string lower = lowercase(written);
    const std::string name(look_up(kShortcuts, lower).value_or(lower));
    std::erase_if(items, [&](const ResourceItem& old) { return old.name == name; });
    items.push_back({name, std::string(value.value_or("true")), option.place});
  }
}

Result<> apply_parallel_environment(const ParsedArguments& given, ClusterFacts& cluster,
                                    TaskShape& shape) {
  const std::string text = given.value("pe").value();
  const auto [written, ranges] = cut(text, ' ');
  DROVER_TRY(shape.tasks, fewest_slots(ranges.value_or("")));
  // Each site defines its own parallel environments, so the name has to decide whether the slots
  // may be on several nodes. If it says nothing, they are on one unless no node is large enough.
  const std::string rule = given.value("par").value_or(lowercase(written));
  if (given.has("par") && starts_with_digit(rule)) {
    DROVER_TRY(shape.tasks_per_node, parse_count(rule));
    return {};
  }
  if (has_any_part(rule, "mpi mvapich fill round") || rule.starts_with("orte") ||
      rule.starts_with("dc")) {
    return {};
  }
  const bool is_local =
      *shape.tasks == 1 ||
      has_any_part(rule, "smp omp openmp shared shm thread serial local slot core");
  DROVER_TRY(const uint32_t most, is_local ? 0 : cluster.most_cores());
  shape.nodes = most > 0 && shape.tasks > most ? std::nullopt : std::optional(1U);
  return {};
}

Result<> apply_resource_items(const std::vector<ResourceItem>& items, std::string_view environment,
                              ClusterFacts& cluster, TaskShape& shape, JobSpec& spec,
                              Warnings& warnings) {
  ResourceReader reader(environment, cluster, shape, spec, warnings);
  for (const ResourceItem& item : items) {
    if (const Result<> read = reader.read(item); !read) {
      return fail_at(fmt::format("{}: {}", item.place, printable(item.name)), read.error());
    }
  }
  reader.finish();
  return {};
}

}  // namespace drover::frontend::sge
