#include "core/model/policy/budget.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <random>

namespace drover::test {
namespace {

Time at(int64_t seconds) { return Time(std::chrono::seconds(seconds)); }

Cost total_left(const Budget& budget) {
  Cost sum = Cost{} - budget.debt;
  for (const Deposit& deposit : budget.deposits) {
    CHECK(deposit.spent >= Cost{});
    sum += deposit.left();
  }
  return sum;
}

}  // namespace

TEST_CASE("the deposit that expires first is spent first") {
  Budget budget{"lab", {{1, {10}, {}, at(0), at(100)}, {2, {10}, {}, at(0), at(200)}}};
  budget.spend({12}, at(50));
  CHECK(budget.balance(at(50)) == Cost{8});
  CHECK(budget.balance(at(150)) == Cost{8});
  CHECK(budget.balance(at(200)) == Cost{});
}

TEST_CASE("charges and refunds neither make nor lose core time") {
  std::mt19937 random(GENERATE(range(0U, 50U)));
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random()) % bound; };
  Budget budget{"lab"};
  for (uint32_t number = 1; number <= 5; ++number) {
    const int64_t from = below(100);
    budget.deposits.push_back({number, {below(1000)}, {}, at(from), at(from + 1 + below(100))});
  }
  std::ranges::sort(budget.deposits, {}, &Deposit::until);
  Cost expected = total_left(budget);
  std::vector<std::pair<Cost, Time>> charges;
  for (int step = 0; step < 40; ++step) {
    if (charges.empty() || below(3) > 0) {
      const auto& [cost, started] = charges.emplace_back(Cost{below(300)}, at(below(200)));
      budget.spend(cost, started);
      expected -= cost;
    } else {
      std::ranges::shuffle(charges, random);
      budget.give_back(charges.back().first, charges.back().second);
      expected += charges.back().first;
      charges.pop_back();
    }
    REQUIRE(total_left(budget) == expected);
  }
}

}  // namespace drover::test
