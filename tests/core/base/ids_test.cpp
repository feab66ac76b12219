#include "core/base/ids.hpp"

#include <catch2/catch.hpp>

namespace drover::test {

TEST_CASE("job ids name a job or an array or a member") {
  CHECK(parse_job_id("12").value() == JobId{JobNumber{12}});
  CHECK(parse_job_id("12[]").value() == JobId{JobNumber{12}});
  CHECK(parse_job_id("12[0]").value() == JobId{JobNumber{12}, 0});
  for (const char* bad : {"", "x", "12[", "12[3", "12[3]4", "-1", "12[-1]", "[3]"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_job_id(bad));
  }
}

}  // namespace drover::test
