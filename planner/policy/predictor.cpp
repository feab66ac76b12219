#include "planner/policy/predictor.hpp"

#include <algorithm>
#include <cmath>

namespace drover {
namespace {

using namespace std::chrono_literals;

/// The weight of the latest run in the moving average of the logarithms of run times.
constexpr double kNewWeight = 0.36;
/// The weight in a guess of the user's jobs with the same cores and time limit. All of the user's
/// jobs make up the rest.
constexpr double kAlikeWeight = 0.7;
/// Each size and time limit is hashed to one of this many records for its user, which bounds what
/// is stored. A collision replaces the older record.
constexpr uint64_t kSlots = 251;

// The aging time is this minimum, plus kAgingRatio times the longest recent wait.
constexpr Duration kLeastAgingTime = 93min;
constexpr double kAgingRatio = 0.6;
/// The longest wait is kept for each period, and the last kPeriods periods count.
constexpr Duration kPeriod = std::chrono::days(30);
constexpr int64_t kPeriods = 12;

RunRecord alike(const std::string& user, const Needs& needs) {
  constexpr uint64_t kHashMultiplier = 1'000'003;
  const uint64_t cores = needs.footprint.cores();
  const uint64_t mixed =
      (cores * kHashMultiplier) + static_cast<uint64_t>(whole_seconds(needs.time_limit));
  return {user, static_cast<uint32_t>(1 + (mixed % kSlots)), cores, needs.time_limit};
}

}  // namespace

void RunTimePredictor::load_history(RunRecord record) {
  Key key(record.user, record.slot);
  records_[std::move(key)] = std::move(record);
}

const RunRecord* RunTimePredictor::find(const RunRecord& like) const {
  const auto found = records_.find({like.user, like.slot});
  return found != records_.end() && found->second.cores == like.cores &&
                 found->second.time_limit == like.time_limit
             ? &found->second
             : nullptr;
}

void RunTimePredictor::learn_run(const std::string& user, const Needs& needs, Duration ran) {
  const double log_seconds = std::log(std::max(Seconds(ran).count(), 1.0));
  for (RunRecord record : {RunRecord{user}, alike(user, needs)}) {
    const RunRecord* past = find(record);
    record.mean_log_seconds =
        past == nullptr ? log_seconds : std::lerp(past->mean_log_seconds, log_seconds, kNewWeight);
    unsaved_.emplace(user, record.slot);
    load_history(std::move(record));
  }
}

Duration RunTimePredictor::guess(const std::string& user, const Needs& needs) const {
  const RunRecord* any = find({user});
  if (any == nullptr) {
    return needs.time_limit;
  }
  const RunRecord* same = find(alike(user, needs));
  const double log_seconds = std::lerp(
      any->mean_log_seconds, (same == nullptr ? any : same)->mean_log_seconds, kAlikeWeight);
  return std::min(std::chrono::round<Duration>(Seconds(std::exp(log_seconds))), needs.time_limit);
}

void RunTimePredictor::learn_wait(Duration wait, Time now) {
  const int64_t period = now.time_since_epoch() / kPeriod;
  Duration& longest = longest_wait_by_period_[period];
  longest = std::max(longest, wait);
  longest_wait_by_period_.erase(longest_wait_by_period_.begin(),
                                longest_wait_by_period_.upper_bound(period - kPeriods));
}

Duration RunTimePredictor::aging_time(Time now) const {
  Duration longest{};
  for (const auto& [period, wait] : longest_wait_by_period_) {
    longest =
        period + kPeriods > now.time_since_epoch() / kPeriod ? std::max(longest, wait) : longest;
  }
  return kLeastAgingTime + std::chrono::round<Duration>(longest * kAgingRatio);
}

std::vector<RunRecord> RunTimePredictor::take_unsaved() {
  std::vector<RunRecord> records;
  for (const Key& key : std::exchange(unsaved_, {})) {
    records.push_back(records_.at(key));
  }
  return records;
}

}  // namespace drover
