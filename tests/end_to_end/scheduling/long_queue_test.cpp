// Answers about a queue that is too long to be read whole for each of them.

#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a long queue gives estimates, and says so") {
  const Sandbox box;
  box.ok("drover up --slots 1; drover submit --time 1h -- await go");
  box.ok(R"(yes '{"command":["true"],"time":"1h"}' | head -30000 | drover submit --from - >ids)");

  const Fields last = parse_object(box.ok("drover why --json 30001"));
  CHECK(last.at("is_estimate") == "true");
  CHECK(std::stod(last.at("jobs_ahead")) == Approx(30'000).epsilon(0.05));
  CHECK((std::stod(last.at("expected_start")) - std::stod(box.ok("date +%s"))) / 3600 ==
        Approx(30'000).epsilon(0.05));
  CHECK_THAT(box.ok("drover why 30001"), Contains("behind about") && Contains("Estimated start"));
  CHECK_THAT(box.ok("showstart 30001"), Contains("estimates"));
  CHECK_THAT(box.ok("drover why 2"), Contains("first in line"));
  CHECK(
      std::stod(box.ok("drover reserve service --duration 4h | grep -oP 'keeps about \\K\\d+'")) ==
      Approx(30'000).epsilon(0.05));

  box.ok("drover hold 777; drover alter --name odd 888 999 >/dev/null");
  CHECK(box.ok("qselect -s H | cut -d. -f1") == "777");
  CHECK(box.ok("squeue -h -n odd -o %i | xargs") == "888 999");
  CHECK(box.ok("squeue -h -t R -o %i") == "1");
}

}  // namespace drover::test
