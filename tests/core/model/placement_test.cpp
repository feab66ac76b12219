#include "core/model/node/placement.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <numeric>

#include "tests/support/random.hpp"

namespace drover::test {

TEST_CASE("a job is placed exactly when some choice of nodes would do") {
  Random random(GENERATE(range(0U, 300U)));
  const auto some_properties = [&](uint32_t rarity) {
    std::vector<std::string> properties;
    std::ranges::copy_if(std::array{"a", "b", "c"}, std::back_inserter(properties),
                         [&](auto) { return random.one_in(rarity); });
    return properties;
  };
  FitChecker checker({});
  for (const char* name : {"0", "1", "2", "3", "4"}) {
    const Resources size{random.between(1, 4)};
    checker.set({.name = name, .capacity = size, .facts = {.properties = some_properties(2)}},
                size);
  }
  Footprint job;
  std::vector<Part> pieces;
  while (pieces.size() < 3) {
    const Part& part = job.parts.emplace_back(
        Part{random.between(1, 2), {random.between(1, 3)}, 1, some_properties(5)});
    pieces.insert(pieces.end(), part.count, part);
  }
  const auto serves = [&](const Part& piece, size_t node) {
    return piece.each.fits_in(checker.nodes()[node].capacity) &&
           std::ranges::all_of(piece.properties, [&](const std::string& one) {
             return checker.nodes()[node].is(one);
           });
  };
  std::vector<size_t> order(checker.nodes().size());
  std::iota(order.begin(), order.end(), 0);
  bool is_possible = false;
  do {
    is_possible = is_possible || std::equal(pieces.begin(), pieces.end(), order.begin(), serves);
  } while (std::ranges::next_permutation(order).found);

  std::vector<CandidateNode> candidates;
  candidates.reserve(order.size());
  for (const size_t node : order) {
    candidates.push_back({node, checker.nodes()[node].capacity});
  }
  const auto placements = place(job, checker.nodes(), search_among(candidates));
  REQUIRE(placements.has_value() == is_possible);
  CHECK((!placements || std::ranges::equal(pieces, *placements, serves, {}, &NodePlacement::node)));
}

}  // namespace drover::test
