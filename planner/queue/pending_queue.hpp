#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "planner/policy/associations.hpp"
#include "planner/policy/predictor.hpp"
#include "planner/policy/priority.hpp"
#include "planner/queue/candidate.hpp"
#include "planner/timeline/cluster_resources.hpp"
#include "planner/timeline/summary_tree.hpp"

namespace drover {

/// The jobs that could start, searched by priority without visiting each.
///
/// A party's jobs with the same needs are of one kind, and only the oldest of a kind can be next.
/// Kinds sit in a tree for their party, with those of like size and length side by side, and the
/// parties sit in another. Each branch knows the least that any job in it asks for and the best
/// priority that any can have, so a search skips what cannot fit or cannot win. Neither time
/// passing nor a change in fairshare reorders anything.
///
/// That is quick when many jobs fit, but would visit every party when few do. So all kinds also sit
/// in a catalogue, by size and length alone, in which those few are quickly found.
class PendingQueue {
 public:
  struct Filter {
    LimitTier tier = LimitTier::soft;
    /// Must hold for all that is below a job that passes.
    std::function<bool(const MinimumNeeds&)> may_pass;
    std::function<bool(const Candidate&)> passes;
  };
  /// Where a job stands, which may be further back than where it began.
  struct Position {
    Time since;
    uint64_t order = 0;
    double penalty = 0;
  };

  /// All must outlive it.
  PendingQueue(const Policy& policy, const ClusterResources& cluster,
               const Associations& associations, const RunTimePredictor& predictor);

  /// Priorities stand as of this time. It brings fairshare up to date now and then.
  void set_time(Time now);
  /// Call when the party's usage has changed.
  void update_fairshare(const Association& association);
  /// Call when more is known of how long such jobs run. A few of the party's other kinds follow.
  void update_guesses(const Association& association, const Needs& needs);

  void insert(Association& association, const Demand& demand);
  void erase(JobNumber job);
  /// Of a job's starts, those that are withheld are not offered.
  void set_starts(JobNumber job, uint32_t starts, uint32_t promised_starts);
  [[nodiscard]] uint32_t starts(JobNumber job) const;
  [[nodiscard]] uint32_t promised_starts(JobNumber job) const {
    return entries_.at(job).promised_starts;
  }
  [[nodiscard]] Candidate candidate(JobNumber job) const;
  void for_each(const std::function<void(const Candidate&, uint32_t starts)>& visit) const;

  /// The best-ranked job that passes.
  [[nodiscard]] std::optional<Candidate> first(const Filter& filter) const;
  /// As first() again and again, for a test that only gets stricter, but it searches each party
  /// only when that may be next. `on_job` must take the job out of the line, or make it fail the
  /// test.
  void for_each_in_rank_order(const Filter& filter,
                              const std::function<void(const Candidate&)>& on_job) const;
  [[nodiscard]] bool passes(JobNumber job, const Filter& filter) const;
  /// Of the party's jobs that pass, the one that its owner wants in this one's turn.
  [[nodiscard]] Candidate substitute_for(const Candidate& ranked, const Filter& filter) const;
  /// Moves a job that has lent its turn to where the borrower was. Returns where it stood.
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
  struct JobClass {
    uint32_t constraints_number = 0;
    uint64_t size_order = 0;  ///< Its position along a curve through sizes and lengths.
    Needs needs;
    double penalty = 0;
    // Those above tell kinds apart.
    const ConstraintSet* constraints = nullptr;
    Association* association = nullptr;
    Duration guess{};
    std::set<Age> eligible;
    size_t jobs = 0;
    SizeIndex::Branch* by_size = nullptr;

    std::partial_ordering operator<=>(const JobClass& other) const;
  };
  struct Summary {
    int32_t own_priority = limits::kLowestPriority;
    MinimumNeeds least;
    PriorityInputs inputs;

    bool operator==(const Summary&) const = default;
    void merge(const Summary& other);
  };
  using ClassTree = SummaryTree<JobClass, Summary>;
  struct Subqueue {
    Association* association = nullptr;
    double points = 0;
    ClassTree classes;
    std::pair<uint32_t, uint64_t> last_guessed;  ///< A flavour's number and a place on the curve.

    std::strong_ordering operator<=>(const Subqueue& other) const {
      return association->number <=> other.association->number;
    }
  };
  using SubqueueTree = SummaryTree<Subqueue, Summary>;
  struct Entry {
    ClassTree::Branch* job_class = nullptr;
    Age age;
    uint32_t starts = 0;
    uint32_t promised_starts = 0;
  };

  JobClass class_of(Association& association, const Needs& needs, double penalty);
  [[nodiscard]] SubqueueTree::Branch* subqueue_of(const Association& association) const;
  void attach(Entry& entry, JobClass job_class);
  void detach(const Entry& entry);
  void refresh(ClassTree::Branch& branch);
  [[nodiscard]] double points_of(const Association& association) const;
  [[nodiscard]] Candidate candidate_of(const JobClass& job_class, const Age& age) const;
  static Summary summary_of(const Subqueue& subqueue);
  // Both lower `best` to that of any better job that passes, and return whether they saw them all.
  bool search_subqueues(const Filter& filter, size_t most_subqueues, Rank& best,
                        std::optional<Candidate>& found) const;
  bool search_size_index(const Filter& filter, Rank& best, std::optional<Candidate>& found) const;
  void search_subqueue(const Subqueue& subqueue, const Filter& filter, Rank& best,
                       std::optional<Candidate>& found) const;
  /// Lowers `best` to that of the lane's best job that passes, if it has a better one.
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
  Time fairshare_updated_at_;
  size_t usage_changes_ = 0;
};

}  // namespace drover
