#pragma once

#include <functional>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "planner/estate.hpp"
#include "planner/parties.hpp"
#include "planner/predictor.hpp"
#include "planner/priority.hpp"
#include "planner/summary_tree.hpp"

namespace drover {

/// What jobs ask for that is a matter of names, and not of amounts.
struct Flavour {
  Footprint sample;
  Access access;
  Vantage vantage{};
  auto operator<=>(const Flavour&) const = default;
};

/// The least that any of some jobs asks for.
struct Least {
  Extent on_node;
  uint32_t nodes = 0;
  Load load;
  Duration time_limit{};
  Duration guess{};
  const Flavour* flavour = nullptr;  ///< Null if they differ.
  bool operator==(const Least&) const = default;
};

/// A job in line. The pointers last until the line changes.
struct Candidate {
  JobNumber job{};
  Party* party = nullptr;
  const Needs* needs = nullptr;
  const Flavour* flavour = nullptr;
  Duration guess{};
  Time since;
  Urgency urgency;  ///< Without the parts that go by credential.

  [[nodiscard]] Applicant applicant() const {
    return {job, party, *needs, since, flavour->access, flavour->vantage};
  }
};

/// The jobs that could start, searched by priority without visiting each.
///
/// A party's jobs with the same needs are of one kind, and only the oldest of a kind can be next.
/// Kinds sit in a tree for their party, with those of like size and length side by side, and the
/// parties sit in another. Each branch knows the least that any job in it asks for and the best
/// priority that any can have, so a search skips what cannot fit or cannot win. Neither time
/// passing nor a change in fairshare reorders anything.
class Line {
 public:
  struct Test {
    Tier tier = Tier::soft;
    /// Must hold for all that is below a job that passes.
    std::function<bool(const Least&)> may_pass;
    std::function<bool(const Candidate&)> passes;
  };
  /// Where a job stands, which may be further back than where it began.
  struct Footing {
    Time since;
    uint64_t order = 0;
    double handicap = 0;
  };

  /// All must outlive it.
  Line(const Policy& policy, const Estate& estate, const Parties& parties,
       const Predictor& predictor);

  /// Priorities stand as of this time. It brings fairshare up to date now and then.
  void set_time(Time now);
  /// Call when the party's usage has changed.
  void reprice(const Party& party);
  /// Call when more is known of how long such jobs run.
  void reguess(const Party& party, const Needs& needs);

  void insert(Party& party, const Demand& demand);
  void erase(JobNumber job);
  /// Of a job's starts, those that are withheld are not offered.
  void set_starts(JobNumber job, uint32_t starts, uint32_t withheld);
  [[nodiscard]] uint32_t starts(JobNumber job) const;
  [[nodiscard]] uint32_t withheld(JobNumber job) const { return entries_.at(job).withheld; }
  [[nodiscard]] Candidate candidate(JobNumber job) const;
  void for_each(const std::function<void(const Candidate&, uint32_t starts)>& visit) const;

  /// The best-ranked job that passes.
  [[nodiscard]] std::optional<Candidate> first(const Test& test) const;
  [[nodiscard]] bool passes(JobNumber job, const Test& test) const;
  /// Of the party's jobs that pass, the one that its owner wants in this one's turn.
  [[nodiscard]] Candidate in_turn_of(const Candidate& turn, const Test& test) const;
  /// Moves a job that has lent its turn to where the borrower was. Returns where it stood.
  Footing step_back(JobNumber lender, JobNumber borrower);
  void move(JobNumber job, const Footing& footing);

  [[nodiscard]] Rank rank(const Candidate& candidate) const;
  [[nodiscard]] Rank rank_without_fairshare(const Candidate& candidate) const;
  [[nodiscard]] const Priorities& priorities() const { return priorities_; }

 private:
  struct Place {
    Time since;
    uint64_t order = 0;
    JobNumber job{};
    auto operator<=>(const Place&) const = default;
  };
  struct Kind {
    uint32_t flavour_number = 0;
    uint64_t curve = 0;  ///< Its position along a curve through sizes and lengths.
    Needs needs;
    double handicap = 0;
    // Those above tell kinds apart.
    const Flavour* flavour = nullptr;
    Party* party = nullptr;
    Duration guess{};
    std::set<Place> offered;
    size_t jobs = 0;

    std::partial_ordering operator<=>(const Kind& other) const;
  };
  struct Bound {
    bool is_empty = true;
    int32_t own_priority = 0;
    Least least;
    Urgency urgency;

    void absorb(const Bound& other);
  };
  using Kinds = SummaryTree<Kind, Bound>;
  struct Lane {
    Party* party = nullptr;
    double points = 0;
    Kinds kinds;

    std::strong_ordering operator<=>(const Lane& other) const {
      return party->number <=> other.party->number;
    }
  };
  using Lanes = SummaryTree<Lane, Bound>;
  struct Entry {
    Kinds::Branch* kind = nullptr;
    Place place;
    uint32_t starts = 0;
    uint32_t withheld = 0;
  };

  Kind kind_of(Party& party, const Needs& needs, double handicap);
  [[nodiscard]] Lanes::Branch* lane_of(const Party& party) const;
  void attach(Entry& entry, Kind kind);
  void detach(const Entry& entry);
  void refresh(Kinds::Branch& kind);
  [[nodiscard]] double points_of(const Party& party) const;
  [[nodiscard]] Candidate candidate_of(const Kind& kind, const Place& place) const;
  static Bound bound_of(const Lane& lane);
  /// Lowers `best` to that of the lane's best job that passes, if it has a better one.
  template <class Key, class KeyOf>
  void search(const Lane& lane, const Test& test, const KeyOf& key_of, Key& best,
              std::optional<Candidate>& found) const;

  const Policy* policy_;
  const Estate* estate_;
  const Parties* parties_;
  const Predictor* predictor_;
  Time now_;
  Priorities priorities_;
  std::map<Flavour, uint32_t> flavours_;
  Lanes lanes_;
  std::vector<Lanes::Branch*> lane_by_party_;
  size_t lane_count_ = 0;
  std::unordered_map<JobNumber, Entry> entries_;
  Time priced_at_;
  size_t changes_since_priced_ = 0;
};

}  // namespace drover
