#include "core/model/job/array.hpp"

#include <catch2/catch.hpp>

#include <set>

#include "core/base/text.hpp"
#include "tests/support/random.hpp"

namespace drover::test {

TEST_CASE("any list of ranges means the union of its indexes") {
  const uint32_t seed = GENERATE(range(0U, 200U));
  Random random(seed);
  std::vector<std::string> parts;
  std::set<MemberIndex> expected;
  for (uint32_t i = random.between(1, 4); i > 0; --i) {
    const uint32_t first = random.between(0, 40);
    const uint32_t last = first + random.between(0, 20);
    const uint32_t step = random.between(1, 5);
    parts.push_back(fmt::format("{}-{}:{}", first, last, step));
    for (uint32_t index = first; index <= last; index += step) {
      expected.insert(index);
    }
  }
  const std::string text = join(parts, ",");
  CAPTURE(text);
  const ArraySpec array = parse_array(text).value();
  CHECK(array.indexes.size() == expected.size());
  CHECK(parse_array(to_string(array)).value().indexes.ranges == array.indexes.ranges);
  for (MemberIndex index = 0; index < 70; ++index) {
    const auto next = expected.lower_bound(index);
    REQUIRE(array.indexes.first_from(index) ==
            (next == expected.end() ? std::nullopt : std::optional(*next)));
  }
}

TEST_CASE("bad arrays are refused") {
  for (const char* bad :
       {"", "5-1", "1-5:0", "1-5%0", "1-5%", "a-b", "1,,2", "-3", "0-10000000", "4294967295"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_array(bad));
  }
}

TEST_CASE("a large array's ranges may overlap unless they have steps") {
  CHECK(to_string(parse_array("9197080-9197090,20-9197088,176,30-90:7,3").value()) ==
        "3,20-9197090");
  CHECK_FALSE(parse_array("0-4000000:2,1-4000001:2"));
}

}  // namespace drover::test
