#include "planner/line.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

namespace drover {
namespace {

using namespace std::chrono_literals;

/// One party's usage moves every other's standing a little. All are priced again after this long,
/// or once there has been a change for every so many parties.
constexpr Duration kPriceLife = 1min;
constexpr size_t kPartiesPerChange = 4;

// How far each way of searching goes before the other is tried.
constexpr size_t kFewLanes = 6;
constexpr size_t kFewKinds = 64;

/// In turn, at each end of one of the party's jobs.
constexpr size_t kKindsReguessed = 4;

Footprint sample_of(const Footprint& job) {
  const auto one_of_each = [](NamedAmounts stock) {
    for (Amount& amount : stock.amounts) {
      amount.value = 1;
    }
    return stock;
  };
  const Part& first = job.parts.at(0);
  return {{{.each = {.others = one_of_each(first.each.others)}, .properties = first.properties}},
          one_of_each(job.licences),
          job.is_exclusive};
}

/// By nodes, then by cores, and then with the bits of length and memory interleaved, so that jobs
/// that are near on the curve are alike.
uint64_t curve_of(const Needs& needs) {
  constexpr unsigned kBits = 16;
  constexpr double kPerDoubling = 1000;
  const auto scaled = [](uint64_t amount) {
    return static_cast<uint64_t>(std::log2(static_cast<double>(amount) + 1) * kPerDoubling);
  };
  const Part& first = needs.footprint.parts.at(0);
  const uint64_t length = scaled(static_cast<uint64_t>(needs.time_limit.count()));
  const uint64_t memory = scaled(first.each.memory.count);
  uint64_t curve = (scaled(first.count) << kBits) | scaled(first.each.cores);
  for (unsigned bit = kBits; bit-- > 0;) {
    curve = (curve << 2U) | (((length >> bit) & 1U) << 1U) | ((memory >> bit) & 1U);
  }
  return curve;
}

/// Branch and bound: visits the items of a tree whose keys are below `best`, the most promising
/// first, until `visit` returns false. It may lower `best`.
template <class Branch, class Key, class KeyOf, class MayPass, class Visit>
bool descend(const Branch& branch, const Key& best, const KeyOf& key_of, const MayPass& may_pass,
             const Visit& visit) {
  const auto bound_of = [&](const Branch* way) { return way == &branch ? &way->own : &way->whole; };
  std::array<std::pair<Key, const Branch*>, 3> ways;
  auto end = ways.begin();
  for (const Branch* way :
       std::array<const Branch*, 3>{&branch, branch.children[0].get(), branch.children[1].get()}) {
    if (way != nullptr && !bound_of(way)->least.is_empty) {
      *end = {key_of(*bound_of(way)), way};
      for (auto at = end++; at != ways.begin() && at->first < (at - 1)->first; --at) {
        std::iter_swap(at, at - 1);
      }
    }
  }
  for (auto next = ways.begin(); next != end && next->first < best; ++next) {
    const Branch& way = *next->second;
    if (const Least& least = bound_of(&way)->least;
        least == branch.whole.least || may_pass(least)) {
      if (!(&way == &branch ? visit(way.item) : descend(way, best, key_of, may_pass, visit))) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

std::partial_ordering Line::Kind::operator<=>(const Kind& other) const {
  return std::tie(flavour_number, curve, needs, handicap) <=>
         std::tie(other.flavour_number, other.curve, other.needs, other.handicap);
}

void Least::absorb(const Least& other) {
  if (is_empty || other.is_empty) {
    *this = is_empty ? other : *this;
    return;
  }
  on_node = least_of(on_node, other.on_node);
  nodes = std::min(nodes, other.nodes);
  std::ranges::transform(load.amounts, other.load.amounts, load.amounts.begin(), std::ranges::min);
  time_limit = std::min(time_limit, other.time_limit);
  guess = std::min(guess, other.guess);
  flavour = flavour == other.flavour ? flavour : nullptr;
}

void Line::Bound::absorb(const Bound& other) {
  own_priority = std::max(own_priority, other.own_priority);
  least.absorb(other.least);
  urgency.absorb(other.urgency);
}

Line::Line(const Policy& policy, const Estate& estate, const Parties& parties,
           const Predictor& predictor)
    : policy_(&policy),
      estate_(&estate),
      parties_(&parties),
      predictor_(&predictor),
      priorities_(policy, {}, {}) {}

double Line::points_of(const Party& party) const {
  return party.credential_points + parties_->fairshare_points(party, now_);
}

Line::Bound Line::bound_of(const Lane& lane) {
  Bound bound = lane.kinds.root() == nullptr ? Bound{} : lane.kinds.root()->whole;
  bound.urgency = bound.urgency.plus(lane.points);
  return bound;
}

void Line::set_time(Time now) {
  now_ = now;
  priorities_ = Priorities(
      *policy_, now,
      policy_->discipline == Discipline::adaptive ? predictor_->patience(now) : Duration(0));
  const bool is_stale = std::chrono::abs(now - priced_at_) >= kPriceLife ||
                        changes_since_priced_ * kPartiesPerChange >= lane_count_;
  if (is_stale && policy_->has_fairshare()) {
    lanes_.set_all([&](Lane& lane) {
      lane.points = points_of(*lane.party);
      return bound_of(lane);
    });
    priced_at_ = now;
    changes_since_priced_ = 0;
  }
}

Line::Lanes::Branch* Line::lane_of(const Party& party) const {
  return party.number < lane_by_party_.size() ? lane_by_party_[party.number] : nullptr;
}

void Line::reprice(const Party& party) {
  if (!policy_->has_fairshare()) {
    return;
  }
  if (++changes_since_priced_ * kPartiesPerChange >= lane_count_) {
    set_time(now_);
  } else if (Lanes::Branch* lane = lane_of(party)) {
    lane->item.points = points_of(party);
    Lanes::set(*lane, bound_of(lane->item));
  }
}

void Line::reguess(const Party& party, const Needs& needs) {
  Lanes::Branch* branch = policy_->discipline == Discipline::adaptive ? lane_of(party) : nullptr;
  if (branch == nullptr) {
    return;
  }
  Lane& lane = branch->item;
  if (Kinds::Branch* kind = lane.kinds.find(kind_of(*lane.party, needs, 0))) {
    refresh(*kind);
  }
  for (size_t i = 0; i < kKindsReguessed; ++i) {
    Kinds::Branch* next = lane.kinds.first_after([&](const Kind& kind) {
      return std::pair(kind.flavour_number, kind.curve) <= lane.last_guessed;
    });
    lane.last_guessed = {};
    if (next != nullptr) {
      lane.last_guessed = {next->item.flavour_number, next->item.curve};
      refresh(*next);
    }
  }
}

Line::Kind Line::kind_of(Party& party, const Needs& needs, double handicap) {
  const auto& [flavour, number] =
      *flavours_
           .try_emplace(
               {sample_of(needs.footprint), estate_->calendar().access_of(*party.who, needs),
                estate_->vantage_of(*party.who)},
               flavours_.size())
           .first;
  return {number, curve_of(needs), needs, handicap, &flavour, &party};
}

Candidate Line::candidate_of(const Kind& kind, const Place& place) const {
  return {place.job,
          kind.party,
          &kind.needs,
          kind.flavour,
          kind.guess,
          place.since,
          priorities_.urgency_of(kind.needs, kind.guess, place.since, place.order)
              .plus(-kind.handicap)};
}

void Line::refresh(Kinds::Branch& branch) {
  Kind& kind = branch.item;
  const Needs& needs = kind.needs;
  kind.guess = policy_->discipline == Discipline::adaptive
                   ? predictor_->guess(kind.party->who->user, needs)
                   : needs.time_limit;
  Bound bound;
  if (!kind.offered.empty()) {
    const Part& first = needs.footprint.parts.at(0);
    bound = {.own_priority = needs.own_priority,
             .least = {extent_of(first.each, needs.footprint.is_exclusive),
                       first.may_share_node ? 1 : first.count, load_of(needs.footprint),
                       needs.time_limit, kind.guess, kind.flavour, false},
             .urgency = candidate_of(kind, *kind.offered.begin()).urgency};
  }
  if (bound.least != kind.listing->own) {
    Catalogue::set(*kind.listing, bound.least);
  }
  Kinds::set(branch, bound);
  Lanes::Branch& lane = *lane_of(*kind.party);
  Lanes::set(lane, bound_of(lane.item));
}

void Line::attach(Entry& entry, Kind kind) {
  Party& party = *kind.party;
  if (lane_of(party) == nullptr) {
    lane_by_party_.resize(std::max(lane_by_party_.size(), party.number + 1));
    lane_by_party_[party.number] = &lanes_.insert({&party, points_of(party)});
    ++lane_count_;
  }
  entry.kind = &lane_of(party)->item.kinds.insert(std::move(kind));
  Kind& joined = entry.kind->item;
  std::set<Place>& offered = joined.offered;
  if (joined.jobs++ == 0) {
    joined.listing =
        &catalogue_.insert({joined.flavour_number, joined.curve, ++listings_, &joined});
  }
  if (entry.starts > entry.withheld) {
    if (const auto place = offered.insert(offered.end(), entry.place); place == offered.begin()) {
      refresh(*entry.kind);
    }
  }
}

void Line::detach(const Entry& entry) {
  Kind& kind = entry.kind->item;
  const bool was_first = !kind.offered.empty() && *kind.offered.begin() == entry.place;
  kind.offered.erase(entry.place);
  if (--kind.jobs > 0) {
    if (was_first) {
      refresh(*entry.kind);
    }
    return;
  }
  Lanes::Branch*& lane = lane_by_party_[kind.party->number];
  catalogue_.erase(*kind.listing);
  lane->item.kinds.erase(*entry.kind);
  if (lane->item.kinds.root() == nullptr) {
    lanes_.erase(*std::exchange(lane, nullptr));
    --lane_count_;
  } else {
    Lanes::set(*lane, bound_of(lane->item));
  }
}

void Line::insert(Party& party, const Demand& demand) {
  Entry& entry = entries_[demand.job] = {.place = {demand.since, value_of(demand.job), demand.job},
                                         .starts = demand.starts};
  attach(entry, kind_of(party, demand.needs, 0));
}

void Line::erase(JobNumber job) { detach(entries_.extract(job).mapped()); }

void Line::set_starts(JobNumber job, uint32_t starts, uint32_t withheld) {
  Entry& entry = entries_.at(job);
  const bool was_offered = entry.starts > entry.withheld;
  entry.starts = starts;
  entry.withheld = withheld;
  if (was_offered != (starts > withheld)) {
    std::set<Place>& offered = entry.kind->item.offered;
    was_offered ? static_cast<void>(offered.erase(entry.place))
                : static_cast<void>(offered.insert(entry.place));
    refresh(*entry.kind);
  }
}

uint32_t Line::starts(JobNumber job) const {
  const auto found = entries_.find(job);
  return found == entries_.end() ? 0 : found->second.starts;
}

Candidate Line::candidate(JobNumber job) const {
  const Entry& entry = entries_.at(job);
  return candidate_of(entry.kind->item, entry.place);
}

void Line::for_each(const std::function<void(const Candidate&, uint32_t)>& visit) const {
  for (const auto& [job, entry] : entries_) {
    visit(candidate_of(entry.kind->item, entry.place), entry.starts);
  }
}

Rank Line::rank(const Candidate& candidate) const {
  const Lanes::Branch* lane = lane_of(*candidate.party);
  return priorities_.rank(
      candidate.urgency.plus(lane == nullptr ? points_of(*candidate.party) : lane->item.points));
}

Rank Line::rank_without_fairshare(const Candidate& candidate) const {
  return priorities_.rank(candidate.urgency.plus(candidate.party->credential_points));
}

template <class Key, class KeyOf>
void Line::search(const Lane& lane, const Test& test, const KeyOf& key_of, Key& best,
                  std::optional<Candidate>& found) const {
  const Load room = lane.party->headroom(test.tier);
  if (!lane.kinds.root()->whole.least.load.is_within(room)) {
    return;
  }
  descend(
      *lane.kinds.root(), best, key_of,
      [&](const Least& least) { return least.load.is_within(room) && test.may_pass(least); },
      [&](const Kind& kind) {
        if (const Candidate candidate = candidate_of(kind, *kind.offered.begin());
            test.passes(candidate)) {
          best =
              key_of(Bound{.own_priority = kind.needs.own_priority, .urgency = candidate.urgency});
          found = candidate;
        }
        return true;
      });
}

void Line::search_lane(const Lane& lane, const Test& test, Rank& best,
                       std::optional<Candidate>& found) const {
  search(
      lane, test,
      [&](const Bound& bound) { return priorities_.rank(bound.urgency.plus(lane.points)); }, best,
      found);
}

bool Line::search_lanes(const Test& test, size_t most_lanes, Rank& best,
                        std::optional<Candidate>& found) const {
  return descend(
      *lanes_.root(), best, [&](const Bound& bound) { return priorities_.rank(bound.urgency); },
      test.may_pass,
      [&](const Lane& lane) {
        search_lane(lane, test, best, found);
        return --most_lanes > 0;
      });
}

bool Line::search_catalogue(const Test& test, Rank& best, std::optional<Candidate>& found) const {
  size_t seen = 0;
  const Least* passed = nullptr;
  const auto may_pass = [&](const Least& least) {
    const bool may =
        !least.is_empty && ((passed != nullptr && least == *passed) || test.may_pass(least));
    passed = may ? &least : passed;
    return may;
  };
  catalogue_.scan(may_pass, [&](const Listing& listing) {
    const Kind& kind = *listing.kind;
    const Candidate candidate = candidate_of(kind, *kind.offered.begin());
    if (const Rank own = rank(candidate);
        own < best && kind.listing->own.load.is_within(kind.party->headroom(test.tier)) &&
        test.passes(candidate)) {
      best = own;
      found = candidate;
    }
    return ++seen < kFewKinds;
  });
  return seen < kFewKinds;
}

std::optional<Candidate> Line::first(const Test& test) const {
  const Lanes::Branch* root = lanes_.root();
  std::optional<Candidate> found;
  Rank best;
  if (root != nullptr && !root->whole.least.is_empty && test.may_pass(root->whole.least) &&
      !search_lanes(test, kFewLanes, best, found) && !search_catalogue(test, best, found)) {
    search_lanes(test, SIZE_MAX, best, found);
  }
  return found;
}

void Line::take_all(const Test& test, const std::function<void(const Candidate&)>& take) const {
  using Hope = std::pair<Rank, size_t>;
  std::priority_queue<Hope, std::vector<Hope>, std::greater<>> hopes;
  lanes_.scan([&](const Bound& bound) { return !bound.least.is_empty; },
              [&](const Lane& lane) {
                hopes.emplace(priorities_.rank(bound_of(lane).urgency), lane.party->number);
                return true;
              });
  while (!hopes.empty()) {
    const size_t party = hopes.top().second;
    hopes.pop();
    Rank best;
    std::optional<Candidate> found;
    if (const Lanes::Branch* lane = lane_by_party_[party];
        lane != nullptr && !lane->own.least.is_empty && test.may_pass(lane->own.least)) {
      search_lane(lane->item, test, best, found);
    }
    if (found && (hopes.empty() || best <= hopes.top().first)) {
      take(*found);
    }
    if (found) {
      hopes.emplace(best, party);
    }
  }
}

bool Line::passes(JobNumber job, const Test& test) const {
  const auto found = entries_.find(job);
  if (found == entries_.end() || found->second.starts == found->second.withheld) {
    return false;
  }
  const Kind& kind = found->second.kind->item;
  return load_of(kind.needs.footprint).is_within(kind.party->headroom(test.tier)) &&
         test.passes(candidate(job));
}

Candidate Line::in_turn_of(const Candidate& turn, const Test& test) const {
  const Lane& lane = lane_of(*turn.party)->item;
  std::optional<Candidate> found;
  // What an operator gives or takes is for that job, and not for its owner to pass on.
  if (lane.kinds.root()->whole.own_priority > turn.needs->own_priority && turn.needs->boost <= 0) {
    const Test may_borrow{test.tier, test.may_pass, [&](const Candidate& job) {
                            return job.needs->boost >= turn.needs->boost && test.passes(job);
                          }};
    std::pair best(-turn.needs->own_priority - 1, Rank{});
    search(
        lane, may_borrow,
        [&](const Bound& bound) {
          return std::pair(-bound.own_priority, priorities_.rank(bound.urgency));
        },
        best, found);
  }
  return found.value_or(turn);
}

Line::Footing Line::step_back(JobNumber lender, JobNumber borrower) {
  const Entry& entry = entries_.at(lender);
  const Kind& kind = entry.kind->item;
  const Footing was{entry.place.since, entry.place.order, kind.handicap};
  const Place place = std::max(entry.place, entries_.at(borrower).place);
  // What is left of its lead comes from its size or length, and must not be lent twice.
  const double lead =
      rank(candidate(borrower)).negated_points - rank(candidate_of(kind, place)).negated_points;
  move(lender, {place.since, place.order, was.handicap + std::max(lead, 0.0)});
  return was;
}

void Line::move(JobNumber job, const Footing& footing) {
  Entry& entry = entries_.at(job);
  const Entry old = entry;
  if (footing.since == old.place.since && footing.order == old.place.order &&
      footing.handicap == old.kind->item.handicap) {
    return;
  }
  Kind kind = kind_of(*old.kind->item.party, old.kind->item.needs, footing.handicap);
  detach(old);
  entry.place = {footing.since, footing.order, job};
  attach(entry, std::move(kind));
}

}  // namespace drover
