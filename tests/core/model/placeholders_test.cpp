#include "core/model/job/placeholders.hpp"

#include <catch2/catch.hpp>

namespace drover::test {

TEST_CASE("templates fill placeholders and leave literal text alone") {
  const Placeholders values{.attempt = {{JobNumber{7}, 3}, 1}, .name = "a/b"};
  CHECK(fill_path("{name}-{job}-{index}.{id}", values) == "a_b-7-3.7[3]");
  CHECK(fill_template(literal_template("/odd/{job}/{{x}"), values) == "/odd/{job}/{{x}");
  CHECK_FALSE(uses_placeholder(literal_template("{index}"), "index"));
  CHECK_FALSE(validate_template("{jobid}"));
  CHECK_FALSE(validate_template("{job"));
}

}  // namespace drover::test
