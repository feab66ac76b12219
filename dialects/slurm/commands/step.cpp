#include "dialects/slurm/commands/step.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <thread>

#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::frontend::slurm {
namespace {

/// A step has to poll, since a process cannot wait for several file locks at once.
constexpr Duration kPollInterval{100};

/// Locks or unlocks one byte of the file. Byte 0 lets only one step at a time choose its resources.
/// Each of the job's cores and GPUs has a byte after that.
bool lock(const os::Fd& file, int command, short type, off_t byte) {
  flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return ::fcntl(file.get(), command, &range) == 0;
}

/// The cores, or the GPUs, of one node whose bytes this process has locked.
struct Locked {
  off_t first = 0;
  std::vector<uint32_t> places;

  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(places.size()); }

  void keep(const os::Fd& file, size_t count) {
    for (; places.size() > count; places.pop_back()) {
      lock(file, F_OFD_SETLK, F_UNLCK, first + places.back());
    }
  }
};

/// Locks every free core or GPU on each node. Their bytes start at `byte`, which is moved past
/// them.
std::vector<Locked> take_free(const os::Fd& file, const std::vector<JobNode>& nodes,
                              uint32_t JobNode::* kind, off_t& byte) {
  std::vector<Locked> taken;
  for (const JobNode& node : nodes) {
    taken.push_back({byte});
    for (uint32_t place = 0; place < node.*kind; ++place) {
      if (lock(file, F_OFD_SETLK, F_WRLCK, byte++)) {
        taken.back().places.push_back(place);
      }
    }
  }
  return taken;
}

uint64_t gpus_in(const std::vector<Amount>& amounts) {
  uint64_t gpus = 0;
  for (const auto& [resource, value] : amounts) {
    gpus += resource.starts_with(kGpus) ? value : 0;
  }
  return gpus;
}

}  // namespace

std::optional<uint32_t> number_in(const char* variable) {
  return parse_integer<uint32_t>(os::variable(variable).value_or(""));
}

uint64_t gpus_needed(const TaskShape& step, uint32_t tasks) {
  return tasks == 0 ? 0 : std::max(gpus_in(step.per_node), gpus_in(step.per_task) * tasks);
}

uint32_t usable_cores(const TaskShape& step, uint32_t cores, uint32_t gpus) {
  if (gpus_in(step.per_node) > gpus) {
    return 0;
  }
  const uint64_t each = gpus_in(step.per_task);
  return each == 0 ? cores
                   : static_cast<uint32_t>(
                         std::min<uint64_t>(cores, gpus / each * step.cores_per_task.value_or(1)));
}

std::optional<std::vector<uint32_t>> lay_out(const TaskShape& step,
                                             const std::vector<JobNode>& nodes,
                                             const std::vector<uint32_t>& free) {
  std::vector<uint32_t> room(nodes.size());
  uint32_t used_nodes = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const bool is_wanted =
        (step.hosts.empty() || std::ranges::count(step.hosts, nodes[i].name) > 0) &&
        std::ranges::count(step.properties, "!" + nodes[i].name) == 0 &&
        used_nodes < step.nodes.value_or(UINT32_MAX);
    room[i] = is_wanted ? std::min(free[i] / step.cores_per_task.value_or(1),
                                   step.tasks_per_node.value_or(UINT32_MAX))
                        : 0;
    used_nodes += room[i] > 0 ? 1 : 0;
  }
  uint32_t left = step.tasks.value();
  if (used_nodes < std::min(step.nodes.value_or(0), left) ||
      std::reduce(room.begin(), room.end(), uint64_t{0}) < left) {
    return std::nullopt;
  }
  // Tasks are placed in three rounds: one on each node, then up to the job's slots on each node,
  // and then wherever there is room.
  std::vector<uint32_t> tasks(nodes.size());
  for (const int round : {0, 1, 2}) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      const std::array most = {1U, nodes[i].slots, UINT32_MAX};
      const uint32_t more =
          std::min(left, std::max(std::min(room[i], most.at(round)), tasks[i]) - tasks[i]);
      tasks[i] += more;
      left -= more;
    }
  }
  return tasks;
}

Result<StepAllocation> StepAllocation::await(const os::Path& file, const TaskShape& step,
                                             const std::vector<JobNode>& nodes) {
  while (true) {
    StepAllocation allocation;
    DROVER_TRY(allocation.file_, os::open(file, O_RDWR | O_CREAT));
    DROVER_CHECK(lock(allocation.file_, F_OFD_SETLKW, F_WRLCK, 0)
                     ? Result<>{}
                     : os::failure("lock", file.native()));
    off_t byte = 1;
    std::vector<Locked> cores = take_free(allocation.file_, nodes, &JobNode::cores, byte);
    std::vector<Locked> gpus = take_free(allocation.file_, nodes, &JobNode::gpus, byte);
    std::vector<uint32_t> free(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      free[i] = usable_cores(step, cores[i].size(), gpus[i].size());
    }
    const auto tasks = lay_out(step, nodes, free);
    allocation.tasks = tasks.value_or(std::vector<uint32_t>(nodes.size()));
    for (size_t i = 0; i < nodes.size(); ++i) {
      cores[i].keep(allocation.file_,
                    size_t{allocation.tasks[i]} * step.cores_per_task.value_or(1));
      gpus[i].keep(allocation.file_, gpus_needed(step, allocation.tasks[i]));
      allocation.gpus.push_back(gpus[i].places);
    }
    if (tasks) {
      lock(allocation.file_, F_OFD_SETLK, F_UNLCK, 0);
      return allocation;
    }
    // Byte 0 stays locked during the sleep. Other steps wait for it, so only one step polls.
    std::this_thread::sleep_for(kPollInterval);
  }
}

}  // namespace drover::frontend::slurm
