// The part of PendingQueue that picks the jobs for a forecast or a report.

#include <algorithm>
#include <iterator>
#include <queue>
#include <random>

#include "planner/queue/pending_queue.hpp"

namespace drover {

namespace {

/// A sample has up to this many of each kind of job: the best of their associations, the oldest of
/// their classes, arrays, and those that stand for the rest.
constexpr size_t kOfEachKind = limits::kJobsReadInFull / 5;

}  // namespace

void PendingQueue::add_best(const Subqueue& subqueue, size_t count,
                            std::vector<JobNumber>& jobs) const {
  // The heap holds jobs, and branches with the best rank that any job under them can have.
  struct Next {
    Rank rank;
    const ClassTree::Branch* branch = nullptr;
    std::optional<std::set<Age>::const_iterator> job;
    bool operator<(const Next& other) const { return other.rank < rank; }
  };
  std::priority_queue<Next> heap;
  const auto push_branch = [&](const ClassTree::Branch* branch) {
    if (branch != nullptr && !branch->whole.least.is_empty) {
      heap.push({priorities_.rank(branch->whole.inputs), branch});
    }
  };
  const auto push_job = [&](const ClassTree::Branch& branch, std::set<Age>::const_iterator job) {
    if (job != branch.item.eligible.end()) {
      heap.push({priorities_.rank(candidate_of(branch.item, *job).inputs), &branch, job});
    }
  };
  for (push_branch(subqueue.classes.root()); count > 0 && !heap.empty();) {
    const auto [rank, branch, job] = heap.top();
    heap.pop();
    if (job) {
      jobs.push_back((*job)->job);
      --count;
      push_job(*branch, std::next(*job));
    } else {
      push_job(*branch, branch->item.eligible.begin());
      push_branch(branch->children[0].get());
      push_branch(branch->children[1].get());
    }
  }
}

std::vector<JobNumber> PendingQueue::jobs_at_hard_limit() const {
  std::vector<JobNumber> jobs;
  size_index_.scan([](const MinimumNeeds& least) { return !least.is_empty; },
                   [&](const SizeKey& key) {
                     const JobClass& job_class = *key.job_class;
                     const Association& association = *job_class.association;
                     if (!association.load_for(job_class.needs)
                              .is_within(association.headroom(LimitTier::hard))) {
                       std::ranges::transform(job_class.eligible, std::back_inserter(jobs),
                                              &Age::job);
                     }
                     return true;
                   });
  std::erase_if(jobs, [](JobNumber entry) { return entry != job_of_entry(entry); });
  return jobs;
}

QueueSample PendingQueue::sample(std::vector<JobNumber> wanted) const {
  std::vector<JobNumber> front = std::move(wanted);
  const bool is_whole_queue = entries_.size() <= limits::kJobsReadInFull;
  if (!is_whole_queue) {
    const auto has_jobs = [](const Summary& summary) { return !summary.least.is_empty; };
    subqueues_.scan(has_jobs, [&](const Subqueue& subqueue) {
      add_best(subqueue, std::max<size_t>(kOfEachKind / subqueue_count_, 1), front);
      return true;
    });
    // Any class may be the one that backfills next.
    size_t classes = 0;
    size_index_.scan([](const MinimumNeeds& least) { return !least.is_empty; },
                     [&](const SizeKey& key) {
                       front.push_back(key.job_class->eligible.begin()->job);
                       return ++classes < kOfEachKind;
                     });
    std::copy_n(arrays_.begin(), std::min(arrays_.size(), kOfEachKind), std::back_inserter(front));
  }
  std::ranges::transform(front, front.begin(), job_of_entry);
  std::ranges::sort(front);
  front.erase(std::ranges::unique(front).begin(), front.end());

  QueueSample sample{.is_whole_queue = is_whole_queue};
  for (const JobNumber job : front) {
    sample.jobs.push_back({job});
  }
  // One of the hash table's buckets is drawn from each run of `stride`, so each job has the same
  // chance. A fixed stride could keep in step with a pattern in the jobs.
  const auto stride = static_cast<uint32_t>(is_whole_queue ? 1 : entries_.size() / kOfEachKind);
  std::minstd_rand random(stride);
  for (size_t run = 0; run < entries_.bucket_count(); run += stride) {
    const size_t bucket = run + (random() % stride);
    if (bucket >= entries_.bucket_count()) {
      break;
    }
    for (auto entry = entries_.begin(bucket); entry != entries_.end(bucket); ++entry) {
      if (const JobNumber job = entry->first;
          job == job_of_entry(job) && !std::ranges::binary_search(front, job)) {
        sample.jobs.push_back({job, stride});
      }
    }
  }
  std::ranges::sort(sample.jobs, {}, &SampledJob::job);
  return sample;
}

}  // namespace drover
