#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

std::map<std::string, Fields> report_by_account(const Cluster& cluster,
                                                const std::string& options = "") {
  std::map<std::string, Fields> rows;
  for (const Fields& row : parse_list(cluster.ok("drover report --by account --json " + options))) {
    rows[row.at("account")] = row;
  }
  return rows;
}

}  // namespace

TEST_CASE("each attempt is charged as it ran, whatever is altered afterwards") {
  const Cluster cluster("accounting = 'logs'\n");
  cluster.ok("echo 'touch $PBS_O_WORKDIR/started; await never' | qsub -A a -l nodes=1:ppn=4");
  REQUIRE(eventually([&] { return cluster.exists("started"); }));
  cluster.ok("qstop batch && qrerun 1");
  REQUIRE(cluster.reaches("1", "queued"));
  cluster.ok("qalter -A b -l nodes=1:ppn=1 1 && qdel 1");

  // The first report is made from the daily sums, and the second from the job's own records.
  for (const char* options : {"", "--since 1h"}) {
    const auto rows = report_by_account(cluster, options);
    CHECK(std::stod(rows.at("a").at("core_hours")) > 0);
    CHECK(std::stod(rows.at("b").at("core_hours")) == 0);
    CHECK(rows.at("b").at("jobs") == "1");
  }
  const auto logged = [&](char type) {
    return cluster.sh(fmt::format("grep -h ';{};' $DROVER_DIR/logs/*", type)).out;
  };
  REQUIRE(eventually([&] { return !logged('D').empty(); }));
  CHECK_THAT(logged('R'), Contains("account=a") && Contains("total_execution_slots=4") &&
                              Contains("Resource_List.nodes=1:ppn=4") &&
                              Contains("resources_used.walltime=") &&
                              Contains("resources_used.cput="));
}

TEST_CASE("members that have ended show what they ran with") {
  const Cluster cluster;
  cluster.ok("drover submit --hold --array 1-3 --mem 100M --account a -- true");
  cluster.ok(
      "drover release '1[1]' && drover wait '1[1]' && drover alter --mem 200M --account b 1");
  cluster.ok(
      "drover release '1[2]' && drover wait '1[2]' && drover alter --mem 300M --account c 1");
  const std::vector<Fields> members = parse_list(cluster.ok("drover jobs --members --json 1"));
  for (size_t member = 0; member < 3; ++member) {
    const std::string memory = std::to_string(mebibytes(100 * (member + 1)).count);
    CHECK(members.at(member).at("memory") == memory);
    CHECK(cluster.job(members[member].at("id")).at("memory") == memory);
  }
  const auto rows = report_by_account(cluster, "--since 1h");
  CHECK(rows.at("a").at("jobs") == "1");
  CHECK(rows.at("b").at("jobs") == "1");
}

TEST_CASE("a report counts jobs that have left the history, and imported ones") {
  const Cluster cluster("history = '1s'\n");
  cluster.ok("drover submit --account new --array 1-2 -- false; drover wait");
  REQUIRE(eventually([&] { return cluster.sh("drover jobs 1").status != 0; }));
  cluster.write(
      "20200505",
      "05/05/2020 12:00:00;E;7.head;user=ann account=old queue=batch qtime=1588669200 "
      "start=1588672800 end=1588680000 exec_host=n1/0-7 exec_gpus=n1-gpu/0 Exit_status=1\n");
  cluster.ok("drover import torque --accounting 20200505 && drover down && drover up");

  const auto rows = report_by_account(cluster, "--since 2020-01-01");
  CHECK(rows.at("new").at("jobs") == "2");
  CHECK(rows.at("new").at("failed") == "2");
  CHECK(std::stod(rows.at("old").at("core_hours")) == 16);
  CHECK(std::stod(rows.at("old").at("gpu_hours")) == 2);
  CHECK(rows.at("old").at("failed") == "1");
  CHECK(rows.at("old").at("max_wait") == "3600");
  CHECK_FALSE(report_by_account(cluster, "--since 2021-01-01").contains("old"));
}

TEST_CASE("jobs and why show a job's attempts") {
  const Cluster cluster;
  cluster.ok("drover run --retries 2 -- sh -c '[ $DROVER_ATTEMPT = 2 ] || exit 3'");
  CHECK_THAT(cluster.ok("drover jobs 1"), Contains("on attempt 2"));
  CHECK_THAT(cluster.ok("drover why 1"),
             Contains("Attempt 1 began") && Contains("exited with code 3"));
  const Fields why = parse_object(cluster.ok("drover why --json 1"));
  CHECK(parse_list(why.at("earlier_attempts")).at(0).at("exit_code") == "3");
}

}  // namespace drover::test
