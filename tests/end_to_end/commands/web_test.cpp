#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "tests/support/replicated_site.hpp"

namespace drover::test {
namespace {

/// Prints the body, and then the status on a line of its own.
constexpr std::string_view kCurl = R"(curl -sS --noproxy '*' -w '\n%{http_code}')";

struct Dashboard : Cluster {
  [[nodiscard]] std::string call(const std::string& options, const std::string& path) const {
    return call_with(token, options, path);
  }
  [[nodiscard]] std::string call_with(const std::string& bearer, const std::string& options,
                                      const std::string& path) const {
    return ok(fmt::format("{} -H 'Authorization: Bearer {}' {} '{}/api/v1{}'", kCurl, bearer,
                          options, url, path));
  }
  [[nodiscard]] std::string link_token() const { return ok("drover web | cut -d= -f2"); }

  std::string url = parse_object(ok("drover web --json")).at("url");
  std::string token = ok("drover web token test");
};

/// Runs a script of tests/web in a host's network. Its arguments run commands as those people.
void run_in_browser(const Site& site, const std::string& script,
                    const std::vector<std::pair<std::string, std::string>>& people,
                    const std::string& host = "login") {
  std::string runners;
  for (const auto& [where, user] : people) {
    runners += " " + shell_word(site.at(where, user, R"(eval "$0")"));
  }
  const auto own = [](const char* name) { return shell_word(os::variable(name).value_or("")); };
  const os::Fd network = site.network_of(host);
  site.ok(
      fmt::format("PATH={} NODE_PATH={} DROVER_PICTURES={} nsenter --net=/proc/{}/fd/{} node {}{}",
                  own("PATH"), own("NODE_PATH"), own("DROVER_PICTURES"), ::getpid(), network.get(),
                  shell_word(DROVER_TEST_SOURCES "/web/" + script), runners));
}

}  // namespace

TEST_CASE("the API answers as its OpenAPI file says") {
  const Dashboard web;
  web.ok(fmt::format("/usr/bin/python3 {}/web/conformance.py {} {} {}", DROVER_TEST_SOURCES,
                     web.url, web.token, web.link_token()));
}

TEST_CASE("the manual's Python example runs") {
  const Dashboard web;
  CHECK(web.ok(fmt::format(R"(sed -n '/^```python/,/^```/{{/^```/!p}}' {}/../docs/users/api.md |
                              DROVER_URL={} DROVER_TOKEN={} /usr/bin/python3)",
                           DROVER_TEST_SOURCES, web.url, web.token)) == "job 1 succeeded: 42");
}

TEST_CASE("a submission with the same idempotency key takes effect once, through a crash") {
  const Dashboard web;
  const auto submit = [&](const std::string& key, const std::string& name) {
    return web.call(
        fmt::format(R"(-H 'Idempotency-Key: {}' -d '{{"command":["{}"],"hold":true}}')", key, name),
        "/jobs");
  };
  CHECK_THAT(submit("a", "true"), Contains(R"(["1"])") && EndsWith("201"));
  web.kill("server", SIGKILL);
  CHECK_THAT(web.ok(fmt::format("{} {}/readyz", kCurl, web.url)),
             Contains("away") && EndsWith("503"));
  CHECK_THAT(web.ok(fmt::format("{} {}/healthz", kCurl, web.url)), EndsWith("200"));
  web.ok("drover up");
  CHECK_THAT(submit("a", "true"), Contains(R"(["1"])"));
  CHECK_THAT(submit("b", "true"), Contains(R"(["2"])"));
  CHECK_THAT(submit("a", "false"), Contains(R"(["3"])"));
}

TEST_CASE("web tokens are stored hashed, can be revoked, expire, and make no others") {
  const Dashboard web;
  CHECK(web.sh("grep -r " + web.token + " $DROVER_DIR").status == 1);
  CHECK_THAT(web.call("-X POST", "/session"), EndsWith("403"));
  CHECK_THAT(web.refused("drover web token test"), Contains("already"));

  const std::string reader = web.ok("drover web token monitor --read-only");
  CHECK_THAT(web.call_with(reader, "", "/status"), EndsWith("200"));
  CHECK_THAT(web.call_with(reader, R"(-d '{"command":["true"]}')", "/jobs"),
             Contains("read-only") && EndsWith("403"));
  web.ok("drover web revoke monitor");
  CHECK_THAT(web.call_with(reader, "", "/status"), EndsWith("401"));
  const std::string brief = web.ok("drover web token brief --expires 1s");
  CHECK(eventually([&] { return web.call_with(brief, "", "/me").ends_with("401"); }));

  const std::string link = web.link_token();
  CHECK_THAT(web.call_with(link, "", "/status"), EndsWith("401"));
  const std::string answer = web.call_with(link, "-X POST", "/session");
  const std::string session = parse_object(answer.substr(0, answer.find('\n'))).at("token");
  CHECK_THAT(web.call_with(link, "-X POST", "/session"), EndsWith("401"));
  CHECK_THAT(web.call_with(session, "", "/status"), EndsWith("200"));

  web.ok("drover down && drover up");
  CHECK_THAT(web.call("", "/status"), EndsWith("200"));
  CHECK_THAT(web.call_with(session, "", "/status"), EndsWith("200"));
  for (const std::string& dead : {link, reader}) {
    CHECK_THAT(web.call_with(dead, "", "/status"), EndsWith("401"));
  }
}

TEST_CASE("the API refuses other sites, bad input and huge requests, and names the cause") {
  const Dashboard web;
  CHECK_THAT(web.call("-H 'Origin: http://127.0.0.1:1'", "/status"), EndsWith("403"));
  CHECK_THAT(web.call("-H 'Origin: " + web.url + "'", "/status"), EndsWith("200"));
  CHECK_THAT(web.call("", "/jobs?stat=held"), Contains("state") && EndsWith("400"));
  CHECK_THAT(web.call("", "/jobs?limit=0"), Contains("from 1 to") && EndsWith("400"));
  CHECK_THAT(web.call("", "/jobs/7"), EndsWith("404"));
  CHECK_THAT(web.call("-X POST", "/nodes/n9/drain"), Contains("no node") && EndsWith("404"));
  CHECK_THAT(web.call("-X DELETE", "/reservations/r"),
             Contains("no reservation") && EndsWith("404"));
  CHECK_THAT(web.call("-X PUT", "/jobs"), EndsWith("405"));
  CHECK_THAT(web.call("-d '{'", "/jobs"), Contains("not valid JSON"));
  CHECK_THAT(web.call(R"(-d '{"name":7}')", "/reservations"),
             Contains("wrong kind") && EndsWith("400"));
  CHECK_THAT(web.call(R"(-d '[{"command":["true"]},{"command":["true"],"cors":2}]')", "/jobs"),
             Contains("job 2 of the list") && Contains("cors"));
  web.ok(R"(head -c 9M /dev/zero > huge; head -c 1M /dev/zero | tr '\0' '[' > deep)");
  CHECK_THAT(web.call("--data-binary @huge", "/jobs"), EndsWith("413"));
  CHECK_THAT(web.call("--data-binary @deep", "/jobs"), EndsWith("400"));
  CHECK_THAT(web.call_with("wrong", "--data-binary @deep -H 'Expect: 100-continue'", "/jobs"),
             EndsWith("401"));
  CHECK(web.ok("drover jobs --all --json") == "[]");
}

TEST_CASE("the API checks a job's keys and output paths as the command line does") {
  const Dashboard web;
  CHECK_THAT(web.call(R"(-d '{"command":["true"],"cores":1,"cores":2}')", "/jobs"),
             Contains("given twice") && EndsWith("400"));
  web.ok("touch ~/file; mkdir ~/folder");
  CHECK_THAT(web.call(R"(-d '{"command":["true"],"output":"file/out"}')", "/jobs"),
             Contains("could not write"));
  CHECK_THAT(web.call(R"(-d '{"command":["echo","hi"],"output":"folder"}')", "/jobs"),
             EndsWith("201"));
  CHECK(web.ok("drover wait 1; cat ~/folder/echo-1.out") == "hi");
}

TEST_CASE("a client that trickles its request is cut off") {
  const Dashboard web;
  const Ran ran = web.sh(
      fmt::format(R"(bash -c 'exec 3<>/dev/tcp/127.0.0.1/{}; printf "GET / HTTP/1.1\r\nX: " >&3
                                       while printf x >&3; do sleep 1; done')",
                  web.url.substr(web.url.rfind(':') + 1)));
  CHECK(ran.status == 128 + SIGPIPE);
  CHECK_THAT(web.call("", "/me"), EndsWith("200"));
}

TEST_CASE("a port that is taken stops neither the cluster nor gets a login link") {
  const Dashboard first;
  const Cluster second(fmt::format("web = \"{}\"\n", first.url.substr(first.url.rfind('/') + 1)));
  CHECK_THAT(second.refused("drover web"), Contains("cannot listen"));
  second.ok("drover run -- true");
}

TEST_CASE("any address but loopback needs TLS, and tokens keep users apart") {
  NEEDS_SITE();
  const Site site(1);
  const auto configure = [&](const std::string& lines) {
    site.write("lines", lines);
    site.as_root("head", "sed -i '1e cat lines' /var/lib/drover/drover.toml");
  };
  CHECK_THAT(site.refused(site.at("login", "ann", "drover web")), Contains("no dashboard"));
  configure("web = \"0.0.0.0:15710\"\n");
  CHECK_THAT(site.refused(site.at("head", "mia", "drover reload")), Contains("needs TLS"));
  const std::string address =
      site.as_ann(R"sh(sed -n 's/^server = "\(.*\)"/\1/p' /var/lib/drover/host.toml)sh");
  site.ok(
      "openssl req -x509 -newkey ed25519 -noenc -subj /CN=head -keyout key.pem -out cert.pem "
      "-addext subjectAltName=IP:" +
      address + " && chmod a+r *.pem");
  configure(fmt::format("web_certificate = \"{0}/cert.pem\"\nweb_key = \"{0}/key.pem\"\n",
                        site.work().string()));
  site.ok(site.at("head", "drover", "drover reload && drover up"));

  const auto call = [&](const std::string& token, const std::string& options,
                        const std::string& path) {
    return site.as_ann(fmt::format(
        "{} --cacert cert.pem -H 'Authorization: Bearer {}' {} https://{}:15710/api/v1{}", kCurl,
        token, options, address, path));
  };
  const std::string ann = site.as_ann("drover web token mine");
  const std::string bob = site.ok(site.at("login", "bob", "drover web token mine"));
  CHECK_THAT(call(ann, R"(-d '{"command":["id","-un"]}')", "/jobs"), EndsWith("201"));
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(call(ann, "", "/jobs/1/output") == "ann\n\n200");
  CHECK_THAT(call(bob, "", "/jobs/1/output"), EndsWith("403"));
  CHECK_THAT(call(bob, "", "/audit"), EndsWith("403"));

  // The web daemon can read the server's key, and must not do so for a user.
  std::ignore =
      call(ann, R"(-d '{"command":["true"],"output":"/var/lib/drover/keys/server.key"}')", "/jobs");
  CHECK(site.ended("2").at("undelivered") != "null");
  CHECK(call(ann, "", "/jobs/2/output") == "200");  // The node's own copy, which is empty.

  // The lines of an attempt that runs again stay out of a file that the members share.
  site.write("retried", R"({"command":["sh","-c","echo $DROVER_ATTEMPT; [ $DROVER_ATTEMPT = 2 ]"],
                            "array":"1-2","retries":1,"output":"rows"})");
  CHECK_THAT(call(ann, "-d @retried", "/jobs"), EndsWith("201"));
  CHECK(site.as_ann("drover wait 3; cat ~/rows") == "2\n2");

  // The daemons on the server's host do not run as root, so nothing can be delivered there.
  const std::string on_head = site.ok(site.at("head", "ann", "drover web token head"));
  for (const std::string key : {"stage_out", "output"}) {
    CHECK_THAT(call(on_head, fmt::format(R"(-d '{{"command":["true"],"{}":"x"}}')", key), "/jobs"),
               Contains("from a login host"));
  }

  // A role counts only in a token from an admin host.
  CHECK_THAT(call(site.ok(site.at("login", "olga", "drover web token plain")), "-X POST",
                  "/nodes/n1/drain"),
             EndsWith("403"));
  CHECK_THAT(call(site.ok(site.at("head", "olga", "drover web token admin")), "-X POST",
                  "/nodes/n1/drain"),
             EndsWith("200"));
  CHECK_THAT(site.refused(site.at("n1", "ann", "drover web token node")), Contains("login host"));
  CHECK_THAT(site.refused(site.at("login", "bob", "drover web revoke --all --user ann")),
             Contains("only a manager"));
  site.as_manager("drover web revoke --all --user ann");
  CHECK_THAT(call(ann, "", "/me"), EndsWith("401"));
  CHECK_THAT(call(bob, "", "/me"), EndsWith("200"));
}

TEST_CASE("the API gives advice in its own terms") {
  const Dashboard web;
  CHECK_THAT(web.call(R"(-d '{"command": ["true"], "cores": 99}')", "/jobs"),
             Contains("GET /nodes shows what there is"));
  CHECK_THAT(web.call("", "/jobs/7"), Contains("GET /jobs?all=true"));
}

TEST_CASE("a long queue's jobs are counted by why they wait, in a sample") {
  const Cluster box;
  box.ok("drover submit --cores 4 --time 1h -- await go");
  REQUIRE(box.reaches("1", "running"));
  box.ok(R"(yes '{"command": ["true"], "time": "1m"}' | head -n 8000 | drover submit --from -)");
  const std::vector<Fields> counts =
      parse_list(parse_object(box.ok("drover status --json")).at("waiting"));
  CHECK(counts.at(0).at("cause") == "priority");
  CHECK(counts.at(0).at("is_estimate") == "true");
  CHECK(std::stod(counts.at(0).at("jobs")) == Approx(8000).epsilon(0.01));
}

TEST_CASE("each kind of person uses the dashboard of a shared cluster", "[.browser]") {
  NEEDS_SITE();
  const Site site(2,
                  "private_jobs = true\n[pools.cloud]\nnodes = 'cloud[1-2]'\nstart = "
                  "'/bin/true'\nstop = '/bin/true'\ncores = 1\n",
                  "gpus = ['x', 'x']\n");
  const os::Path config = site.file_on("head", "/var/lib/drover/drover.toml");
  site.write(config,
             fmt::format("web = '{0}:15710'\nweb_url = 'https://{0}:15710'\nweb_certificate = "
                         "'/tmp/web.crt'\nweb_key = '/tmp/web.key'\n{1}",
                         site.address_of("head"), site.read(config)));
  site.ok(site.at("head", "drover",
                  "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj "
                  "/CN=head -out /tmp/web.crt -keyout /tmp/web.key && drover reload && drover up"));
  run_in_browser(site, "shared_cluster.js", {{"login", "ann"}, {"login", "bob"}, {"head", "olga"}});
}

TEST_CASE("the dashboard shows the servers, and follows a change of leader", "[.browser]") {
  NEEDS_ETCD();
  const ReplicatedSite site(1, "web = '127.0.0.1:15710'\n");
  run_in_browser(site, "standbys.js", {{"head", "ann"}, {"head", "drover"}}, "head");
}

}  // namespace drover::test
