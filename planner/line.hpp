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
  bool is_empty = true;
  bool operator==(const Least&) const = default;

  void absorb(const Least& other);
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
///
/// That is quick when many jobs fit, but would visit every party when few do. So all kinds also sit
/// in a catalogue, by size and length alone, in which those few are quickly found.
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
  /// Call when more is known of how long such jobs run. A few of the party's other kinds follow.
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
  /// As first() again and again, for a test that only gets stricter, but it searches each party
  /// only when that may be next. `take` must take the job out of the line, or make it fail the
  /// test.
  void take_all(const Test& test, const std::function<void(const Candidate&)>& take) const;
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
  struct Kind;
  struct Listing {
    uint32_t flavour_number = 0;
    uint64_t curve = 0;
    uint64_t serial = 0;
    const Kind* kind = nullptr;
    auto operator<=>(const Listing&) const = default;
  };
  using Catalogue = SummaryTree<Listing, Least>;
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
    Catalogue::Branch* listing = nullptr;

    std::partial_ordering operator<=>(const Kind& other) const;
  };
  struct Bound {
    int32_t own_priority = limits::kLowestPriority;
    Least least;
    Urgency urgency;

    bool operator==(const Bound&) const = default;
    void absorb(const Bound& other);
  };
  using Kinds = SummaryTree<Kind, Bound>;
  struct Lane {
    Party* party = nullptr;
    double points = 0;
    Kinds kinds;
    std::pair<uint32_t, uint64_t> last_guessed;  ///< A flavour's number and a place on the curve.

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
  void refresh(Kinds::Branch& branch);
  [[nodiscard]] double points_of(const Party& party) const;
  [[nodiscard]] Candidate candidate_of(const Kind& kind, const Place& place) const;
  static Bound bound_of(const Lane& lane);
  // Both lower `best` to that of any better job that passes, and return whether they saw them all.
  bool search_lanes(const Test& test, size_t most_lanes, Rank& best,
                    std::optional<Candidate>& found) const;
  bool search_catalogue(const Test& test, Rank& best, std::optional<Candidate>& found) const;
  void search_lane(const Lane& lane, const Test& test, Rank& best,
                   std::optional<Candidate>& found) const;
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
  Catalogue catalogue_;
  uint64_t listings_ = 0;
  Lanes lanes_;
  std::vector<Lanes::Branch*> lane_by_party_;
  size_t lane_count_ = 0;
  std::unordered_map<JobNumber, Entry> entries_;
  Time priced_at_;
  size_t changes_since_priced_ = 0;
};

}  // namespace drover
