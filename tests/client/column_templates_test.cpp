#include "client/sweeps/column_templates.hpp"

#include <catch2/catch.hpp>

#include <array>

#include "core/model/job/placeholders.hpp"
#include "tests/support/random.hpp"

namespace drover::test {

TEST_CASE("a row's value comes out of a template as it went in") {
  constexpr std::array kPieces = {"{", "}", "{a}", "{=a}", "{index}", "{{",
                                  "$", "'", " ",   "x",    "/"};
  const std::vector<std::string> columns = {"a", "b"};
  const std::string pattern =
      frontend::template_with_columns("<{a}|${a}|{{b}}|{B}>", columns).value();
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> row(2);
    for (uint32_t pieces = random.between(0, 8); pieces > 0; --pieces) {
      *random.pick(row) += *random.pick(kPieces);
    }
    REQUIRE(fill_template(with_row(pattern, columns, row), {}) ==
            "<" + row[0] + "|${a}|{b}|" + row[1] + ">");
  }
}

}  // namespace drover::test
