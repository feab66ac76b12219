#include <algorithm>
#include <array>
#include <queue>
#include <utility>

#include "planner/queue/pending_queue.hpp"

namespace drover {

namespace {

// first() tries this many subqueues, and then this many classes in the size index. Only if neither
// search was complete does it search all subqueues.
constexpr size_t kFewSubqueues = 6;
constexpr size_t kFewClasses = 64;

/// A branch-and-bound search. It visits the items whose keys are below `best`, until `visit`
/// returns false. At each branch it tries the branch's own item and its two children in order of
/// their best possible key. `visit` may lower `best`, which prunes the rest.
template <class Branch, class Key, class KeyOf, class MayPass, class Visit>
bool descend(const Branch& branch, const Key& best, const KeyOf& key_of, const MayPass& may_pass,
             const Visit& visit) {
  const auto summary_of = [&](const Branch* option) {
    return option == &branch ? &option->own : &option->whole;
  };
  std::array<std::pair<Key, const Branch*>, 3> options;
  auto end = options.begin();
  for (const Branch* option :
       std::array<const Branch*, 3>{&branch, branch.children[0].get(), branch.children[1].get()}) {
    if (option != nullptr && !summary_of(option)->least.is_empty) {
      *end = {key_of(*summary_of(option)), option};
      for (auto at = end++; at != options.begin() && at->first < (at - 1)->first; --at) {
        std::iter_swap(at, at - 1);
      }
    }
  }
  for (auto next = options.begin(); next != end && next->first < best; ++next) {
    const Branch& option = *next->second;
    if (const MinimumNeeds& least = summary_of(&option)->least;
        least == branch.whole.least || may_pass(least)) {
      if (!(&option == &branch ? visit(option.item)
                               : descend(option, best, key_of, may_pass, visit))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

template <class Key, class KeyOf>
void PendingQueue::search(const Subqueue& subqueue, const Filter& filter, const KeyOf& key_of,
                          Key& best, std::optional<Candidate>& found) const {
  const Load headroom = subqueue.association->headroom(filter.tier);
  if (!subqueue.classes.root()->whole.least.load.is_within(headroom)) {
    return;
  }
  descend(
      *subqueue.classes.root(), best, key_of,
      [&](const MinimumNeeds& least) {
        return least.load.is_within(headroom) && filter.may_pass(least);
      },
      [&](const JobClass& job_class) {
        if (const Candidate candidate = candidate_of(job_class, *job_class.eligible.begin());
            filter.passes(candidate)) {
          best = key_of(
              Summary{.own_priority = job_class.needs.own_priority, .inputs = candidate.inputs});
          found = candidate;
        }
        return true;
      });
}

void PendingQueue::search_subqueue(const Subqueue& subqueue, const Filter& filter, Rank& best,
                                   std::optional<Candidate>& found) const {
  search(
      subqueue, filter,
      [&](const Summary& summary) {
        return priorities_.rank(summary.inputs.plus(subqueue.points));
      },
      best, found);
}

bool PendingQueue::search_subqueues(const Filter& filter, size_t most_subqueues, Rank& best,
                                    std::optional<Candidate>& found) const {
  return descend(
      *subqueues_.root(), best,
      [&](const Summary& summary) { return priorities_.rank(summary.inputs); }, filter.may_pass,
      [&](const Subqueue& subqueue) {
        search_subqueue(subqueue, filter, best, found);
        return --most_subqueues > 0;
      });
}

bool PendingQueue::search_size_index(const Filter& filter, Rank& best,
                                     std::optional<Candidate>& found) const {
  size_t seen = 0;
  // A branch often has the same bound as its parent, and then needs no second test.
  const MinimumNeeds* passed = nullptr;
  const auto may_pass = [&](const MinimumNeeds& least) {
    const bool may =
        !least.is_empty && ((passed != nullptr && least == *passed) || filter.may_pass(least));
    passed = may ? &least : passed;
    return may;
  };
  size_index_.scan(may_pass, [&](const SizeKey& key) {
    const JobClass& job_class = *key.job_class;
    const Candidate candidate = candidate_of(job_class, *job_class.eligible.begin());
    if (const Rank own = rank(candidate);
        own < best &&
        job_class.by_size->own.load.is_within(job_class.association->headroom(filter.tier)) &&
        filter.passes(candidate)) {
      best = own;
      found = candidate;
    }
    return ++seen < kFewClasses;
  });
  return seen < kFewClasses;
}

std::optional<Candidate> PendingQueue::first(const Filter& filter) const {
  const SubqueueTree::Branch* root = subqueues_.root();
  std::optional<Candidate> found;
  Rank best;
  if (root != nullptr && !root->whole.least.is_empty && filter.may_pass(root->whole.least) &&
      !search_subqueues(filter, kFewSubqueues, best, found) &&
      !search_size_index(filter, best, found)) {
    search_subqueues(filter, SIZE_MAX, best, found);
  }
  return found;
}

void PendingQueue::for_each_in_rank_order(
    const Filter& filter, const std::function<void(const Candidate&)>& on_job) const {
  // A heap holds the best rank that each association could still have. The top one is searched, and
  // its job is taken only if no other association could do better.
  using BestPossible = std::pair<Rank, size_t>;
  std::priority_queue<BestPossible, std::vector<BestPossible>, std::greater<>> best_possible;
  subqueues_.scan([&](const Summary& summary) { return !summary.least.is_empty; },
                  [&](const Subqueue& subqueue) {
                    best_possible.emplace(priorities_.rank(summary_of(subqueue).inputs),
                                          subqueue.association->number);
                    return true;
                  });
  while (!best_possible.empty()) {
    const size_t association = best_possible.top().second;
    best_possible.pop();
    Rank best;
    std::optional<Candidate> found;
    if (const SubqueueTree::Branch* subqueue = subqueue_by_association_[association];
        subqueue != nullptr && !subqueue->own.least.is_empty &&
        filter.may_pass(subqueue->own.least)) {
      search_subqueue(subqueue->item, filter, best, found);
    }
    if (found && (best_possible.empty() || best <= best_possible.top().first)) {
      on_job(*found);
    }
    if (found) {
      best_possible.emplace(best, association);
    }
  }
}

bool PendingQueue::passes(JobNumber job, const Filter& filter) const {
  const auto found = entries_.find(job);
  if (found == entries_.end() || found->second.starts == found->second.promised_starts) {
    return false;
  }
  const JobClass& job_class = found->second.job_class()->item;
  return job_class.association->load_for(job_class.needs)
             .is_within(job_class.association->headroom(filter.tier)) &&
         filter.passes(candidate(job));
}

Candidate PendingQueue::substitute_for(const Candidate& ranked, const Filter& filter) const {
  const Subqueue& subqueue = subqueue_of(*ranked.association)->item;
  std::optional<Candidate> found;
  // An operator's boost, up or down, is for that one job. Its owner cannot pass it to another.
  if (subqueue.classes.root()->whole.own_priority > ranked.needs->own_priority &&
      ranked.needs->boost <= 0) {
    const Filter may_substitute{filter.tier, filter.may_pass, [&](const Candidate& job) {
                                  return job.needs->boost >= ranked.needs->boost &&
                                         filter.passes(job);
                                }};
    std::pair best(-ranked.needs->own_priority - 1, Rank{});
    search(
        subqueue, may_substitute,
        [&](const Summary& summary) {
          return std::pair(-summary.own_priority, priorities_.rank(summary.inputs));
        },
        best, found);
  }
  return found.value_or(ranked);
}

}  // namespace drover
