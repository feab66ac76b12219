#include <string>

#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("an operator learns why a job could not start, and none of its secrets") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("mkdir gone && cd gone && drover submit --hold --env KEY=hunter2 -- true hunter3");
  site.as_ann("rmdir gone && drover release 1");
  REQUIRE(site.ended("1").at("reason") == "bad_directory");
  const std::string told =
      site.ok(site.at("head", "olga", "drover why 1; drover jobs --json 1; qstat -f 1"));
  CHECK_THAT(told, Contains("No such file or directory") && !Contains("hunter"));
  CHECK_THAT(site.ok(site.at("login", "bob", "drover why 1")), !Contains("/gone"));
}

TEST_CASE("a change to many jobs is one audit entry") {
  NEEDS_SITE();
  const Site site(0, "[nodes.n1]\ncores = 1\n");
  site.as_ann(R"(yes '{"command": ["true"]}' | head -n 3000 | drover submit --from - >/dev/null)");
  const auto entries_of = [&](const std::string& command) {
    const size_t before = parse_list(site.as_manager("drover audit --json")).size();
    site.as_manager(command + " >/dev/null");
    return parse_list(site.as_manager("drover audit --json")).size() - before;
  };
  CHECK(entries_of("drover hold --user ann") == 1);
  CHECK(entries_of("qrls -h o $(seq 3000)") == 1);
  CHECK(entries_of("drover alter --user ann --time 1h") == 1);
  CHECK(entries_of("qdel $(seq 3000)") == 1);
  CHECK_THAT(site.as_manager("drover audit"), Contains("3000") || Contains("3,000"));
}

}  // namespace drover::test
