#include "actors/journal/quotas.hpp"

#include <algorithm>
#include <set>
#include <string>

#include "core/base/text.hpp"
#include "core/protocol/job_variants.hpp"

namespace drover {

void Quotas::count(const Credentials& who, const StateCounts& change) {
  if (const int64_t jobs = change.live() - change.on_nodes(); jobs != 0) {
    const auto entry = waiting_.try_emplace(who).first;
    entry->second += jobs;
    if (entry->second == 0) {
      waiting_.erase(entry);
    }
  }
}

void Quotas::count(const Commit& commit) {
  if (commit.redefined) {
    count(commit.redefined->was, StateCounts{} -= commit.counts_before());
    count(commit.who, commit.counts_before());
  }
  count(commit.who, commit.count_change);
}

Result<> Quotas::check(const Submission& submission, const Policy& policy) const {
  Counts coming;
  const std::vector<int64_t> sizes = sizes_of(submission.submit);
  for (size_t i = 0; i < sizes.size(); ++i) {
    coming[submission.submit.jobs[i].credentials(submission.caller.user)] += sizes[i];
  }
  return check(coming, policy);
}

Result<> Quotas::check(const Counts& coming, const Policy& policy) const {
  const auto covered = [&](const LimitRule& rule, const Counts& counts) {
    uint64_t sum = 0;
    for (const auto& [who, jobs] : counts) {
      sum += std::ranges::count(policy.rules_for(who), rule) > 0 ? static_cast<uint64_t>(jobs) : 0;
    }
    return sum;
  };
  std::set<std::string> checked;
  for (const auto& [who, jobs] : coming) {
    for (const LimitRule& rule : policy.rules_for(who)) {
      const uint64_t most = rule.limits->queued.hard;
      if (most == Limit::kNone || !checked.insert(rule.subject()).second) {
        continue;
      }
      const uint64_t there = covered(rule, waiting_);
      if (const uint64_t more = covered(rule, coming); there + more > most) {
        return fail(Fault::user_queue_full, "{} has {} of at most {} queued and cannot add {}; {}",
                    rule.subject(), there, counted(most, "job"), more,
                    more > most ? "submit fewer" : "wait for some to start");
      }
    }
  }
  return {};
}

}  // namespace drover
