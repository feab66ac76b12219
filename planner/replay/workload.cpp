#include "planner/replay/workload.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <tuple>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"

namespace drover {
namespace {

constexpr size_t kMostJobs = 20'000'000;

template <class Key>
std::vector<Key> in_order_of_value(const std::map<Key, uint32_t>& numbered) {
  std::vector<Key> keys(numbered.size());
  for (const auto& [key, number] : numbered) {
    keys[number] = key;
  }
  return keys;
}

}  // namespace

uint64_t Workload::cores() const {
  return std::accumulate(
      nodes.begin(), nodes.end(), uint64_t{0},
      [](uint64_t sum, const NodeRecord& node) { return sum + node.capacity.cores; });
}

std::vector<NodeRecord> pool_of(uint32_t cores) { return {{"machine", {cores}, NodeState::up}}; }

void under_estimate(Workload& workload, double part, uint64_t seed) {
  constexpr double kLeast = 0.5;
  constexpr double kMost = 0.95;
  std::mt19937_64 bits(seed);
  const auto draw = [&] {
    return std::generate_canonical<double, std::numeric_limits<double>::digits>(bits);
  };
  for (Workload::Job& job : workload.jobs) {
    const bool is_picked = draw() < part;
    const Duration asked =
        std::chrono::ceil<std::chrono::seconds>(job.run * std::lerp(kLeast, kMost, draw()));
    job.time_limit = is_picked && asked < job.run ? asked : job.time_limit;
  }
}

Result<> WorkloadBuilder::add(Entry entry) {
  if (jobs_.size() == kMostJobs || entry.submitted > limits::kLatestTime ||
      (entry.time_limit != kNoTimeLimit && entry.time_limit > limits::kDuration) ||
      std::min(entry.run, entry.time_limit) > limits::kDuration) {
    return fail(Fault::over_limit,
                "a log may hold {} jobs, of up to {} each and before the year 2188", kMostJobs,
                format_duration(limits::kDuration));
  }
  jobs_.push_back(
      {std::move(entry.id), entry.submitted, std::min(entry.run, entry.time_limit),
       entry.time_limit,
       footprints_.try_emplace(std::move(entry.footprint), footprints_.size()).first->second,
       associations_.try_emplace(std::move(entry.who), associations_.size()).first->second,
       entry.ended, entry.gpus, entry.has_failed});
  numbers_.push_back(entry.number);
  return {};
}

Result<Workload> WorkloadBuilder::finish(std::vector<NodeRecord> nodes, NamedAmounts licences,
                                         bool is_pool) && {
  Workload workload{std::move(nodes), std::move(licences), in_order_of_value(footprints_),
                    in_order_of_value(associations_)};
  FitChecker floor(workload.licences);
  for (const NodeRecord& node : workload.nodes) {
    floor.set(node, node.capacity);
  }
  std::vector<bool> fits;
  for (Footprint& job : workload.footprints) {
    if (is_pool) {
      job = {
          {{.each = {static_cast<uint32_t>(std::min<uint64_t>(job.cores(), limits::kCores + 1))}}}};
    }
    fits.push_back(floor.has_room_for(job));
  }
  std::vector<size_t> order(jobs_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t i) { return std::tuple(jobs_[i].submitted, numbers_[i], i); });
  for (const size_t i : order) {
    if (fits[jobs_[i].footprint]) {
      workload.jobs.push_back(std::move(jobs_[i]));
    } else {
      leave_out("do not fit the machine");
    }
  }
  std::vector<std::string> reasons;
  for (const auto& [reason, jobs] : left_out_) {
    workload.unusable += jobs;
    reasons.push_back(fmt::format("{} {}", jobs, reason));
  }
  workload.why_unusable = join(reasons, "; ");
  if (workload.jobs.empty()) {
    return fail(Fault::invalid, "{}",
                reasons.empty() ? "it holds no jobs that have ended"
                                : "no job is usable: " + workload.why_unusable);
  }
  return workload;
}

}  // namespace drover
