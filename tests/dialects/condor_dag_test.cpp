#include <fmt/core.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/sandbox.hpp"

// The expected values are what DAGMan 23.9.6 gives. See tests/differential/dagman.py.
namespace drover::test {
namespace {

/// The program `note` adds its arguments to the file `trace`. A last one such as exit=3 or kill=9
/// says how it ends, and await=FILE when.
void write_dag(const Sandbox& box, const std::string& dag) {
  box.write("note", fmt::format(R"(#!/bin/sh
echo "$*" >>'{0}/trace'
for last; do :; done
case $last in
  exit=*) exit ${{last#*=}} ;;
  kill=*) kill -${{last#*=}} $$ ;;
  await=*) exec '{0}/../bin/await' ${{last#*=}} ;;
esac
)",
                                box.work().native()));
  box.write("a.sub", "executable = note\narguments = $(JOB) $(a)\nqueue $(n:1)\n");
  box.write("x.dag", dag);
}

/// Runs x.dag to its end, and returns the trace with a slash after each line.
std::string run_dag(const Cluster& cluster) {
  cluster.ok("drover submit x.dag");
  return cluster.ok("drover wait >/dev/null 2>&1; tr '\\n' / <trace");
}

std::string states_by_step(const Cluster& cluster) {
  std::map<std::string, std::string> states;
  for (const Fields& job : parse_list(cluster.ok("drover jobs --all --json"))) {
    states[job.at("step")] = job.at("state");
  }
  std::string text;
  for (const auto& [step, state] : states) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", step, state);
  }
  return text;
}

}  // namespace

TEST_CASE("a DAG's nodes run after their parents, as one campaign") {
  const Cluster cluster;
  write_dag(
      cluster,
      "\xEF\xBB\xBF# The order of lines is free.\r\nparent A \\\r\n  child B\r\nJob C a.sub\r\n"
      "JOB B a.sub\r\nJOB A a.sub\r\nPARENT A B CHILD C\r\n");
  CHECK(run_dag(cluster) == "A/B/C/");
  CHECK(cluster.job("3").at("name") == "C");
  CHECK(cluster.job("3").at("campaign") == "x-1");
  cluster.ok("mv x.dag plan && drover submit --campaign mine plan");
  CHECK(cluster.job("4").at("campaign") == "mine");
}

TEST_CASE("a DAG's final node waits for all others, and a retry runs only what is left") {
  const Cluster cluster;
  write_dag(cluster, R"(JOB A check.sub
JOB B a.sub
JOB C a.sub
FINAL F a.sub
VARS B a="await=go"
PARENT A B CHILD C
)");
  cluster.write("check.sub", "executable = /bin/cat\narguments = mended\nqueue\n");
  cluster.ok("drover submit x.dag");
  REQUIRE(cluster.reaches("1", "failed"));
  CHECK(cluster.state("4") == "waiting");
  cluster.write("go", "");
  CHECK(cluster.ended("4").at("state") == "succeeded");
  CHECK(states_by_step(cluster) == "A:failed B:succeeded C:cancelled F:succeeded");
  cluster.ok("touch mended && drover retry --campaign x-1 && drover wait --campaign x-1");
  CHECK_THAT(cluster.read("trace"), StartsWith("B await=go\nF\nC\n"));
}

TEST_CASE("a DAG's variables come before the submit file, unless they are appended") {
  const Cluster cluster;
  write_dag(cluster, R"dag(JOB A b.sub
JOB B b.sub
JOB C b.sub
JOB D b.sub
VARS A a="lost"
VARS ALL_NODES a="all"
VARS B a = "\"\"q\"\"\\$(JOB)" c="1"
VARS C APPEND a="v" c="1"
VARS D APPEND a="$(a)+$(RETRY)"
PARENT A CHILD B
PARENT B CHILD C
PARENT C CHILD D
)dag");
  cluster.write("note", "#!/bin/sh\nprintf '%s\\n' \"$*\" >>trace\n");
  cluster.write("b.sub", R"sub(executable = note
a = $(a).file
if defined c
  b = set
endif
arguments = "$(a) $(b)"
queue
)sub");
  CHECK(run_dag(cluster) == R"(all.file/"q"\B.file set/v/.file+0/)");
}

TEST_CASE("a DAG's retry repeats the PRE script, the job and the POST script") {
  const Cluster cluster;
  write_dag(cluster, R"dag(JOB A a.sub
VARS A a="$(RETRY) kill=9"
RETRY A 1
SCRIPT PRE A note pre $JOB $retry $MAX_RETRIES x$JOB {x}
SCRIPT POST A note post $NODE $RETURN $JOBID exit=4
)dag");
  CHECK(run_dag(cluster) ==
        "pre A 0 1 x$JOB {x}/A 0 kill=9/post A -9 1.0 exit=4/"
        "pre A 1 1 x$JOB {x}/A 1 kill=9/post A -9 1.0 exit=4/");
  CHECK(cluster.job("1").at("exit_code") == "4");
}

TEST_CASE("a DAG's scripts decide how a node ends, and UNLESS-EXIT stops its retries") {
  const Cluster cluster;
  write_dag(cluster, R"(JOB A a.sub
JOB B a.sub
JOB C a.sub
VARS A a="exit=1"
SCRIPT POST ALL_NODES note post $RETURN
SCRIPT PRE B note pre exit=3
RETRY ALL_NODES 5 UNLESS-EXIT 3
PARENT A CHILD B
PARENT B CHILD C
)");
  CHECK(run_dag(cluster) == "A exit=1/post 1/pre exit=3/");
  CHECK(states_by_step(cluster) == "A:succeeded B:failed C:cancelled");
}

TEST_CASE("a DAG's UNLESS-EXIT may name the signal that ends a job or a script") {
  const Cluster cluster;
  write_dag(cluster, R"(JOB A a.sub
JOB B a.sub
VARS A a="kill=9"
SCRIPT PRE B note pre kill=9
RETRY ALL_NODES 1 UNLESS-EXIT -9
)");
  cluster.ok("drover submit x.dag");
  CHECK(cluster.ended("1").at("attempts") == "1");
  CHECK(cluster.ended("2").at("attempts") == "1");
}

TEST_CASE("each try of a DAG's node gives its job the retries of its submit file") {
  const Cluster cluster;
  write_dag(cluster, "JOB A a.sub\nVARS A a=\"exit=1\" max_retries=\"1\"\nRETRY A 1\n");
  CHECK(run_dag(cluster) == "A exit=1/A exit=1/A exit=1/A exit=1/");
}

TEST_CASE("the scripts of a DAG's node with several jobs run once") {
  const Cluster cluster;
  write_dag(cluster, R"(JOB A a.sub
JOB B a.sub
JOB C a.sub
VARS ALL_NODES n="2" a="exit=1"
SCRIPT PRE A note pre
SCRIPT POST A note post
SCRIPT POST C note never
PARENT A CHILD B
PARENT B CHILD C
)");
  CHECK(run_dag(cluster) == "pre/A exit=1/A exit=1/post/B exit=1/B exit=1/");
  CHECK(states_by_step(cluster) ==
        "A:failed A+POST:succeeded A+PRE:succeeded B:failed C:cancelled C+POST:cancelled");
}

TEST_CASE("a DAG's category starts its nodes one by one, in order of priority") {
  const Cluster cluster;
  write_dag(cluster, R"(JOB A a.sub
JOB B a.sub
JOB C a.sub
VARS C a="await=go"
PRIORITY C 5
PRIORITY A -2
CATEGORY ALL_NODES slow
MAXJOBS slow 1
)");
  cluster.ok("drover submit x.dag");
  REQUIRE(cluster.reaches("3", "running"));
  CHECK(states_by_step(cluster) == "A:waiting B:waiting C:running");
  cluster.ok("touch go && drover wait");
  CHECK(cluster.read("trace") == "C await=go\nB\nA\n");
}

TEST_CASE("a DAG's node may have its own folder, no job, or files that are yet to be made") {
  const Cluster cluster;
  write_dag(cluster, R"(JOB A absent.sub NOOP
JOB B absent.sub DONE
JOB C "c d.sub" DIR d
SCRIPT POST A prepare
SCRIPT POST C ../note post
PARENT A B CHILD C
)");
  cluster.write("prepare", "#!/bin/sh\nmkdir d/new; echo given >d/new/in; cp /bin/cat d/cat\n");
  cluster.write("d/more", "executable = cat\n");
  cluster.write("d/x.dat", "");
  cluster.write(
      "d/c d.sub",
      "include : more\ninitialdir = new\ninput = in\noutput = $(Item).out\nqueue matching *.dat\n");
  CHECK_THAT(cluster.sh("drover submit --dry-run x.dag").err,
             Contains("misses what the DAG makes later"));
  CHECK(run_dag(cluster) == "post/");
  CHECK(cluster.read("d/new/x.dat.out") == "given\n");
  CHECK(states_by_step(cluster) == "A:succeeded C:succeeded");
}

TEST_CASE("what a DAG cannot do here is refused with its name and its line") {
  const Sandbox box;
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"SPLICE S other.dag", "x.dag:2: SPLICE is not supported; copy"},
      {"subdag external S other.dag", "x.dag:2: SUBDAG is not supported"},
      {"ABORT-DAG-ON A 3", "x.dag:2: ABORT-DAG-ON is not supported"},
      {"CONFIG dagman.config", "x.dag:2: CONFIG is not supported"},
      {"JOB B {\nexecutable = note\nqueue\n}", "x.dag:2: an inline submit description"},
      {"SCRIPT DEFER 4 10 PRE A note", "x.dag:2: SCRIPT DEFER is not supported"},
      {"SCRIPT POST A note $DAG_STATUS", "x.dag:2: '$DAG_STATUS' is not supported"},
      {"VARS A a=\"$(FAILED_COUNT)\"", "x.dag:2: $(FAILED_COUNT) is not supported"},
      {"SCRIPT PRE A note $RETURN", "x.dag:2: $RETURN is known only to a POST script"},
      {"SCRIPT PRE A absent", "absent' is missing"},
      {"VARS A n=\"2\"\nSCRIPT POST A note $RETURN", "x.dag:3: $RETURN is not supported"},
      {"VARS A n=\"2\"\nSCRIPT PRE A note\nRETRY A 1", "RETRY together with SCRIPT"},
      {"VARS A on_exit_hold=\"ExitCode == 1\"\nRETRY A 1", "cannot be combined"},
      {"VARS A request_cpus=\"1 + $(RETRY)\"\nRETRY A 1", "x.dag:2: request_cpus: this is needed"},
      {"JOB B absent.sub", "x.dag:2: node 'B': there is no submit file 'absent.sub'"},
      {"JOB B twice.sub", "twice.sub:3: DAGMan would leave out this second queue"},
      {"JOB A a.sub", "x.dag:2: line 1 has a node 'A' already"},
      {"PARENTS A", "x.dag:2: 'PARENTS' is no command of DAGMan; did you mean 'PARENT'?"},
      {"PARENT A CHILD B", "x.dag:2: there is no node 'B'"},
      {"JOB B a.sub\nPARENT A CHILD B\nPARENT B CHILD A", "'A' waits for 'B' waits for 'A'"},
      {"FINAL F a.sub\nRETRY F 1", "x.dag:3: the FINAL node 'F' cannot be named in RETRY"},
      {"RETRY A 1 # once", "x.dag:2: '# once' does not belong here; a comment"},
      {"VARS A a=1", "x.dag:2: 'a' needs a value in double quotes"},
      {"VARS A a=\"x\\", "x.dag:2: the value of 'a' is never closed"},
      {"MAXJOBS slow 0", "x.dag:2: MAXJOBS needs a whole number from 1"}};
  box.write("twice.sub", "executable = note\nqueue\nqueue\n");
  for (const auto& [lines, message] : refusals) {
    write_dag(box, "JOB A a.sub\n" + lines + "\n");
    CHECK_THAT(box.refused("drover submit --dry-run --offline x.dag"), Contains(message));
  }
}

TEST_CASE("what has no effect in a DAG draws one warning") {
  const Sandbox box;
  write_dag(box, R"(JOB A a.sub
JOB B a.sub
VARS A a="1" colour="red"
VARS B a="2" colour="blue" priority="2"
PRIORITY B 1
CATEGORY ALL_NODES free
MAXJOBS empty 1
)");
  box.write("x.dag.rescue001", "DONE A\n");
  const std::string warnings = box.ok("drover submit --dry-run --offline x.dag 2>&1 >/dev/null");
  for (const char* text : {"x.dag:3: colour has no effect", "x.dag:5: PRIORITY has no effect",
                           "x.dag:6: the category 'free' has no effect",
                           "x.dag:7: MAXJOBS has no effect", "a rescue file has no effect"}) {
    CHECK_THAT(warnings, Contains(text));
  }
  CHECK_THAT(warnings, !Contains("x.dag:4"));
}

TEST_CASE("no script or submit file is taken for a DAG") {
  const Cluster cluster;
  cluster.write("script.dag", "#!/bin/sh\ntouch one\n");
  cluster.write("plain", "job a b\ntouch two\n");
  cluster.write("submit.dag", "job = three\nexecutable = /bin/touch\narguments = $(job)\nqueue\n");
  cluster.ok("drover run script.dag plain submit.dag");
  CHECK(cluster.ok("ls one two three | xargs") == "one three two");
}

TEST_CASE("a large DAG reads its files once, and one that is too large is refused") {
  const Sandbox box;
  std::string nodes;
  std::string parents = "PARENT";
  std::string children = " CHILD";
  for (int number = 0; number < 3000; ++number) {
    nodes += fmt::format("JOB p{0} b.sub\nJOB c{0} b.sub\n", number);
    parents += fmt::format(" p{}", number);
    children += fmt::format(" c{}", number);
  }
  // The comment makes the file larger than a script may be.
  write_dag(box, nodes + parents + children + "\n#" + std::string(5'000'000, '-') + "\n");
  box.write("b.sub", "include command : ./note read\nexecutable = note\nqueue\n");
  CHECK(box.ok("drover submit --dry-run --offline x.dag | grep -cE '^([pc][0-9]|.JOIN)'") ==
        "6001");
  CHECK(box.read("trace") == "read\n");
  box.ok("truncate -s 65M x.dag");
  CHECK_THAT(box.refused("drover submit --dry-run --offline x.dag"), Contains("for a DAG"));
}

}  // namespace drover::test
