#include <fmt/format.h>

#include <string>
#include <vector>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

constexpr const char* kPlainWeb = "web = \"127.0.0.1:15710\"\n";

/// Calls the API from the server's host. Returns the body, and then the status on a line of its
/// own.
std::string call(const Site& site, const std::string& user, const std::string& token,
                 const std::string& path, const std::string& options = "") {
  return site.ok(site.at(
      "head", user,
      fmt::format(
          R"(curl -sS --noproxy '*' -w '\n%{{http_code}}' -H 'Authorization: Bearer {}' {} )"
          "http://127.0.0.1:15710/api/v1{}",
          token, options, path)));
}

void join_as(Site& site, const std::string& host, const std::string& name) {
  site.boot(host);
  site.as_root(host, fmt::format("drover join --name {} {}", name,
                                 site.as_manager("drover token --role login")));
}

}  // namespace

TEST_CASE("a pattern for hosts admits only those that fit it, or is refused") {
  NEEDS_SITE();
  Site site(1, "[hosts]\nrestricted = true\nallow = [\"*.hpc.example.org\"]\n");
  const auto may_submit = [&](const std::string& host) {
    return site.sh(site.at(host, "ann", "drover submit --hold -- true")).status == 0;
  };
  const auto allowing = [&](const std::string& pattern) {
    return site.at("head", "mia",
                   fmt::format(R"(drover config set hosts.allow '["{}"]')", pattern));
  };
  CHECK_FALSE(may_submit("login"));
  CHECK_THAT(site.read(site.file_on("head", "/var/lib/drover/server.log")),
             Contains("cannot be judged"));
  CHECK_THAT(site.refused(allowing("*.example.org")), Contains("cannot be judged"));
  CHECK_THAT(site.refused(allowing("10.77.0.*")), Contains("not a host's name"));

  join_as(site, "inside", "a.hpc.example.org");
  join_as(site, "outside", "a.elsewhere.org");
  CHECK(may_submit("inside"));
  CHECK_FALSE(may_submit("outside"));
  site.ok(allowing("a.hpc.example.org"));
  CHECK_FALSE(may_submit("outside"));
  site.ok(allowing("LOGIN.hpc.example.org"));
  CHECK(may_submit("login"));
}

TEST_CASE("a restoration ends join tokens, and restored keys count only after the review") {
  NEEDS_SITE();
  Site site(1);
  const std::string token = site.as_manager("drover token --role login");
  site.ok("mkdir -m 777 backups");
  site.ok(site.at("head", "drover",
                  "drover backup backups/one && drover down && rm -r /var/lib/drover/* && export "
                  "DROVER_DIR=/var/lib/drover && drover restore backups/one && drover up"));
  site.boot("late");
  CHECK_THAT(site.refused(site.at("late", "root", "drover join " + token)), Contains("revoked"));
  CHECK_THAT(site.refused(site.at("login", "ann", "drover submit -- true")),
             Contains("from a backup"));
  CHECK_THAT(site.refused(site.at("login", "root", "drover keys rotate")), Contains("review"));

  const Fields review = parse_object(site.ok(site.at("head", "olga", "drover review --json")));
  const std::vector<Fields> keys = parse_list(review.at("restored_keys"));
  REQUIRE(keys.size() == 2);
  CHECK(keys[0].at("name") == "login");
  CHECK(keys[1].at("name") == "n1");
  CHECK_THAT(site.as_manager("drover review"), Contains(keys[0].at("key")));

  site.ok(site.at("head", "olga", "drover review --accept " + review.at("code")));
  site.as_ann("drover run -- true");
  CHECK_THAT(site.as_manager("drover audit"), Contains("accept the restored keys of 2 hosts"));
}

TEST_CASE("without TLS, a token is worthless to another user") {
  NEEDS_SITE();
  const Site site(0, kPlainWeb);
  const std::string token = site.as_ann("drover web token mine");
  CHECK_THAT(call(site, "ann", token, "/me"), EndsWith("200"));
  CHECK_THAT(call(site, "bob", token, "/me"), Contains("you are bob") && EndsWith("403"));

  const auto link = [&] { return site.as_ann("drover web | cut -d= -f2"); };
  CHECK_THAT(call(site, "bob", link(), "/session", "-X POST"),
             !Contains("session_") && EndsWith("403"));
  CHECK_THAT(call(site, "ann", link(), "/session", "-X POST"), EndsWith("201"));

  const std::string lent = site.as_ann("drover web token metrics --read-only --for bob");
  CHECK_THAT(call(site, "bob", lent, "/me"), EndsWith("200"));
  CHECK_THAT(call(site, "olga", lent, "/me"), EndsWith("403"));
}

TEST_CASE("tokens and users' keys follow their user's groups and account") {
  NEEDS_SITE();
  Site site(1, std::string(kPlainWeb) + "[queues.batch]\nallow = [\"@physics\"]\n");
  site.write("shift", "0");
  site.ok(site.at("head", "drover",
                  "drover down; ASAN_OPTIONS=verify_asan_link_order=0 CLOCK_SHIFT_FILE=$PWD/shift "
                  "LD_PRELOAD=/mnt/programs/libclock_shift.so drover up"));
  REQUIRE(site.node_reaches("n1", "up"));
  const std::string token = site.as_ann("drover web token mine");
  site.boot("laptop");
  site.ok(site.at("laptop", "ann", "drover join " + site.as_manager("drover token --user ann")));
  const auto submit = [&] {
    return call(site, "ann", token, "/jobs", R"(-d '{"command":["true"],"hold":true}')");
  };
  const std::string by_key = site.at("laptop", "ann", "drover submit --hold -- true");
  // The file is edited in place, since it is mounted over the host's own.
  const auto edit = [&](const std::string& host, const std::string& file, const std::string& how) {
    site.as_root(host, fmt::format("text=$(sed '{0}' {1}); echo \"$text\" > {1}", how, file));
  };

  site.write("shift", "100");
  CHECK_THAT(submit(), EndsWith("201"));
  site.ok(by_key);

  edit("login", "/etc/group", "s/3000:ann/3000:/");
  site.write("shift", "200");
  CHECK_THAT(submit(), EndsWith("403"));
  site.ok(by_key);

  edit("head", "/etc/group", "s/3000:ann/3000:/");
  edit("login", "/etc/passwd", "/^ann:/d");
  site.write("shift", "300");
  CHECK_THAT(site.refused(by_key), Contains("batch"));
  CHECK_THAT(submit(), Contains("no account") && EndsWith("401"));
}

}  // namespace drover::test
