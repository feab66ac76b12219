#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "planner/policy/associations.hpp"
#include "planner/policy/predictor.hpp"
#include "planner/policy/priority.hpp"
#include "planner/queue/candidate.hpp"
#include "planner/timeline/cluster_resources.hpp"
#include "planner/timeline/summary_tree.hpp"

namespace drover {

/// The jobs that are eligible to start. It finds the best job that passes a filter, such as "fits
/// now", without visiting every job.
///
/// An association's jobs with equal needs form a class. They differ only in age, so only the oldest
/// of a class can be next. Each association has a subqueue, which is a tree of its classes with
/// those of similar size and length side by side. The subqueues are in a tree too.
///
/// Every branch of those trees knows the least that any job under it asks for, and the best
/// priority that any can have. So a search skips branches that cannot fit or cannot win. The trees
/// are not ordered by priority, so neither time passing nor a change in fairshare reorders them.
///
/// That search is quick when many jobs fit, but would visit every association when few do. So all
/// classes are also in one index by size and length alone, where those few are found quickly.
class PendingQueue {
 public:
  struct Filter {
    /// A job passes only if it is within this tier of its limits.
    LimitTier tier = LimitTier::soft;
    /// A quick test of a whole branch. It may return false only if no job in the branch passes.
    std::function<bool(const MinimumNeeds&)> may_pass;
    std::function<bool(const Candidate&)> passes;
  };
  /// What decides a job's place among its association's jobs. demote() changes it.
  struct Position {
    Time since;
    uint64_t order = 0;
    double penalty = 0;
  };

  /// All the arguments must outlive the queue.
  PendingQueue(const Policy& policy, const ClusterResources& cluster,
               const Associations& associations, const RunTimePredictor& predictor);

  /// Sets the time for which priorities are computed. Fairshare points that are stale are updated.
  void set_time(Time now);
  /// Call this when the association's usage has changed.
  void update_fairshare(const Association& association);
  /// Call this when a job with these needs has ended, and the predictor has learnt its run time.
  void update_guesses(const Association& association, const Needs& needs);

  void insert(Association& association, const Demand& demand);
  void erase(JobNumber job);
  /// Moves all of another queue's jobs into this empty one, a class at a time. `counterpart` gives
  /// the association here for one there, and is told how many jobs are about to join it.
  void take_over(PendingQueue& old,
                 const std::function<Association&(const Association&, size_t jobs)>& counterpart);
  /// Sets how many starts a job wants, and how many of those have a promise. Searches find the job
  /// only while it has a start with no promise.
  void set_starts(JobNumber job, uint32_t starts, uint32_t promised_starts);
  [[nodiscard]] bool is_empty() const { return entries_.empty(); }
  [[nodiscard]] uint32_t starts(JobNumber job) const;
  [[nodiscard]] uint32_t promised_starts(JobNumber job) const {
    return entries_.at(job).promised_starts;
  }
  [[nodiscard]] Candidate candidate(JobNumber job) const;
  /// Visits each job once, in its present queue.
  void for_each(const std::function<void(const Candidate&, uint32_t starts)>& visit) const;
  /// Whether any association that has jobs here passes the test.
  [[nodiscard]] bool has_association(const std::function<bool(const Association&)>& test) const;
  /// Picks the jobs for a forecast, in a time that does not grow with the queue. The jobs in
  /// `wanted` are among them.
  [[nodiscard]] QueueSample sample(std::vector<JobNumber> wanted) const;
  /// The jobs with no promise whose start would take their association past a hard limit.
  [[nodiscard]] std::vector<JobNumber> jobs_at_hard_limit() const;

  /// The job with the highest priority that passes the filter.
  [[nodiscard]] std::optional<Candidate> first(const Filter& filter) const;
  /// Has the effect of calling first() until no job passes, but searches a subqueue only when its
  /// best job may be next. The filter may only get stricter meanwhile. `on_job` must take the job
  /// out of the queue, or make it fail the filter.
  void for_each_in_rank_order(const Filter& filter,
                              const std::function<void(const Candidate&)>& on_job) const;
  [[nodiscard]] bool passes(JobNumber job, const Filter& filter) const;
  /// Users order their own jobs with --priority, which must not move anybody else's. So when
  /// priority picks `ranked`, another job of the same association may take its place: the one with
  /// the highest --priority that passes the filter. Returns that substitute, or else `ranked`.
  [[nodiscard]] Candidate substitute_for(const Candidate& ranked, const Filter& filter) const;
  /// Moves a replaced job back to its substitute's position, so that one good position cannot start
  /// many jobs. Returns the position that it had.
  Position demote(JobNumber replaced, JobNumber substitute);
  void move(JobNumber job, const Position& position);

  [[nodiscard]] Rank rank(const Candidate& candidate) const;
  [[nodiscard]] Rank rank_without_fairshare(const Candidate& candidate) const;
  [[nodiscard]] const Priorities& priorities() const { return priorities_; }

 private:
  struct Age {
    Time since;
    uint64_t order = 0;
    JobNumber job{};
    auto operator<=>(const Age&) const = default;
  };
  struct JobClass;
  struct SizeKey {
    uint32_t constraints_number = 0;
    uint64_t size_order = 0;
    uint64_t serial = 0;
    const JobClass* job_class = nullptr;
    auto operator<=>(const SizeKey&) const = default;
  };
  using SizeIndex = SummaryTree<SizeKey, MinimumNeeds>;
  /// The best priority and the least needs of the jobs under a branch.
  struct Summary {
    int32_t own_priority = limits::kLowestPriority;
    MinimumNeeds least;
    PriorityInputs inputs;

    bool operator==(const Summary&) const = default;
    void merge(const Summary& other);
  };
  using ClassTree = SummaryTree<JobClass, Summary>;
  struct JobClass {
    uint32_t constraints_number = 0;
    uint64_t size_order = 0;  ///< Classes that are close in this order are alike.
    Needs needs;
    /// Points that demote() has taken off these jobs.
    double penalty = 0;
    // Only the members above identify a class.
    const ConstraintSet* constraints = nullptr;
    Association* association = nullptr;
    Duration guess{};
    /// The jobs that have a start with no promise, oldest first.
    std::set<Age> eligible;
    size_t jobs = 0;
    SizeIndex::Branch* by_size = nullptr;
    /// Entries reach their class through one of these, so take_over() need not visit the entries.
    /// There are several once classes have become one.
    std::list<ClassTree::Branch*> handles;

    std::partial_ordering operator<=>(const JobClass& other) const;
  };
  struct Subqueue {
    Association* association = nullptr;
    /// The association's points for credentials and fairshare, which all its jobs share.
    double points = 0;
    ClassTree classes;
    /// The `constraints_number` and `size_order` at which update_guesses() last stopped.
    std::pair<uint32_t, uint64_t> last_guessed;

    std::strong_ordering operator<=>(const Subqueue& other) const {
      return association->number <=> other.association->number;
    }
  };
  using SubqueueTree = SummaryTree<Subqueue, Summary>;
  struct Entry {
    ClassTree::Branch* const* handle = nullptr;
    Age age;
    uint32_t starts = 0;
    uint32_t promised_starts = 0;

    [[nodiscard]] ClassTree::Branch* job_class() const { return *handle; }
  };

  JobClass class_of(Association& association, const Needs& needs, double penalty);
  [[nodiscard]] SubqueueTree::Branch* subqueue_of(const Association& association) const;
  /// Finds or adds the class, and counts that many more jobs in it.
  ClassTree::Branch& join(JobClass job_class, size_t jobs);
  void attach(Entry& entry, JobClass job_class);
  void detach(const Entry& entry);
  /// Computes a class's summary again, and updates the trees that hold it.
  void refresh(ClassTree::Branch& branch);
  [[nodiscard]] double points_of(const Association& association) const;
  [[nodiscard]] Candidate candidate_of(const JobClass& job_class, const Age& age) const;
  static Summary summary_of(const Subqueue& subqueue);
  /// Adds the subqueue's `count` best jobs.
  void add_best(const Subqueue& subqueue, size_t count, std::vector<JobNumber>& jobs) const;
  // These set `best` and `found` if they find a better job that passes. The two that return a bool
  // may give up early, and return whether their search was complete.
  bool search_subqueues(const Filter& filter, size_t most_subqueues, Rank& best,
                        std::optional<Candidate>& found) const;
  bool search_size_index(const Filter& filter, Rank& best, std::optional<Candidate>& found) const;
  void search_subqueue(const Subqueue& subqueue, const Filter& filter, Rank& best,
                       std::optional<Candidate>& found) const;
  /// Searches one subqueue in the order that `key_of` gives, where a lower key is better.
  template <class Key, class KeyOf>
  void search(const Subqueue& subqueue, const Filter& filter, const KeyOf& key_of, Key& best,
              std::optional<Candidate>& found) const;

  const Policy* policy_;
  const ClusterResources* cluster_;
  const Associations* associations_;
  const RunTimePredictor* predictor_;
  Time now_;
  Priorities priorities_;
  std::map<ConstraintSet, uint32_t> constraint_sets_;
  SizeIndex size_index_;
  uint64_t last_serial_ = 0;
  SubqueueTree subqueues_;
  std::vector<SubqueueTree::Branch*> subqueue_by_association_;
  size_t subqueue_count_ = 0;
  std::unordered_map<JobNumber, Entry> entries_;
  /// The entries that have wanted several starts. A sample that missed one could be far off.
  std::unordered_set<JobNumber> arrays_;
  Time fairshare_updated_at_;
  size_t usage_changes_ = 0;
};

}  // namespace drover
