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

TEST_CASE("an old job that starts just after its owner's name has changed hands does not run") {
  NEEDS_SITE();
  const Site site(1);
  // The node refuses by itself if it has run a job of hers, and otherwise the server asks first.
  if (GENERATE(false, true)) {
    site.as_ann("drover run --output /dev/null -- true");
  }
  const std::string id = site.as_ann("drover submit --hold --output /dev/null -- touch leaked");
  edit_accounts(site, "login", kNewUid);
  edit_accounts(site, "n1", kNewUid);
  site.as_manager("drover release " + id);

  CHECK(eventually([&] {
    return parse_list(site.as_manager("drover jobs --json " + id)).at(0).at("state") == "held";
  }));
  CHECK_FALSE(site.exists("leaked"));
}

TEST_CASE("a job starts at its first attempt on a node where its owner has another user id") {
  NEEDS_SITE();
  const Site site(1);
  edit_accounts(site, "n1", kNewUid);
  site.as_ann("drover run --output /dev/null -- sh -c 'id -u > uid'");
  CHECK_THAT(site.read("uid"), Contains("2999"));
  CHECK(site.job("1").at("attempts") == "1");
}

TEST_CASE("a new user id is noticed though nobody runs a command, and only once") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover submit --start-after 1h --output /dev/null -- true");
  edit_accounts(site, "login", kNewUid);
  REQUIRE(eventually([&] {
    return site.as_manager("drover why 1").find("has a new user id") != std::string::npos;
  }));
  site.as_ann("drover submit --hold --output /dev/null -- true");
  CHECK_THAT(site.as_manager("drover user retire ann"), Contains("whose jobs go on"));

  site.ok(site.at("head", "ann", "drover jobs"));
  edit_accounts(site, "head", kNewUid);
  site.ok(site.at("head", "ann", "drover release 2 && drover wait 2"));
  CHECK(site.as_manager("drover audit | grep -c 'new user id'") == "1");
}

TEST_CASE("a retired user's kept files and jobs stay out of reach, even through a restoration") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("mkdir ~/e && drover submit --output ~/e/out -- sh -c 'await go; echo classified'");
  site.as_ann("chmod 0 ~/e && touch go && drover wait 1 && drover submit --hold -- true");
  site.ok(site.at("head", "drover", "drover backup /var/lib/drover/saved"));
  site.as_manager("drover user retire ann");
  site.as_ann("drover run --output peek -- sh -c 'grep -rs . /var/lib/drover/kept/ann*; true'");
  CHECK_THAT(site.read("peek"), !Contains("classified"));
  CHECK_THAT(site.as_root("n1", "cat /var/lib/drover/kept/ann.retired-2/1.1/stdout"),
             Contains("classified"));

  site.ok(site.at("head", "drover",
                  "drover down && drover restore /var/lib/drover/saved && drover up"));
  CHECK(site.reaches("2", "cancelled"));
  CHECK(site.job("2").at("output") == "null");
}

TEST_CASE("a job fails if its spooled output is taken away while it runs") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover submit --output ~/out -- sh -c \"touch started; await go; echo new\"");
  REQUIRE(site.appears("started"));
  site.as_root("n1", "rm -r /var/lib/drover/kept/ann/* && touch go");
  CHECK(site.ended("1").at("reason") == "bad_output");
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
