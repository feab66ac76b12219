#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

// A sanitizer maps terabytes of address space, so under one only the CPU time is limited.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::string_view kLimits = "ulimit -t 5";
#else
constexpr std::string_view kLimits = "ulimit -t 5 -v 200000";
#endif

}  // namespace

TEST_CASE("an HTCondor submit file with a count becomes an array") {
  const Cluster cluster;
  cluster.write("show", "#!/bin/sh\nprintf '[%s]' \"$@\" \"$SEED\" $OMP_NUM_THREADS\n");
  cluster.write("job.sub", R"sub(# A sweep.
Executable = show
arguments = "$(Process) 'it''s one' ""two"""
environment = "SEED=s$(Process)"
output = out.$(Cluster).$(Process)
request_cpus = 2
request_memory = 1 GB
log = job.log
queue 3
)sub");
  CHECK_THAT(cluster.sh("drover submit job.sub && drover wait").err,
             Contains("job.sub:8: log has no effect"));
  CHECK(cluster.read("out.1.2") == "[2][it's one][\"two\"][s2][2]");
  CHECK(cluster.job("1").at("cores") == "2");
  CHECK(cluster.job("1").at("memory") == "1073741824");
}

TEST_CASE("HTCondor's queue statement takes lists, files and patterns") {
  const Cluster cluster;
  cluster.write("rows", "a, 1 2\r\nb 3\r\n");
  cluster.write("job.sub", R"(executable = /bin/echo
arguments = $(x) $(y:none)
output = out.$(Process)
queue 2 x in (p, q)
queue x,y from rows
queue x matching files ro*
queue arguments in (r)
)");
  cluster.ok("drover run job.sub");
  CHECK(cluster.ok("cat out.* | tr '\\n' /") ==
        "p none/p none/q none/q none/a 1 2/b 3/rows none/r/");
}

TEST_CASE("HTCondor's file transfer brings back what the job made or changed") {
  const Cluster cluster;
  cluster.write("data/in", "given\n");
  cluster.write("data/edited", "before\n");
  cluster.write("untouched", "same\n");
  cluster.write(
      "work",
      "#!/bin/sh\ncat in - > made.$1; touch -r in made.$1; mkdir -p folder; touch folder/inner\n"
      "[ $1 != 0 ] || echo after > edited\n");
  cluster.write("job.sub", R"(executable = work
arguments = $(Process)
input = untouched
should_transfer_files = YES
transfer_input_files = data/in, data/edited
queue 2
transfer_output_files = folder
queue
)");
  cluster.ok("drover run job.sub");
  CHECK(cluster.read("made.1") == "given\nsame\n");
  CHECK(cluster.read("edited") == "after\n");
  CHECK(cluster.ok("LC_ALL=C ls -A . folder | xargs") ==
        ".: data edited folder job.sub made.0 made.1 untouched work folder: inner");
}

TEST_CASE("HTCondor's remaps rename results, and a staged program needs no mode") {
  const Cluster cluster;
  cluster.write("work", "#!/bin/sh\necho a > a; echo b > b; ln -s b link; kill -USR1 $$\n");
  cluster.write("job.sub", R"(executable = work
transfer_output_remaps = "a = results/a.$(Process); absent = x"
queue
)");
  cluster.ok("chmod -x work && drover submit job.sub && drover wait");
  CHECK(cluster.ok("cat results/a.0 b link; test ! -e a && test ! -L link") == "a\nb\nb");
  CHECK(cluster.job("1").at("reason") == "signalled");
}

TEST_CASE("an HTCondor remap takes a file out of an output folder") {
  const Cluster cluster;
  cluster.write("work", "#!/bin/sh\nmkdir d; echo a > d/a; echo b > d/b\n");
  cluster.write("job.sub", R"(executable = work
transfer_output_files = d
transfer_output_remaps = "d/a = moved"
queue
)");
  cluster.ok("drover submit job.sub && drover wait");
  CHECK(cluster.ok("cat moved; ls d") == "a\nb");
}

TEST_CASE("HTCondor's submit files include files and the output of commands") {
  const Cluster cluster;
  cluster.write("common", "executable = /bin/echo\r\n\r\noutput = out.$(Process)\r\n");
  cluster.write("job.sub", R"(include : common
include command : echo word = run
arguments = $(word) $(Item) $(given)
queue from [1:] seq 3 |
)");
  cluster.ok("drover submit job.sub given=x && drover wait");
  CHECK(cluster.ok("cat out.*") == "run 2 x\nrun 3 x");
  cluster.write("common", "include : common\n");
  CHECK_THAT(cluster.refused("drover submit job.sub"), Contains("20 deep"));
  cluster.write("job.sub", "executable = /bin/true\nqueue from false |\n");
  CHECK_THAT(cluster.refused("drover submit job.sub"), Contains("exited with 1"));
}

TEST_CASE("what HTCondor would do otherwise is refused with its line") {
  const Sandbox box;
  for (const char* line :
       {"universe = docker", "input = absent", "cron_minute = 5", "requirements = LoadAvg < 1",
        "request_cpus = many", "arguments = $(arguments)$(a)\na = $(arguments)"}) {
    box.write("job.sub", fmt::format("executable = /bin/true\n{}\nqueue\n", line));
    CHECK_THAT(box.refused("drover submit --dry-run job.sub"), Contains("job.sub:2"));
  }
  box.write("job.sub", "executable = program\narguments = $(proccess)\nqueue\n");
  CHECK_THAT(box.refused("drover submit --dry-run job.sub"),
             Contains("is missing") && Contains("$(proccess) is not defined"));
  box.write("program", "#!/bin/sh\r\n");
  CHECK_THAT(box.refused("drover submit --dry-run job.sub"), Contains("Windows line ends"));
}

TEST_CASE("a submit file may start with #! and has no comments within lines") {
  const Cluster cluster;
  cluster.write("job.sub",
                "#!/bin/bash\nexecutable = /bin/echo\narguments = a # b\noutput = out\nqueue\n");
  cluster.ok("drover run job.sub");
  CHECK(cluster.read("out") == "a # b\n");
  cluster.write("writer", "#!/bin/bash\ncat > made <<END\nexecutable = /bin/true\nqueue\nEND\n");
  cluster.ok("drover run writer");
  CHECK(cluster.exists("made"));
  // HTCondor refuses these too.
  for (const char* line : {"request_cpus = 2 # two", "arguments = \"a b\" # c", "queue 2 # two"}) {
    cluster.write("job.sub", fmt::format("executable = /bin/true\n{}\nqueue\n", line));
    CHECK_THAT(cluster.refused("drover submit job.sub"), Contains("job.sub:2"));
  }
}

TEST_CASE("another executable or another file starts a new cluster") {
  const Cluster cluster;
  cluster.write("job.sub", R"(output = out.$(Cluster).$(Process)
executable = /bin/echo
queue 2
executable = /bin/true
queue 2
)");
  cluster.ok("drover run job.sub job.sub");
  CHECK(cluster.ok("echo out.*") ==
        "out.1.0 out.1.1 out.2.0 out.2.1 out.3.0 out.3.1 out.4.0 out.4.1");
  cluster.write("list.sub", "executable = /bin/true\noutput = $(Cluster).$(x)\nqueue x in (a b)\n");
  CHECK_THAT(cluster.refused("drover run list.sub list.sub"), Contains("submit them apart"));
}

TEST_CASE("a small submit file that expands past a bound is refused in little memory") {
  const Sandbox box;
  const std::string word(100'000, 'x');
  std::string repeats;
  while (repeats.size() < word.size()) {
    repeats += "$(a)";
  }
  for (const std::string& text : {fmt::format("a = {}\na = {}\nqueue\n", word, repeats),
                                  fmt::format("arguments = {}\nqueue 100000 x in (a b)\n", word),
                                  fmt::format("arguments = $(x)\nqueue 100000 x in ({})\n", word),
                                  std::string("queue 1000000\nqueue 1000000\n")}) {
    box.write("job.sub", "executable = /bin/true\n" + text);
    CHECK_THAT(box.refused(std::string(kLimits) + "; drover submit --dry-run job.sub"),
               Contains("job.sub:3") && (Contains("grows too long") || Contains("pass the limit")));
  }
}

TEST_CASE("the option --arch replaces the processor to which an HTCondor job keeps") {
  const Sandbox box;
  box.write("job.sub", "executable = /bin/true\nqueue\n");
  const std::string submit = "drover submit --dry-run --json ";
  CHECK_THAT(box.ok(submit + "job.sub"), Contains("\"arch=" + box.ok("uname -m") + "\""));
  CHECK_THAT(box.ok(submit + "--arch riscv64 job.sub"), Contains(R"("constraints":["riscv64"])"));
}

}  // namespace drover::test
