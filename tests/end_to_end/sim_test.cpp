#include "core/text.hpp"
#include "os/host.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

std::string job_line(int number, int submit, int run, int cores, int limit) {
  return fmt::format("{} {} -1 {} {} -1 -1 -1 {} -1 1 1 1 -1 -1 -1 -1 -1\n", number, submit, run,
                     cores, limit);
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

TEST_CASE("sim matches reference schedules of real logs job for job") {
  const auto data = os::variable("DROVER_TEST_DATA");
  if (!data || !std::filesystem::exists(*data + "/traces/starts")) {
    skip("DROVER_TEST_DATA names no folder with reference schedules");
    return;
  }
  const std::string log =
      GENERATE("KTH-SP2-1996-2.1-cln", "CTC-SP2-1996-3.1-cln", "SDSC-BLUE-2000-4.2-cln");
  const std::string policy = GENERATE("fcfs", "easy");
  Sandbox().ok(
      fmt::format("drover sim {0}/{1}.swf.gz --policy {2} --starts starts && zcat "
                  "{0}/starts/{1}.{2}.txt.gz > wanted && "
                  "cmp <(sort starts) <(sort wanted)",
                  shell_word(*data + "/traces"), log, policy));
}

}  // namespace drover::test
