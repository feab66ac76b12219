#include "core/base/text.hpp"
#include "os/host.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

std::string job_line(int number, int submit, int run, int cores, int limit) {
  return fmt::format("{} {} -1 {} {} -1 -1 -1 {} -1 1 1 1 -1 -1 -1 -1 -1\n", number, submit, run,
                     cores, limit);
}

void check_against_reference(const std::string& log, const std::string& policy) {
  const auto data = os::variable("DROVER_TEST_DATA");
  if (!data || !std::filesystem::exists(*data + "/traces/starts")) {
    skip("DROVER_TEST_DATA names no folder with reference schedules");
    return;
  }
  Sandbox().ok(
      fmt::format("drover sim {0}/{1}.swf.gz --policy {2} --starts starts && zcat "
                  "{0}/starts/{1}.{2}.txt.gz > wanted && "
                  "cmp <(sort starts) <(sort wanted)",
                  shell_word(*data + "/traces"), log, policy));
}

}  // namespace

TEST_CASE("sim backfills a short job under easy and not under fcfs") {
  const Sandbox box;
  box.write("log", ";MaxProcs: 4 (2, 2)\n" + job_line(3, 20, 30, 1, 50) +
                       job_line(1, 0, 100, 3, 100) + job_line(2, 10, 500, 4, 100) +
                       job_line(4, 30, 10, 5, 10));
  const Fields easy = parse_object(box.ok("drover sim log --json --starts easy"));
  CHECK(box.read("easy") == "1 0\n2 100\n3 20\n");
  CHECK(easy.at("jobs") + " " + easy.at("unusable_jobs") + " " + easy.at("max_wait") == "3 1 90");
  CHECK(std::stod(easy.at("mean_bounded_slowdown")) == Approx((1 + 1.9 + 1) / 3));
  CHECK(std::stod(easy.at("utilisation")) == Approx(730.0 / 800));
  box.ok(
      R"(sed 's/ /\t/g; s/$/\r/; 1s/^/\xEF\xBB\xBF/' log | gzip > log.gz; drover sim log.gz --policy FCFS --starts fcfs)");
  CHECK(box.read("fcfs") == "1 0\n2 100\n3 200\n");
  CHECK(parse_list(box.ok("drover sim log --policy fcfs,easy --json")).size() == 2);
}

TEST_CASE("sim says what is wrong with a log") {
  const Sandbox box;
  for (const auto& [log, cause] :
       {std::pair<std::string, std::string>{"; MaxProcs: 4\n\n1 2 3\n",
                                            "log:3: a job has 18 fields"},
        {"; MaxProcs: 4\n" + job_line(1, 0, 5, 1, -1), "1 have no requested time"},
        {job_line(1, 0, 5, 1, 9), "give --cores"},
        {"; MaxProcs: 4\r1 2 3\r", "CR alone"},
        {"", "holds no jobs"}}) {
    box.write("log", log);
    CHECK_THAT(box.refused("drover sim log"), Contains(cause));
  }
  box.write("log", job_line(1, 0, 5, 1, 9));
  CHECK_THAT(box.refused("for i in $(seq 99); do cat log; done | gzip | head -c -9 > cut; drover "
                         "sim --cores 1 cut"),
             Contains("unexpected end"));
  CHECK_THAT(box.refused("drover sim --cores 1 log --starts log"), Contains("overwrite"));
}

// The largest log has a test for each policy, so that each ends in time under the sanitizers.
TEST_CASE("sim matches reference schedules of real logs job for job") {
  const std::string log = GENERATE("KTH-SP2-1996-2.1-cln", "CTC-SP2-1996-3.1-cln");
  check_against_reference(log, GENERATE("fcfs", "easy"));
}

TEST_CASE("sim matches the largest reference schedule under fcfs") {
  check_against_reference("SDSC-BLUE-2000-4.2-cln", "fcfs");
}

TEST_CASE("sim matches the largest reference schedule under easy") {
  check_against_reference("SDSC-BLUE-2000-4.2-cln", "easy");
}

TEST_CASE("sim replays Torque's accounting logs on their nodes under a site's configuration") {
  const Sandbox box;
  const auto record = [](int job, const std::string& user, int queued, const std::string& hosts) {
    return fmt::format(
        "01/04/2027 10:00:00;Q;{0}.head;queue=long\r\n01/04/2027 11:00:00;E;{0}.head;user={1} "
        "group=g jobname=a b queue=long ctime={2} qtime={2} etime={2} start=5000 owner=x@y "
        "exec_host={3} Resource_List.walltime=00:05:00 session=1 end=5100 Exit_status=0\r\n",
        job, user, queued, hosts);
  };
  box.ok("mkdir logs");
  box.write("logs/20270104",
            record(1, "ann", 1000, "n1/0-1+n2/0+n2/1") + record(2, "ann", 1001, "n1/0,1"));
  box.write("logs/20270105", record(3, "<b>bob", 1002, "n1/0-1+n2/0-1"));
  box.write("site.toml", "[users.ann]\npriority = -1");
  box.ok("drover sim logs --starts plain && drover sim logs --policy site.toml --starts site");
  CHECK(box.read("plain") == "1.head 1000\n2.head 1100\n3.head 1200\n");
  CHECK(box.read("site") == "1.head 1000\n2.head 1200\n3.head 1100\n");
  CHECK_THAT(box.ok("drover sim logs --policy easy,site.toml --by user,size --report page.html"),
             Contains("4 cores in 2 nodes") && Contains("\n<b>bob ") && Contains("\n4-7 "));
  CHECK_THAT(box.read("page.html"), Contains("&lt;b&gt;bob") && Contains("<polyline") &&
                                        !Contains("<b>") && !Contains("http"));
  box.write("logs/20270106", "\n" + record(4, "ann", 1, "n1"));
  CHECK_THAT(box.refused("drover sim logs"),
             Contains("20270106:3: 'n1' is not a node with its slots"));
  box.write("never.toml", "[users.ann]\nlimits = { cores = 3 }");
  CHECK(
      parse_object(box.ok("drover sim logs/20270104 --policy never.toml --json")).at("never_ran") ==
      "1");
}

TEST_CASE("sim replays the cluster's own history") {
  const Cluster cluster;
  CHECK_THAT(cluster.refused("drover sim --history"), Contains("no jobs that have ended"));
  cluster.ok(
      "drover run --array 1-5 --cores 2 -- true; drover cancel $(drover submit --hold -- true)");
  const Fields replayed = parse_object(cluster.ok("drover sim --history --policy adaptive --json"));
  CHECK(replayed.at("jobs") + " " + replayed.at("unusable_jobs") + " " + replayed.at("cores") ==
        "5 1 4");
}

TEST_CASE(
    "on a real log conservative matches its reference, adaptive beats easy, and extend saves "
    "jobs") {
  const auto data = os::variable("DROVER_TEST_DATA");
  if (!data || !std::filesystem::exists(*data + "/traces")) {
    skip("DROVER_TEST_DATA names no folder with logs");
    return;
  }
  const std::string sim =
      "drover sim --json " + shell_word(*data + "/traces/KTH-SP2-1996-2.1-cln.swf.gz");
  const std::vector<Fields> runs =
      parse_list(Sandbox().ok(sim + " --policy easy,conservative,adaptive"));
  const auto figure = [&](size_t run, const char* name) {
    return std::stod(runs.at(run).at(name));
  };
  CHECK(figure(1, "mean_bounded_slowdown") == Approx(89.007).epsilon(0.05));
  CHECK(figure(2, "mean_bounded_slowdown") < 0.5 * figure(0, "mean_bounded_slowdown"));
  CHECK(figure(2, "max_wait") < 1.5 * figure(0, "max_wait"));
  const std::vector<Fields> overruns =
      parse_list(Sandbox().ok(sim + " --underestimate 30 --overrun kill,extend,requeue"));
  CHECK(overruns.at(0).at("killed") == overruns.at(0).at("underestimated"));
  CHECK(std::stod(overruns.at(1).at("killed")) <
        0.3 * std::stod(overruns.at(1).at("underestimated")));
  CHECK(overruns.at(1).at("slipped_promises") + overruns.at(2).at("killed") == "00");
}

}  // namespace drover::test
