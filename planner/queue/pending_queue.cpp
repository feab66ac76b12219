#include "planner/queue/pending_queue.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>
#include <utility>

#include "core/base/assert.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

/// One association's usage changes every other's fairshare points a little, and updating them all
/// at each change would cost too much. So all are updated after this long, or once there has been
/// one change for every kAssociationsPerChange associations.
constexpr Duration kFairshareLifetime = 1min;
constexpr size_t kAssociationsPerChange = 4;

/// A job's run time changes the guess for all of its owner's classes. To bound the cost, each end
/// updates the job's own class and this many others, in rotation.
constexpr size_t kClassesGuessedAgain = 4;

Footprint sample_of(const Footprint& job) {
  const auto one_of_each = [](NamedAmounts named) {
    for (Amount& amount : named.amounts) {
      amount.value = 1;
    }
    return named;
  };
  const Part& first = job.parts.at(0);
  return {{{.each = {.others = one_of_each(first.each.others)}, .properties = first.properties}},
          one_of_each(job.licences),
          job.is_exclusive};
}

/// A key that puts similar jobs close together, which keeps the branches' lower bounds tight. It
/// orders by nodes, then by cores, and then by time limit and memory with their bits interleaved (a
/// Z-order curve). All amounts are on a logarithmic scale.
uint64_t size_order_of(const Needs& needs) {
  constexpr unsigned kBits = 16;
  constexpr double kPerDoubling = 1000;
  const auto scaled = [](uint64_t amount) {
    return static_cast<uint64_t>(std::log2(static_cast<double>(amount) + 1) * kPerDoubling);
  };
  const Part& first = needs.footprint.parts.at(0);
  const uint64_t length = scaled(static_cast<uint64_t>(needs.time_limit.count()));
  const uint64_t memory = scaled(first.each.memory.count);
  uint64_t size_order = (scaled(first.count) << kBits) | scaled(first.each.cores);
  for (unsigned bit = kBits; bit-- > 0;) {
    size_order = (size_order << 2U) | (((length >> bit) & 1U) << 1U) | ((memory >> bit) & 1U);
  }
  return size_order;
}

}  // namespace

std::partial_ordering PendingQueue::JobClass::operator<=>(const JobClass& other) const {
  return std::tie(constraints_number, size_order, needs, penalty) <=>
         std::tie(other.constraints_number, other.size_order, other.needs, other.penalty);
}

void PendingQueue::Summary::merge(const Summary& other) {
  own_priority = std::max(own_priority, other.own_priority);
  least.merge(other.least);
  inputs.merge(other.inputs);
}

PendingQueue::PendingQueue(const Policy& policy, const ClusterResources& cluster,
                           const Associations& associations, const RunTimePredictor& predictor)
    : policy_(&policy),
      cluster_(&cluster),
      associations_(&associations),
      predictor_(&predictor),
      priorities_(policy, {}, {}) {}

double PendingQueue::points_of(const Association& association) const {
  return association.credential_points + associations_->fairshare_points(association, now_);
}

PendingQueue::Summary PendingQueue::summary_of(const Subqueue& subqueue) {
  Summary summary = subqueue.classes.root() == nullptr ? Summary{} : subqueue.classes.root()->whole;
  summary.inputs = summary.inputs.plus(subqueue.points);
  return summary;
}

void PendingQueue::set_time(Time now) {
  now_ = now;
  priorities_ = Priorities(
      *policy_, now,
      policy_->discipline == Discipline::adaptive ? predictor_->aging_time(now) : Duration(0));
  const bool is_stale = std::chrono::abs(now - fairshare_updated_at_) >= kFairshareLifetime ||
                        usage_changes_ * kAssociationsPerChange >= subqueue_count_;
  if (is_stale && policy_->has_fairshare()) {
    subqueues_.set_all([&](Subqueue& subqueue) {
      subqueue.points = points_of(*subqueue.association);
      return summary_of(subqueue);
    });
    fairshare_updated_at_ = now;
    usage_changes_ = 0;
  }
}

PendingQueue::SubqueueTree::Branch* PendingQueue::subqueue_of(
    const Association& association) const {
  return association.number < subqueue_by_association_.size()
             ? subqueue_by_association_[association.number]
             : nullptr;
}

void PendingQueue::update_fairshare(const Association& association) {
  if (!policy_->has_fairshare()) {
    return;
  }
  if (++usage_changes_ * kAssociationsPerChange >= subqueue_count_) {
    set_time(now_);
  } else if (SubqueueTree::Branch* subqueue = subqueue_of(association)) {
    subqueue->item.points = points_of(association);
    SubqueueTree::set(*subqueue, summary_of(subqueue->item));
  }
}

void PendingQueue::update_guesses(const Association& association, const Needs& needs) {
  SubqueueTree::Branch* branch =
      policy_->discipline == Discipline::adaptive ? subqueue_of(association) : nullptr;
  if (branch == nullptr) {
    return;
  }
  Subqueue& subqueue = branch->item;
  if (ClassTree::Branch* job_class =
          subqueue.classes.find(class_of(*subqueue.association, needs, 0))) {
    refresh(*job_class);
  }
  for (size_t i = 0; i < kClassesGuessedAgain; ++i) {
    ClassTree::Branch* next = subqueue.classes.first_after([&](const JobClass& job_class) {
      return std::pair(job_class.constraints_number, job_class.size_order) <= subqueue.last_guessed;
    });
    subqueue.last_guessed = {};
    if (next != nullptr) {
      subqueue.last_guessed = {next->item.constraints_number, next->item.size_order};
      refresh(*next);
    }
  }
}

PendingQueue::JobClass PendingQueue::class_of(Association& association, const Needs& needs,
                                              double penalty) {
  const auto& [constraints, number] =
      *constraint_sets_
           .try_emplace(
               {sample_of(needs.footprint), cluster_->calendar().access_of(*association.who, needs),
                cluster_->timeline_id_of(*association.who)},
               constraint_sets_.size())
           .first;
  return {number, size_order_of(needs), needs, penalty, &constraints, &association};
}

Candidate PendingQueue::candidate_of(const JobClass& job_class, const Age& age) const {
  return {age.job,
          job_class.association,
          &job_class.needs,
          job_class.constraints,
          job_class.guess,
          age.since,
          priorities_.inputs_of(job_class.needs, job_class.guess, age.since, age.order)
              .plus(-job_class.penalty)};
}

void PendingQueue::refresh(ClassTree::Branch& branch) {
  JobClass& job_class = branch.item;
  const Needs& needs = job_class.needs;
  job_class.guess = policy_->discipline == Discipline::adaptive
                        ? predictor_->guess(job_class.association->who->user, needs)
                        : needs.time_limit;
  Summary summary;
  if (!job_class.eligible.empty()) {
    const Part& first = needs.footprint.parts.at(0);
    summary = {.own_priority = needs.own_priority,
               .least = {to_coarse(first.each, needs.footprint.is_exclusive),
                         first.may_share_node ? 1 : first.count,
                         job_class.association->load_for(needs), needs.time_limit, job_class.guess,
                         job_class.constraints, false, named_amounts_of(needs.footprint)},
               .inputs = candidate_of(job_class, *job_class.eligible.begin()).inputs};
  }
  if (summary.least != job_class.by_size->own) {
    SizeIndex::set(*job_class.by_size, summary.least);
  }
  ClassTree::set(branch, summary);
  SubqueueTree::Branch& subqueue = *subqueue_of(*job_class.association);
  SubqueueTree::set(subqueue, summary_of(subqueue.item));
}

PendingQueue::ClassTree::Branch& PendingQueue::join(JobClass job_class, size_t jobs) {
  Association& association = *job_class.association;
  if (subqueue_of(association) == nullptr) {
    subqueue_by_association_.resize(
        std::max(subqueue_by_association_.size(), association.number + 1));
    subqueue_by_association_[association.number] =
        &subqueues_.insert({&association, points_of(association)});
    ++subqueue_count_;
  }
  ClassTree::Branch& branch = subqueue_of(association)->item.classes.insert(std::move(job_class));
  JobClass& joined = branch.item;
  if (joined.jobs == 0) {
    joined.by_size = &size_index_.insert(
        {joined.constraints_number, joined.size_order, ++last_serial_, &joined});
  }
  joined.jobs += jobs;
  return branch;
}

void PendingQueue::attach(Entry& entry, JobClass job_class) {
  ClassTree::Branch& branch = join(std::move(job_class), 1);
  if (branch.item.handles.empty()) {
    branch.item.handles.push_back(&branch);
  }
  entry.handle = &branch.item.handles.front();
  std::set<Age>& eligible = entry.job_class()->item.eligible;
  if (entry.starts > entry.promised_starts) {
    if (const auto age = eligible.insert(eligible.end(), entry.age); age == eligible.begin()) {
      refresh(*entry.job_class());
    }
  }
}

void PendingQueue::detach(const Entry& entry) {
  JobClass& job_class = entry.job_class()->item;
  const bool was_first = !job_class.eligible.empty() && *job_class.eligible.begin() == entry.age;
  job_class.eligible.erase(entry.age);
  if (--job_class.jobs > 0) {
    if (was_first) {
      refresh(*entry.job_class());
    }
    return;
  }
  SubqueueTree::Branch*& subqueue = subqueue_by_association_[job_class.association->number];
  size_index_.erase(*job_class.by_size);
  subqueue->item.classes.erase(*entry.job_class());
  if (subqueue->item.classes.root() == nullptr) {
    subqueues_.erase(*std::exchange(subqueue, nullptr));
    --subqueue_count_;
  } else {
    SubqueueTree::set(*subqueue, summary_of(subqueue->item));
  }
}

void PendingQueue::insert(Association& association, const Demand& demand) {
  Entry& entry = entries_[demand.job] = {.age = {demand.since, value_of(demand.job), demand.job},
                                         .starts = demand.starts};
  attach(entry, class_of(association, demand.needs, 0));
  if (demand.starts > 1) {
    arrays_.insert(demand.job);
  }
}

void PendingQueue::take_over(
    PendingQueue& old, const std::function<Association&(const Association&, size_t)>& counterpart) {
  entries_ = std::move(old.entries_);
  arrays_ = std::move(old.arrays_);
  for (SubqueueTree::Branch* subqueue : old.subqueue_by_association_) {
    if (subqueue == nullptr) {
      continue;
    }
    subqueue->item.classes.set_all([&](JobClass& was) {
      ClassTree::Branch& branch =
          join(class_of(counterpart(*was.association, was.jobs), was.needs, was.penalty), was.jobs);
      // Two classes can become one, so the smaller set of jobs is added to the larger.
      std::set<Age>& eligible = branch.item.eligible;
      if (eligible.size() < was.eligible.size()) {
        eligible.swap(was.eligible);
      }
      eligible.merge(was.eligible);
      std::ranges::fill(was.handles, &branch);
      branch.item.handles.splice(branch.item.handles.end(), was.handles);
      refresh(branch);
      return Summary{};
    });
  }
}

void PendingQueue::erase(JobNumber job) {
  detach(entries_.extract(job).mapped());
  arrays_.erase(job);
}

void PendingQueue::set_starts(JobNumber job, uint32_t starts, uint32_t promised_starts) {
  DROVER_ASSERT(promised_starts <= starts);
  Entry& entry = entries_.at(job);
  const bool was_eligible = entry.starts > entry.promised_starts;
  if (starts > std::max(entry.starts, 1U)) {
    arrays_.insert(job);
  }
  entry.starts = starts;
  entry.promised_starts = promised_starts;
  if (was_eligible != (starts > promised_starts)) {
    std::set<Age>& eligible = entry.job_class()->item.eligible;
    if (was_eligible) {
      eligible.erase(entry.age);
    } else {
      eligible.insert(entry.age);
    }
    refresh(*entry.job_class());
  }
}

uint32_t PendingQueue::starts(JobNumber job) const {
  const auto found = entries_.find(job);
  return found == entries_.end() ? 0 : found->second.starts;
}

Candidate PendingQueue::candidate(JobNumber job) const {
  const Entry& entry = entries_.at(job);
  return candidate_of(entry.job_class()->item, entry.age);
}

void PendingQueue::for_each(const std::function<void(const Candidate&, uint32_t)>& visit) const {
  for (const auto& [job, entry] : entries_) {
    if (job == job_of_entry(job)) {
      visit(candidate_of(entry.job_class()->item, entry.age), entry.starts);
    }
  }
}

bool PendingQueue::has_association(const std::function<bool(const Association&)>& test) const {
  return std::ranges::any_of(subqueue_by_association_, [&](const SubqueueTree::Branch* subqueue) {
    return subqueue != nullptr && test(*subqueue->item.association);
  });
}

Rank PendingQueue::rank(const Candidate& candidate) const {
  const SubqueueTree::Branch* subqueue = subqueue_of(*candidate.association);
  return priorities_.rank(candidate.inputs.plus(
      subqueue == nullptr ? points_of(*candidate.association) : subqueue->item.points));
}

Rank PendingQueue::rank_without_fairshare(const Candidate& candidate) const {
  return priorities_.rank(candidate.inputs.plus(candidate.association->credential_points));
}

PendingQueue::Position PendingQueue::demote(JobNumber replaced, JobNumber substitute) {
  const Entry& entry = entries_.at(replaced);
  const JobClass& job_class = entry.job_class()->item;
  const Position was{entry.age.since, entry.age.order, job_class.penalty};
  const Age age = std::max(entry.age, entries_.at(substitute).age);
  // Even at the substitute's age the job may outrank it, through points for size or length. A
  // penalty takes that lead away, so that it cannot be passed on a second time.
  const double lead = rank(candidate(substitute)).negated_points -
                      rank(candidate_of(job_class, age)).negated_points;
  move(replaced, {age.since, age.order, was.penalty + std::max(lead, 0.0)});
  return was;
}

void PendingQueue::move(JobNumber job, const Position& position) {
  Entry& entry = entries_.at(job);
  const Entry old = entry;
  if (position.since == old.age.since && position.order == old.age.order &&
      position.penalty == old.job_class()->item.penalty) {
    return;
  }
  JobClass job_class =
      class_of(*old.job_class()->item.association, old.job_class()->item.needs, position.penalty);
  detach(old);
  entry.age = {position.since, position.order, job};
  attach(entry, std::move(job_class));
}

}  // namespace drover
