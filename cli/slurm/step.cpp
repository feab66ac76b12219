#include "cli/slurm/step.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <thread>

namespace drover::cli::slurm {
namespace {

/// Locks cannot be awaited several at a time.
constexpr Duration kBetweenLooks{100};

/// Byte 0 lets one step choose at a time. Each core has one after it.
bool lock(const os::Fd& file, int command, short type, off_t byte) {
  flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return ::fcntl(file.get(), command, &range) == 0;
}

/// Locks every core that is free, and lists them for each node.
std::vector<std::vector<off_t>> take_free_cores(const os::Fd& file,
                                                const std::vector<JobNode>& nodes) {
  std::vector<std::vector<off_t>> taken;
  off_t byte = 1;
  for (const JobNode& node : nodes) {
    taken.emplace_back();
    for (const off_t end = byte + node.cores; byte < end; ++byte) {
      if (lock(file, F_OFD_SETLK, F_WRLCK, byte)) {
        taken.back().push_back(byte);
      }
    }
  }
  return taken;
}

}  // namespace

std::optional<std::vector<uint32_t>> lay_out(const Shape& step, const std::vector<JobNode>& nodes,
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
  // One for each node, then as many as the job has there, and then wherever there is room.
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

Result<Claim> Claim::await(const os::Path& file, const Shape& step,
                           const std::vector<JobNode>& nodes) {
  while (true) {
    Claim claim;
    DROVER_TRY(claim.file_, os::open(file, O_RDWR | O_CREAT));
    DROVER_CHECK(lock(claim.file_, F_OFD_SETLKW, F_WRLCK, 0) ? Result<>{}
                                                             : os::failure("lock", file.native()));
    const std::vector<std::vector<off_t>> taken = take_free_cores(claim.file_, nodes);
    std::vector<uint32_t> free;
    std::ranges::transform(taken, std::back_inserter(free),
                           [](const auto& cores) { return static_cast<uint32_t>(cores.size()); });
    if (auto tasks = lay_out(step, nodes, free)) {
      claim.tasks = std::move(*tasks);
      for (size_t i = 0; i < nodes.size(); ++i) {
        const size_t kept = size_t{claim.tasks[i]} * step.cores_per_task.value_or(1);
        std::ranges::for_each(std::span(taken[i]).subspan(kept),
                              [&](off_t byte) { lock(claim.file_, F_OFD_SETLK, F_UNLCK, byte); });
      }
      lock(claim.file_, F_OFD_SETLK, F_UNLCK, 0);
      return claim;
    }
    // The next step to choose waits for this one, so only one of them keeps looking.
    for (const std::vector<off_t>& cores : taken) {
      std::ranges::for_each(cores,
                            [&](off_t byte) { lock(claim.file_, F_OFD_SETLK, F_UNLCK, byte); });
    }
    std::this_thread::sleep_for(kBetweenLooks);
  }
}

}  // namespace drover::cli::slurm
