#include <fmt/format.h>

#include <csignal>

#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a sweep's values reach the command as arguments and variables, and never a shell") {
  const Cluster cluster;
  cluster.write("t.csv",
                "Sample ID,k\n\"a, \"\"b\"\"\",1\n$(touch x); {index},2\n\"two\nlines\",\n");
  cluster.write("show.sh", R"(printf '<%s>' "$@" "$sample_id")");
  CHECK(cluster.ok("drover submit --each t.csv show.sh {sample_id} k={K} '{{k}}' '{print $1}'") ==
        "1");
  cluster.ok("drover wait 1");
  CHECK(cluster.ok("drover logs '1[1]'") == R"(<a, "b"><k=1><{k}><{print $1}><a, "b">)");
  CHECK(cluster.ok("drover logs '1[2]'") ==
        "<$(touch x); {index}><k=2><{k}><{print $1}><$(touch x); {index}>");
  CHECK(cluster.ok("drover logs '1[3]'") == "<two\nlines><k=><{k}><{print $1}><two\nlines>");
  CHECK_FALSE(cluster.exists("x"));
  CHECK(cluster.job("1[1]").at("row") == R"({"k":"1","sample_id":"a, \"b\""})");
}

TEST_CASE("a table gives the same rows however it was saved") {
  const Cluster cluster;
  for (const char* table :
       {"a,b\n1,x y\n2,é\n", "\xEF\xBB\xBF\"A\",\"B\"\r\n1,x y\r\n\r\n2,é\r\n,\r\n",
        "a\tb\n1\tx y\n2\té", "sep=;\ra;b;\r1;x y;\r2;é;\r",
        "{\"a\":1,\"b\":\"x y\"}\r\n\n{\"b\":\"é\",\"a\":2}\n"}) {
    INFO(table);
    cluster.write("table", table);
    const std::string id = cluster.ok("drover submit --hold --each table -- true");
    CHECK(cluster.ok("drover jobs --members --json " + id + " | jq -c 'map(.row)'") ==
          R"([{"a":"1","b":"x y"},{"a":"2","b":"é"}])");
  }
}

TEST_CASE("a table's values keep their spelling") {
  const Cluster cluster;
  const auto first_row = [&](const std::string& table) {
    cluster.write("table", table);
    return cluster.job(cluster.ok("drover submit --hold --each table -- true") + "[1]").at("row");
  };
  CHECK(first_row(R"({"v":1.10,"w":[1.5]})") == R"({"v":"1.10","w":"[1.5]"})");
  CHECK(first_row("a\tb, c, d\n5\" disk\tx,y\n") == R"({"a":"5\" disk","b_c_d":"x,y"})");
}

TEST_CASE("a bad table is refused with the cause, and nothing is queued") {
  const Cluster cluster;
  const auto refusal = [&](const std::string& table, const std::string& rest) {
    cluster.write("t.csv", table);
    return cluster.refused("drover submit --each t.csv " + rest);
  };
  CHECK_THAT(refusal("sample,k\na,1\n", "-- echo {smaple}"),
             Contains("smaple") && Contains("sample, k"));
  CHECK_THAT(refusal("a,b\n1,2\n3\n", "-- true"), Contains("row 2") && Contains("2 columns"));
  CHECK_THAT(refusal("a\tb\n1\t\"x\n2\ty\n", "-- true"),
             Contains("row 1: a quote is never closed"));
  CHECK_THAT(refusal("a,b\n1,\"x\n2,\"y\"\n", "-- true"),
             Contains("row 1: a quote is out of place"));
  CHECK_THAT(refusal("a\n1\n", "--output-log a --output b -- true"), Contains("--output-log"));
  CHECK_THAT(refusal("a,b\n", "-- true"), Contains("no rows"));
  CHECK_THAT(refusal("a\n\xE9\n", "-- true"), Contains("UTF-8"));
  CHECK_THAT(refusal("m\n1G\nlots\n", "--mem {m} -- true"), Contains("row 2") && Contains("lots"));
  CHECK_THAT(refusal("q\nbatch\n", "--queue {q} -- true"), Contains("same for all members"));
  CHECK_THAT(refusal("f\nx\nx\n", "--stage-out out:{f} -- true"), Contains("row 2"));
  CHECK_THAT(refusal("f,n\n,1\n", "--output {f}/{index} -- true"), Contains("its f is empty"));
  CHECK_THAT(refusal("a\n1\n", "--env a=2 -- true"), Contains("a is a column"));
  CHECK_THAT(refusal("f\nmissing\n", "--stage-in {f} -- true"), Contains("missing"));
  CHECK(cluster.ok("drover jobs --all --ids").empty());
}

TEST_CASE("each row has its own request and files, through a crash") {
  const Cluster cluster;
  cluster.ok(
      "echo n,cores,mem > t.csv; for n in $(seq 150); do echo $n > in$n; echo $n,$((n % 3 + "
      "1)),${n}0M; done >> t.csv");
  cluster.ok(
      "drover submit --hold --each t.csv --cores {cores} --mem {mem} --stage-in in{n}:in "
      "--stage-out out:res/{n} "
      "--output /dev/null -- sh -c 'echo $(cat in) $DROVER_CORES > out'");
  cluster.kill("server", SIGKILL);
  cluster.ok("drover up");
  CHECK(cluster.job("1[100]").at("memory") == std::to_string(1000 << 20));
  cluster.ok("drover release 1 && drover wait 1");
  CHECK(cluster.ok("cat res/{1..150}") ==
        cluster.ok("tail -n +2 t.csv | cut -d, -f1,2 | tr , ' '"));
}

TEST_CASE("lines from standard input become members, which show them") {
  const Cluster cluster;
  cluster.ok(R"(printf 'a b\r\n\n--help\n' | drover submit --each-line - -- test {line} = 'a b')");
  CHECK_THAT(cluster.ended("1").at("members"),
             Contains(R"("succeeded":1)") && Contains(R"("failed":1)"));
  CHECK_THAT(cluster.ok("drover jobs --members 1"), Contains("a b"));
  CHECK_THAT(cluster.ok("drover why '1[2]'"), Contains("--help"));
  CHECK_THAT(cluster.sh("drover wait '1[2]'").err, Contains("1[2] (--help)"));
}

TEST_CASE("a sweep that is going wrong is held, and a retry lets it go on") {
  const Cluster cluster;
  cluster.ok(
      "seq 20 | drover submit --each-line - --campaign c --max-running 1 --max-failures 10% -- "
      "test -e mended");
  REQUIRE(cluster.reaches("1", "held"));
  CHECK_THAT(cluster.job("1").at("members"), Contains(R"("failed":2)") && Contains(R"("held":18)"));
  CHECK_THAT(cluster.ok("drover why 1"), Contains("drover retry") && Contains("2 exit 1"));
  CHECK_THAT(cluster.ok("drover why --campaign c"), Contains("Job 1 is held for its failures"));
  cluster.ok("touch mended; drover retry 1 && drover wait 1");
}

TEST_CASE("a sweep can drop the output of successes, and the files of failures") {
  const Cluster cluster;
  cluster.ok(
      "echo good | tee r0 > r1; printf '0\n1\n' | drover submit --each-line - --keep-output failed "
      "--output o{line} "
      "--stage-out r:r{line} --stage-out-on success -- sh -c 'echo said; echo new > r; exit "
      "$line'");
  CHECK(cluster.ended("1").at("state") == "failed");
  CHECK(cluster.ok("cat r0 r1 o1") == "new\ngood\nsaid");
  CHECK_FALSE(cluster.exists("o0"));
}

TEST_CASE("one log gathers the output of members on several nodes") {
  NEEDS_SITE();
  const Site site(2);
  site.as_ann(
      "seq 40 | drover submit --each-line - --output-log all.log -- sh -c 'echo $line begins; echo "
      "$line ends >&2' && drover wait 1");
  CHECK(site.ok("paste - - < all.log | sort -n") ==
        site.ok(R"(seq 40 | sed 's/.*/& begins\t& ends/')"));
  CHECK(site.as_ann("drover logs '1[7]'") == "7 begins\n7 ends");
  CHECK(site.as_ann("drover jobs 1 --members --json | jq -c '[.[].hosts[]] | unique'") ==
        R"(["n1","n2"])");
}

TEST_CASE("rows and scripts are for their owner alone") {
  NEEDS_SITE();
  const Site site(1);
  site.write("job.sh", "exit 1 # secret");
  site.as_ann("echo secret | drover submit --each-line - --campaign c job.sh; ! drover wait 1");
  for (const char* user : {"bob", "olga"}) {
    const Ran seen = site.sh(site.at(
        "login", user,
        "drover jobs 1 --members --json; drover why '1[1]'; drover script 1; drover resubmit 1"));
    CHECK_THAT(seen.out + seen.err, !Contains("secret") && Contains("only its owner"));
  }
  CHECK_THAT(site.refused(site.at("login", "bob", "drover retry 1")), Contains("ann"));
  CHECK_THAT(site.as_ann("drover script 1"), Contains("secret"));
}

TEST_CASE("altering a running array changes its waiting members and its running limit") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1-4%1 --mem 100M -- await go");
  REQUIRE(cluster.reaches("1[1]", "running"));
  cluster.ok("drover alter 1 --mem 200M --max-running 3");
  REQUIRE(cluster.reaches("1[3]", "running"));
  CHECK(cluster.state("1[4]") == "queued");
  cluster.ok("touch go; drover wait 1");
  CHECK(cluster.job("1[1]").at("memory") == std::to_string(100 << 20));
  CHECK(cluster.job("1[2]").at("memory") == std::to_string(200 << 20));
}

}  // namespace drover::test
