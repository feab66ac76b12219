#include <fmt/format.h>

#include <csignal>
#include <set>
#include <string>

#include "os/accounts.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

std::string with_budget(const std::string& more = "") {
  return fmt::format("{}[accounts.lab]\nbudget = true\nallow = [\"{}\"]\n", more,
                     os::own_account().name);
}

double balance(const Sandbox& box, const std::string& field) {
  return std::stod(parse_list(box.ok("drover balance lab --json")).at(0).at(field));
}

}  // namespace

TEST_CASE("a job's greatest cost is set aside, and one that the budget cannot cover waits") {
  const Cluster box(with_budget());
  box.ok("drover deposit lab 5");
  CHECK_THAT(box.refused("drover submit --account lab -- true"), Contains("need a time limit"));
  box.ok("drover submit --account lab --cores 2 --time 2h -- await go");
  REQUIRE(box.reaches("1", "running"));
  CHECK(balance(box, "set_aside") == 4);
  box.ok("drover submit --account lab --time 2h -- true");
  box.ok("drover run --account lab --time 30m -- true");
  CHECK_THAT(box.ok("drover why 2"), Contains("could cost 2.00 core-hours"));
  CHECK(box.ok("squeue -h -j 2 -o %r") == "AssocGrpBillingMinutes");

  box.kill("server", SIGKILL);
  box.ok("drover up && drover withdraw lab 1");
  CHECK(balance(box, "set_aside") == 4);
  CHECK(box.state("1") == "running");
  box.write("go", "");
  CHECK(box.ended("1").at("state") == "succeeded");
  CHECK(balance(box, "balance") < 0);
  CHECK(box.state("2") == "queued");
  box.ok("drover deposit lab 3");
  CHECK(box.ended("2").at("state") == "succeeded");
  CHECK(balance(box, "set_aside") == 0);
}

TEST_CASE("deposits count between their dates, and rates price memory, GPUs and queues") {
  const Sandbox box;
  box.write(box.cluster() / "host.toml", "gpus = [\"x\"]\n");
  box.write(box.cluster() / "drover.toml",
            with_budget("default_queue = \"dear\"\n[rates]\ngpu = 20\ngib = "
                        "0.5\n[queues.dear]\nrate = 2\n[queues.free]\nrate = 0\n"));
  box.ok("drover up --slots 4 --mem 8G && drover deposit lab 900 --from 2090-01-01");
  box.ok("drover submit --account lab --gpus 0.5 --mem 4G --time 1h -- await go");
  box.ok("drover run --account lab --queue free --time 1h -- true");
  CHECK(balance(box, "available") == 0);
  CHECK_THAT(box.ok("drover why 1"), Contains("could cost 26.00 core-hours"));
  box.ok("drover deposit lab 26 --until 2089-01-01");
  CHECK(box.reaches("1", "running"));
}

TEST_CASE("each attempt is charged once through crashes, and the statement adds up") {
  const Cluster box(with_budget());
  box.ok("drover deposit lab 100 --note '=1+1, \"x\"'");
  box.ok("drover submit --account lab --time 1h --array 1-200 -- sh -c 'echo >> runs; sleep 0.02'");
  for (const size_t runs : {20, 70, 120, 170}) {
    REQUIRE(eventually([&] { return box.read("runs").size() >= runs; }));
    box.kill("server", SIGKILL);
    box.ok("drover up");
  }
  REQUIRE(box.ended("1").at("state") == "succeeded");
  std::multiset<std::string> charged;
  double sum = 0;
  for (const Fields& entry : parse_list(box.ok("drover statement lab --json"))) {
    sum += std::stod(entry.at("core_hours"));
    if (entry.at("kind") == "charge") {
      charged.insert(entry.at("job"));
    }
  }
  CHECK(charged.size() == 200);
  CHECK(std::set(charged.begin(), charged.end()).size() == 200);
  CHECK(sum < 100);
  CHECK(balance(box, "available") == Approx(sum).epsilon(1e-12));

  box.ok("drover refund 1");
  CHECK(balance(box, "available") == 100);
  CHECK_THAT(box.refused("drover refund 1"), Contains("nothing charged"));
  CHECK_THAT(box.ok("drover statement lab --csv"), Contains(R"("'=1+1, ""x""")"));
}

TEST_CASE("only members charge an account with a budget, and only managers deposit") {
  NEEDS_SITE();
  const Site site(1, "[accounts.physics]\nbudget = true\nallow = [\"@physics\"]\n");
  CHECK_THAT(site.refused(site.at("login", "olga", "drover deposit physics 5")),
             Contains("manager"));
  site.as_manager("drover deposit physics 5");
  site.as_ann("drover run --account physics --time 1h -- true");
  CHECK_THAT(
      site.refused(site.at("login", "bob", "drover submit --account physics --time 1h -- true")),
      Contains("physics"));
  site.ok(site.at("login", "bob", "drover submit --hold --time 1h -- true"));
  CHECK_THAT(site.refused(site.at("login", "bob", "drover alter 2 --account physics")),
             Contains("physics"));
  CHECK_THAT(site.refused(site.at("login", "ann", "drover refund 1")), Contains("manager"));
}

}  // namespace drover::test
