#include "agent/slot/disk_space.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "core/base/text.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kUsualFloor = mebibytes(256);
constexpr uint64_t kFloorsPerSmallDisk = 20;
constexpr uint64_t kUsualBoundsPerDisk = 4;
/// Some file systems refuse writes while they still show a little free space.
constexpr Bytes kNearlyFull = mebibytes(1);
constexpr Duration kCheckInterval = std::chrono::seconds(1);

/// Returns nothing for a file system that does not report its size.
std::optional<fs::space_info> space_of(const os::Path& folder) {
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  return error || space.capacity == 0 ? std::nullopt : std::optional(space);
}

}  // namespace

Result<> check_free_space(const os::Path& folder, const JobRules& rules) {
  const auto space = space_of(folder);
  if (!space) {
    return {};
  }
  const Bytes least = rules.node.min_free_space.value_or(
      std::min(kUsualFloor, Bytes{space->capacity / kFloorsPerSmallDisk}));
  if (space->available < least.count) {
    return fail(Fault::disk_full,
                "the disk of {} has less than {} of free space; make room there, or lower "
                "min_free_space in host.toml",
                printable(folder.native()), format_size(least));
  }
  return {};
}

bool is_full(Bytes free, Bytes capacity) {
  return free.count < std::min(kNearlyFull.count, capacity.count / 100);
}

bool is_disk_full(const os::Path& folder) {
  const auto space = space_of(folder);
  return space && is_full({space->available}, {space->capacity});
}

Bytes size_of_tree(const os::Path& folder) {
  Bytes size;
  std::vector<os::Path> unread = {folder};
  while (!unread.empty()) {
    const os::Path path = std::move(unread.back());
    unread.pop_back();
    const os::FileFacts facts = os::facts_of(path, false).value_or(os::FileFacts{});
    if (facts.kind != os::FileFacts::Kind::folder) {
      size.count += facts.size;
      continue;
    }
    // Errors are ignored, because folders come and go as other jobs deliver their output.
    std::error_code error;
    for (fs::directory_iterator entry(path, error); entry != fs::directory_iterator();
         entry.increment(error)) {
      unread.emplace_back(entry->path());
    }
  }
  return size;
}

Result<> check_kept_bound(const NodeContext& context, const std::string& user) {
  const auto space = space_of(context.kept);
  if (!space) {
    return {};
  }
  const Bytes bound =
      context.rules.node.kept_per_user.value_or(Bytes{space->capacity / kUsualBoundsPerDisk});
  if (space->capacity - space->free > bound.count &&
      size_of_tree(os::Path(context.kept) / user) > bound) {
    return fail(Fault::over_limit,
                "node {} holds more than {} of {}'s output, which is its limit (kept_per_user); "
                "collect what it keeps with 'drover fetch', or write to a shared file system",
                context.node, format_size(bound), printable(user));
  }
  return {};
}

NodeDiskMonitor::NodeDiskMonitor(const NodeContext& context)
    : rules_(&context.rules), folders_{os::Path(context.rules.scratch)} {
  if (!context.server_address.empty()) {
    // `kept/` matters only in a shared cluster, since a personal one's jobs mostly write their
    // files directly.
    folders_.emplace_back(context.kept);
  }
  advance();
}

os::SteadyTime NodeDiskMonitor::advance() {
  const os::SteadyTime now = os::steady_now();
  if (now < due_) {
    return due_;
  }
  due_ = now + kCheckInterval;
  health_problem_.reset();
  for (const os::Path& folder : folders_) {
    if (const Result<> room = check_free_space(folder, *rules_); !room) {
      health_problem_ = room.error().message;
    }
  }
  return health_problem_ ? due_ : os::SteadyTime::max();
}

}  // namespace drover
