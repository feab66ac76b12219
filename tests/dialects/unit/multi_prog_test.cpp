#include "dialects/slurm/multi_prog.hpp"

#include <catch2/catch.hpp>

namespace drover::frontend::slurm {

TEST_CASE("a file for --multi-prog gives each task its command, whatever its line ends") {
  const std::vector<Arguments> expected = {
      {"a", "0"}, {"b", "x y", "1.0"}, {"c"}, {"b", "x y", "3.1"}};
  CHECK(parse_multi_prog("0 a %t\n# Text.\n1,3 b 'x y' \\\n %t.%o\n* c", "f", 4) == expected);
  CHECK(parse_multi_prog("\xEF\xBB\xBF"
                         "0 a %t\r\n\r\n1,3\tb x\\ y \\\r\n %t.%o\r\n* c\r\n",
                         "f", 4) == expected);
}

TEST_CASE("a mistake in a file for --multi-prog is refused with its line") {
  const auto refusal = [](std::string_view text) {
    return parse_multi_prog(text, "f", 2).error().message;
  };
  CHECK_THAT(refusal("0 a\n1-2 b"), Catch::StartsWith("f:2: '1-2' is not among"));
  CHECK(refusal("0-1 a\n1 b") == "f:2: task 1 already has a program");
  CHECK(refusal("* 'a") == "f:1: a quote is not closed");
  CHECK_THAT(refusal("0 a"), Catch::Contains("no program for task 1"));
}

}  // namespace drover::frontend::slurm
