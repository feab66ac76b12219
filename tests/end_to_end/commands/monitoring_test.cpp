#include <fmt/format.h>

#include <csignal>

#include "tests/support/site.hpp"
#include "tests/support/terminal.hpp"

namespace drover::test {

TEST_CASE("events are followed from a cursor, without a gap, through a crash") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- true");
  cluster.ok("drover events --follow --json --after 0 > seen 2> /dev/null &");
  cluster.ok("drover run --array 1-20 --output /dev/null -- true");
  cluster.kill("server", SIGKILL);
  cluster.ok("drover up && drover cancel 1");
  REQUIRE(cluster.comes_to_hold("seen", "cancelled"));
  const std::string all = cluster.ok("drover events --json");
  CHECK(cluster.read("seen") == all + "\n");
  const std::string count = cluster.ok("wc -l < seen");
  CHECK(parse_object(cluster.ok("tail -1 seen")).at("cursor") == count);
  CHECK(cluster.ok("drover events --json --after 2") == cluster.ok("tail -n +3 seen"));
  CHECK(cluster.ok("drover events --after " + count).empty());
  CHECK_THAT(cluster.refused("drover events --after 9999"), Contains("the latest is " + count));
}

TEST_CASE("a cursor whose events have expired is refused") {
  const Cluster cluster("history = \"1s\"\n");
  cluster.ok("drover submit --hold -- true && drover cancel 1");
  REQUIRE(eventually([&] { return cluster.ok("drover events").empty(); }));
  CHECK_THAT(cluster.refused("drover events --follow --after 1"), Contains("comes after 2"));
}

TEST_CASE("a report sums up real jobs, and its CSV is safe in a spreadsheet") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --account '=1+1,\"' --cores 2 --mem 1G --time 10m --array 1-2 -- sleep 0.3");
  cluster.ok(
      "drover submit --account b -- false; drover submit --hold -- true; drover wait 1 2; true");
  const std::vector<Fields> rows = parse_list(cluster.ok("drover report --by account --json"));
  REQUIRE(rows.size() == 2);
  double seconds = 0;
  for (const Fields& member : parse_list(cluster.ok("drover jobs --members --json 1"))) {
    seconds += 2 * (std::stod(member.at("ended")) - std::stod(member.at("started")));
  }
  CHECK(std::stod(rows[0].at("core_hours")) * 3600 == Approx(seconds).margin(0.01));
  CHECK(rows[0].at("jobs") == "2");
  CHECK(rows[1].at("failed") == "1");
  CHECK(rows[1].at("memory_efficiency") == "null");
  CHECK_THAT(cluster.ok("drover report --by account --csv"),
             StartsWith("account,jobs,") && Contains("\n\"'=1+1,\"\"\",2,0,"));
  CHECK(cluster.ok("drover report --until 1h --json") == "[]");
  CHECK(cluster.sh("drover report --since 90d").err.empty());
  CHECK_THAT(cluster.refused("drover report --by colour"), Contains("account, queue"));
}

TEST_CASE("top follows the cluster on a terminal, and says when the server is away") {
  const Cluster cluster;
  CHECK_THAT(cluster.ok("drover top"), Contains("0 of 4") && !Contains("\x1b"));
  Terminal terminal(cluster, "drover top");
  cluster.ok("drover submit --name sleeper --cores 3 -- await go");
  CHECK(terminal.shows("3 of 4"));
  CHECK(terminal.shows("sleeper"));
  terminal.resize(24, 25);
  CHECK(terminal.shows("Cores   3 of 4"));
  cluster.kill("server", SIGKILL);
  CHECK(terminal.shows("away"));
  cluster.ok("drover up");
  CHECK(terminal.shows("sleeper"));
  terminal.type("q");
  CHECK(terminal.shows("\x1b[?1049l"));
  CHECK(terminal.exit_code() == 0);
}

TEST_CASE("the audit log has what staff did, and not what users do to their own jobs") {
  NEEDS_SITE();
  const Site site(1, "private_jobs = true\n");
  site.as_ann("drover submit --hold -- true && drover submit --hold -- true && drover cancel 1");
  site.ok(site.at("head", "olga",
                  "drover cancel 2 && drover drain n1 --note disks && ! drover abandon n1"));
  site.as_manager("drover config set queues.batch.max_time 1h && drover keys revoke n1");
  CHECK_THAT(site.refused(site.at("login", "ann", "drover audit")), Contains("only an operator"));
  CHECK(site.ok(site.at("login", "bob", "drover events")).empty());
  std::string log;
  REQUIRE(eventually([&] {
    return (log = site.as_manager("drover audit | cut -c22- | tr -s ' '")).ends_with("keys of n1");
  }));
  CHECK_THAT(log, Contains("n1 enrol key") && !Contains("job 1") &&
                      Contains("olga head cancel job 2 of ann\nolga head drain node n1: "
                               "disks\nolga head abandon node n1 (failed: ") &&
                      Contains("mia head set queues.batch.max_time = \"1h\""));
}

TEST_CASE("doctor names what is wrong, and how to mend it") {
  const Cluster cluster;
  CHECK_THAT(cluster.ok("drover doctor"), Contains("1 node up") && !Contains("problem"));
  const auto [harm, subject, words] = GENERATE(table<std::string, std::string, std::string>({
      {"echo 'histroy = 1' > $DROVER_DIR/drover.toml", "configuration", "drover.toml:1"},
      {"chmod 644 $DROVER_DIR/keys/door.key", "keys", "chmod 600"},
      {"echo > $DROVER_DIR/keys/agent.key", "keys", "damaged"},
      {"prlimit --nofile=200 --pid $(cat $DROVER_DIR/server.pid)", "limits", "ulimit"},
      {"kill $(cat $DROVER_DIR/agent.pid); until drover nodes | grep -q ' down '; do sleep 0.02; "
       "done",
       "nodes", "not connected"},
      {"drover down", "daemons", "drover up"},
      {"echo 'disk_reserve = \"900T\"' > $DROVER_DIR/drover.toml; drover down; drover up", "disk",
       "Make room"},
  }));
  cluster.ok(harm);
  const Ran ran = cluster.sh("drover doctor");
  CHECK(ran.status == 1);
  CHECK_THAT(ran.out, Contains("problem  " + subject) && Contains(words));
}

TEST_CASE("the shells complete commands, options and jobs") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- true");
  const auto completed = [&](const std::string& words) {
    return cluster.ok(fmt::format(
        R"(bash -c '. {}/../packaging/completion.bash; COMP_WORDS=(drover {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                                     _drover drover "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}"')",
        DROVER_TEST_SOURCES, words));
  };
  CHECK(completed("su") == "submit");
  CHECK(completed("web token --re") == "--read-only");
  CHECK(completed("submit --queue b") == "batch");
  CHECK(completed("release \"\"") == "1");

  cluster.ok(
      fmt::format("mkdir -p zsh/vendor bash-completion/completions && cp {0}.zsh "
                  "zsh/vendor/_drover && cp {0}.bash bash-completion/completions/drover",
                  DROVER_TEST_SOURCES "/../packaging/completion"));
  Terminal terminal(cluster, "zsh -f");
  terminal.type(
      "fpath+=($PWD/zsh/vendor); autoload compinit; compinit -u -D\ndrover fairs\t--js\t\n");
  CHECK(terminal.shows("[]"));
}

TEST_CASE("a file that has been reloaded draws no warning and a missing script does") {
  const Cluster cluster;
  cluster.ok(R"(echo '# A note.' > "$DROVER_DIR/drover.toml" && drover reload)");
  CHECK(cluster.sh("drover up").err.empty());
  cluster.ok(R"(echo 'prologue = "/nope"' >> "$DROVER_DIR/host.toml")");
  CHECK_THAT(cluster.sh("drover doctor").out, Contains("cannot run /nope"));
}

TEST_CASE("a name cannot turn the rest of a line around") {
  CHECK_THAT(Sandbox().refused(R"(drover submit --dry-run --name $'a\xe2\x80\xaeb' -- true)"),
             Contains(R"(a\u202eb)"));
}

}  // namespace drover::test
