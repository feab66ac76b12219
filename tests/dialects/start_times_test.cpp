#include "client/text/dates.hpp"
#include "dialects/pbs/values.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("a start time that lacks its month or year is the next such time") {
  const auto start = [](const char* now, const char* text) {
    return cli::format_local(
        cli::pbs::parse_start_time(text, cli::parse_moment(now, {}).value()).value(), "%F %R");
  };
  CHECK(start("2027-01-02 13:00", "010900") == "2027-02-01 09:00");
  CHECK(start("2027-01-02 13:00", "030900") == "2027-01-03 09:00");
  CHECK(start("2027-12-02 13:00", "010900") == "2028-01-01 09:00");
  CHECK(start("2027-01-31 13:00", "300900") == "2027-03-30 09:00");
  CHECK(start("2027-12-30 13:00", "01020900") == "2028-01-02 09:00");
  CHECK(start("2027-01-02 13:00", "01021255") == "2027-01-02 12:55");
  CHECK(start("2027-01-02 13:00", "2701010900") == "2027-01-01 09:00");
}

TEST_CASE("qsub and bsub wait for a day of the month that has passed") {
  const Cluster cluster;
  cluster.ok(R"(echo true | qsub -a $(date -d '2 days ago' +%d%H%M)
    bsub -b $(date -d '2 days ago' +%d:%H:%M) true)");
  CHECK(cluster.state("1") == "waiting");
  CHECK(cluster.state("2") == "waiting");
}

}  // namespace drover::test
