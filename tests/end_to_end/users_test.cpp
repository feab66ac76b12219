#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// Edits the host's accounts in place, since the file is mounted over /etc/passwd.
void edit_accounts(const Site& site, const std::string& host, const std::string& edit) {
  site.as_root(
      host, fmt::format("edited=$(sed '{}' /etc/passwd) && echo \"$edited\" > /etc/passwd", edit));
}

constexpr const char* kNewUid = "s/^ann:x:2001/ann:x:2999/";

}  // namespace

TEST_CASE("a new holder of a user's name inherits nothing until a manager has ruled") {
  NEEDS_SITE();
  const Site site(1, "web = '127.0.0.1:15710'\n");
  site.as_ann("echo 'echo $WORD' | WORD=classified qsub -V -h -o $PWD/out && drover web token old");
  edit_accounts(site, "login", kNewUid);

  CHECK_THAT(site.as_ann("qstat -f 1; qstat -f -x 1; drover why --json 1; drover jobs --json"),
             !Contains("classified") && !Contains("/out"));
  for (const char* command : {"drover release 1", "drover cancel 1", "qalter -o mine 1"}) {
    CHECK_THAT(site.refused(site.at("login", "ann", command)), Contains("drover user keep ann"));
  }
  CHECK(site.as_ann("drover web tokens --json") == "[]");
  CHECK_THAT(site.refused(site.at("head", "olga", "drover user keep ann")), Contains("manager"));
  CHECK_THAT(site.as_manager("drover audit"), Contains("user ann has a new user id"));
  site.as_ann("drover submit --hold --output /dev/null -- true");

  if (GENERATE(false, true)) {
    site.as_manager("drover user keep ann");
    CHECK_THAT(site.as_ann("qstat -f 1"), Contains("classified"));
    site.as_ann("drover release 1 && drover wait 1");
  } else {
    site.as_manager("drover user retire ann");
    CHECK(site.job("1").at("state") == "cancelled");
    CHECK(site.job("1").at("output") == "null");
  }
  site.as_ann("drover release 2 && drover wait 2");
}

TEST_CASE("a deleted user's job does not run as the next holder of the name") {
  NEEDS_SITE();
  const Site site(1);
  edit_accounts(site, "n1", "s/^ann:/gone:/");
  site.as_ann("drover submit --output /dev/null -- touch leaked");
  const auto job = [&] { return parse_list(site.as_manager("drover jobs --json 1")).at(0); };
  REQUIRE(eventually([&] { return job().at("attempts") != "0" && job().at("state") == "queued"; }));

  edit_accounts(site, "login", kNewUid);
  REQUIRE(eventually([&] { return job().at("state") == "held"; }));
  edit_accounts(site, "n1", "s/^gone:x:2001/ann:x:2999/");
  site.as_ann("drover run --output /dev/null -- true");
  CHECK(job().at("state") == "held");
  CHECK_FALSE(site.exists("leaked"));
}

TEST_CASE("retiring a user ends their jobs, tokens and keys, and hides their history") {
  NEEDS_SITE();
  const Site site(1, "web = '127.0.0.1:15710'\n");
  site.as_ann("drover run --output secret-name -- true && drover web token old");
  site.as_ann("drover submit -- await never && drover submit --hold --array 1-9 -- true");
  site.as_manager("drover token --user ann");
  REQUIRE(site.reaches("2", "running"));
  CHECK_THAT(site.refused(site.at("head", "mia", "drover user retire anne")),
             Contains("knows no user"));

  site.as_manager("drover user retire ann");
  CHECK(site.ended("2").at("state") == "cancelled");
  CHECK(site.ended("3").at("state") == "cancelled");
  CHECK(site.as_manager("drover web tokens --all --json") == "[]");
  CHECK_THAT(site.as_manager("drover keys --json"), !Contains("ann"));
  CHECK(site.job("1").at("output") == "null");
}

TEST_CASE("jobs avoid a node where their owner has no account, and go back once there is one") {
  NEEDS_SITE();
  const Site site(3);
  edit_accounts(site, "n1", "s/^ann:/gone:/");
  site.as_ann(
      "drover wait $(yes '{\"command\": [\"true\"], \"output\": \"/dev/null\"}' | head -200 | "
      "drover submit --from -)");
  CHECK(site.node("n1").at("state") == "up");

  const std::string id = site.as_ann("drover submit --property n1 --output /dev/null -- true");
  CHECK(eventually([&] {
    return site.as_ann("drover why " + id).find("has no usable account on n1") != std::string::npos;
  }));
  edit_accounts(site, "n1", "s/^gone:/ann:/");
  CHECK(site.ended(id).at("state") == "succeeded");
}

}  // namespace drover::test
