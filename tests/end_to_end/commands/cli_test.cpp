#include <future>

#include "core/base/text.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("run starts a cluster and runs the examples") {
  const Sandbox box;
  const std::string shown = box.ok("cp '" DROVER_TEST_SOURCES
                                   "/../examples'/*.{sh,csv,jsonl} . && "
                                   "drover run --campaign example --from campaign.jsonl");
  // At r = 4 the exponent is ln 2.
  CHECK_THAT(shown,
             Contains("4.00    0.693") && Contains("3.50   -0.87") && EndsWith("17 succeeded."));
}

TEST_CASE("run fails and shows the output if a job does") {
  const Cluster cluster;
  cluster.write("good", "true\n");
  cluster.write("bad", "printf 'it broke \\033[2J'; exit 3\n");
  cluster.write("wide", "#DROVER --cores 64\ntrue\n");
  const Ran ran = cluster.sh("drover run good bad");
  CHECK(ran.status == 1);
  CHECK_THAT(ran.out, Contains("exited with code 3") && Contains("it broke \\x1b[2J") &&
                          Contains("1 succeeded, 1 failed."));
  CHECK_THAT(cluster.refused("drover run --chain good wide"),
             Contains("wide: the job can never run"));
  CHECK(cluster.job("3").at("attempts") == "0");
}

TEST_CASE("a dry run needs no server and gives null for what is not asked") {
  const Sandbox box;
  box.write(
      "job",
      "#!/bin/sh\n#DROVER --cores=2 --time 90m  # a comment\n#DROVER --name 'my job'\ntrue\n");
  const Fields asked =
      parse_object(box.ok("drover submit --dry-run --json --time 1:00:00 --mem 1.5G job"));
  CHECK(asked.at("name") == "my job");
  const Ran odd = box.sh(
      R"(drover submit --dry-run --offline --json --from - <<< '{"command":["a"],"cores":2.0,"start_after":1.8e9,"output":"~/gone/x"}')");
  CHECK(parse_list(odd.out).at(0).at("cores") == "2");
  CHECK(parse_list(odd.out).at(0).at("start_after") == "1800000000");
  CHECK(odd.err.empty());
  CHECK(asked.at("cores") == "2");
  CHECK(asked.at("time_limit") == "3600");
  CHECK(asked.at("memory") == "1610612736");
  for (const char* key : {"queue", "nodes", "array_size"}) {
    CHECK(asked.at(key) == "null");
  }
}

TEST_CASE("bad input is refused with its place and a fix") {
  const Sandbox box;
  box.write("typo", "#!/bin/sh\n#DROVER --core 2\ntrue\n");
  box.write("huge", std::string(5'000'000, '#'));
  box.write("empty", "\n");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"typo", "typo:2: '--core' is not an option"},
      {"huge", "larger than the limit of 4M"},
      {"empty", "is empty"},
      {"/bin/true", "drover submit -- PROGRAM"},
      {"missing", "put -- before it"},
      {"typo --output kept", "Drover's options go before the script"},
      {"typo --steps 5", "the script's own after --"},
      {"--output slurm-%j.out -- true", "use {job}"},
      {"--time soon -- true", "--time: 'soon' is not a duration; write it like 90m"},
      {"--time 0 -- true", "the time limit must be"},
      {"--mem 512 -- true", "as in 512M"},
      {"--cores 0 -- true", "from 1 to"},
      {"--array 9-1 -- true", "write 1-9"},
      {"--start-after 2027-02-30 -- true", "is not a time"},
      {"--output '{jobid}' -- true", "unknown placeholder"},
      {"--dir nowhere -- true", "does not exist"},
      {"--name $'a\\nb' -- true", "'a\\x0ab' contains a control character"},
      {R"(--from - <<< '{"command":"ls -l"}')", R"(-:1: "command" must be a list of strings)"},
      {R"(--from - <<< $'{"command":["a"]}\n{"command":["a"],"core":1}')",
       "-:2: 'core' is not a key"},
      {R"(--from - <<< '{"command":["a"],}')", "-:1: not valid JSON"},
      {R"(--from - <<< '{"command":["a\u0000"]}')", "NUL"},
      {R"(--from - <<< '{"command":["a"],"cores":1,"cores":2}')", "'cores' is given twice"},
      {R"(--from - <<< '{"command":["a"],"env":{"A":"1","A":"2"}}')", "'A' is given twice"},
      {R"(--from - <<< '{"command":["a"],"mail_to":"a","Mail-To":"b"}')",
       "'mail-to' is given twice"},
      {R"(--from - <<< '{"command":["a"],"Command":["b"]}')", "'command' is given twice"},
      {"--checkpoint USR1:85 --scratch -- true", "would lose its checkpoints"},
      {"--hold --checkpoint USR1:85 --stage-in s --stage-out s:other -- true",
       "would lose its checkpoints"},
      {"--from /dev/null", "holds no jobs"}};
  for (const auto& [arguments, message] : cases) {
    CHECK_THAT(box.refused("drover submit --dry-run " + arguments), Contains(message));
  }
  CHECK(box.sh("drover submit --colour").status == 2);
  CHECK(box.sh("drover cancel").status == 2);
}

TEST_CASE("files saved on Windows work as clean ones do") {
  const Cluster cluster;
  cluster.write("job",
                "\xEF\xBB\xBF\r\n#!/bin/bash\r\n\r\n\t#DROVER\t--cores\t2\r\necho $DROVER_CORES "
                "${BASH_VERSION:+bash} $A\r\n");
  cluster.write("jobs",
                "\xEF\xBB\xBF{\"script\":\"job\",\"Output\":\"out\",\"env\":{\"A\":\"b\"},\"time\":"
                "60}\r\n\r\n");
  cluster.ok("drover run --from jobs");
  CHECK(cluster.read("out") == "2 bash b\n");
  CHECK(cluster.job("1").at("time_limit") == "60");
}

TEST_CASE("tables align and only a terminal gets colour and progress") {
  const Cluster cluster;
  cluster.ok("drover submit --hold --name 'wörk' --mem 1.5G --time 90m -- true");
  cluster.ok("drover submit --hold --name longer --cores 4 -- await go");
  CHECK(cluster.ok("drover jobs | sed -E 's/ +(USER|'$(id -un)') +/ /'") ==
        "ID  NAME QUEUE  STATE  CORES   MEM  LIMIT  RAN  NOTE\n"
        "1   wörk batch  held       1  1.5G  1h30m    -\n"
        "2   longer batch  held       4     -      -    -");
  CHECK(
      cluster.ok(
          "drover jobs | LC_ALL=C.UTF-8 sed 's/batch.*//; s/QUEUE.*//; s/./x/g' | uniq | wc -l") ==
      "1");
  CHECK_THAT(cluster.ok("script -qec 'drover jobs' /dev/null"), Contains("\x1b[33mheld\x1b[0m"));
  CHECK_THAT(cluster.ok("NO_COLOR=1 script -qec 'drover jobs' /dev/null"), !Contains("\x1b"));

  cluster.ok("drover release 1 && drover wait 1 && drover release 2");
  auto waiter = std::async(std::launch::async,
                           [&] { return cluster.sh("script -qfec 'drover wait 1 2' screen"); });
  CHECK(eventually(
      [&] { return cluster.read("screen").find("............] 1/2") != std::string::npos; }));
  cluster.write("go", "");
  CHECK(waiter.get().status == 0);
}

TEST_CASE("logs follows a job from before its start to its end") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- sh -c 'echo one; await go; echo two'");
  CHECK_THAT(cluster.refused("drover logs 1"), Contains("has not started"));
  auto follower =
      std::async(std::launch::async, [&] { return cluster.sh("drover logs -f 1 > seen"); });
  cluster.ok("drover release 1");
  CHECK(eventually([&] { return cluster.read("seen") == "one\n"; }));
  cluster.write("go", "");
  CHECK(follower.get().status == 0);
  CHECK(cluster.read("seen") == "one\ntwo\n");
}

TEST_CASE("wait with no ids covers jobs that jobs submit") {
  const Cluster cluster;
  cluster.ok("drover submit -- drover submit -- drover submit -- touch last && drover wait");
  CHECK(cluster.exists("last"));
}

TEST_CASE("every command has examples and prints JSON") {
  const Cluster cluster;
  for (const std::string command : {"run", "submit", "jobs", "wait", "why", "logs", "cancel",
                                    "hold", "release", "status", "nodes", "queues", "up", "down"}) {
    CHECK_THAT(cluster.ok("drover " + command + " --help"),
               Contains("Examples:\n  drover " + command) && Contains("--json"));
  }
  CHECK(parse_list(cluster.ok(R"(drover run --json --name $'\xff' -- echo hi)")).at(0).at("name") ==
        "\uFFFD");
  CHECK(parse_list(cluster.ok("drover logs --json 1")).at(0).at("text") == "hi\n");
  CHECK(parse_list(cluster.ok("drover submit --json --hold -- true")).at(0).at("id") == "2");
  CHECK(parse_list(cluster.ok("drover cancel --json --all")).at(0).at("error") == "null");
  CHECK(parse_list(cluster.ok("drover queues --json")).at(0).at("name") == "batch");
  CHECK_THAT(parse_object(cluster.ok("drover status --json")).at("jobs"),
             Contains(R"("succeeded":1)"));
  CHECK(cluster.sh("drover jobs --all > /dev/full").status == 1);
  CHECK(parse_object(cluster.ok("drover down --json")).at("stopped") == "true");
}

TEST_CASE("an unknown word is named with the nearest known one") {
  const Sandbox box;
  box.write("a.sh", "true\n");
  box.write("typo.sh", "#DROVER --walltime 1h\ntrue\n");
  for (const auto& [command, word, nearest] :
       {std::tuple("drover submit --cpus 4 a.sh", "--cpus", "--cores"),
        {"drover submit --name x --memory=1G a.sh", "--memory", "--mem"},
        {"drover jobs -u root", "-u", "--user"},
        {"drover sumbit a.sh", "sumbit", "submit"},
        {"drover help sumbit", "sumbit", "submit"},
        {"drover kill 1", "kill", "cancel"},
        {"drover web tokn x", "tokn", "token"},
        {"drover submit typo.sh", "--walltime", "--time"},
        {"sbatch --partiton=x a.sh", "--partiton=x", "--partition"}}) {
    CHECK_THAT(box.refused(command), Contains(fmt::format("'{}' is not", word)) &&
                                         Contains(fmt::format("did you mean '{}'?", nearest)));
  }
  CHECK(box.ok("drover help") == box.ok("drover --help"));
  CHECK(box.ok("drover help submit") == box.ok("drover submit --help"));
}

TEST_CASE("a small bare time limit is seconds and draws a note") {
  const Sandbox box;
  const Ran ran = box.sh("drover submit --dry-run --json --time 30 -- true");
  CHECK(parse_object(ran.out).at("time_limit") == "30");
  CHECK_THAT(ran.err, Contains("means 30 seconds; write 30m for minutes"));
  box.write("job", "#DROVER --time 90\ntrue\n");
  CHECK_THAT(box.sh("drover submit --dry-run job").err, Contains("job:1: --time 90 means"));
  CHECK(box.sh("drover submit --dry-run --offline --time 30s -- true; drover submit --dry-run "
               "--offline --time 3600 -- true")
            .err.empty());
}

TEST_CASE("a job that could not start is refused at submission") {
  const Cluster cluster;
  cluster.write("a.sh", "#!/bin/sh\n");
  cluster.write("x.py", "print(1)\n");
  cluster.write("crlf.sh", "#!/bin/sh\r\n");
  const std::string large(200'000, 'x');
  cluster.write("variable", fmt::format(R"({{"command":["true"],"env":{{"BIG":"{}"}}}})", large));
  cluster.write("argument", fmt::format(R"({{"command":["true","{}"]}})", large));
  cluster.ok("chmod -x a.sh");
  for (const auto& [command, message] :
       {std::pair("drover submit -- ./a.sh", "chmod +x"),
        {"drover submit -- ./absent", "is missing"},
        {"drover submit -- ./crlf.sh", "Windows line ends"},
        {"drover submit x.py", "#!/usr/bin/env python3"},
        {"drover submit -- ./x.py", "has no #! line"},
        {"qsub x.py", "has no #! line"},
        {"drover submit --from variable", "the variable 'BIG' takes"},
        {"drover submit --from argument", "an argument takes"},
        {"drover submit --start-after 2189-01-02 -- true", "and 2188"}}) {
    CHECK_THAT(cluster.refused(command), Contains(message));
  }
  CHECK(cluster.ok("drover submit -- cp /bin/true built") == "1");
  cluster.ok("drover submit --after-ok 1 -- ./built; drover wait 2");
}

TEST_CASE("a narrow terminal cuts no value and no word") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --name a-name-that-is-long-enough-to-push-the-rest-out --time 1h30m -- await "
      "go");
  cluster.ok("drover submit --after-ok 1 -- true");
  REQUIRE(cluster.reaches("1", "running"));
  const size_t columns = GENERATE(80, 64, 57, 40);
  const auto shown = [&](const std::string& command) {
    const std::string screen = cluster.ok(
        fmt::format("NO_COLOR=1 script -qec 'stty cols {}; {} </dev/null' /dev/null | tr -d '\\r'",
                    columns, command));
    for (const std::string_view line : split(screen, '\n')) {
      CAPTURE(screen);
      CHECK(line.size() <= columns);
    }
    return screen;
  };
  const std::string jobs = shown("drover jobs");
  CHECK_THAT(jobs, Contains(" 1h30m") && Contains("a-name-th") && Contains("for job 1 to succeed"));
  const std::string top = shown("drover top");
  CHECK((top.find("LIMIT") == std::string::npos) == (top.find(" 1h") == std::string::npos));
  CHECK((top.find(" 1h") == top.find(" 1h30m")));
  CHECK((columns < 80 || top.find(" RAN") != std::string::npos));
}

TEST_CASE(
    "every front end refuses a program that is not executable, and a submit file as a script") {
  const Cluster cluster;
  cluster.ok(
      R"(echo true > a.sh && printf '#!/bin/bash\nexecutable = /bin/true\nqueue\n' > a.sub)");
  for (const char* command : {"bsub ./a.sh", "bsub './a.sh 1'", "qsub -- $PWD/a.sh"}) {
    CHECK_THAT(cluster.refused(command), Contains("chmod +x"));
  }
  CHECK_THAT(cluster.refused(R"(echo '{"script": "a.sub"}' | drover submit --from -)"),
             Contains("submit file"));
}

}  // namespace drover::test
