#include "os/host.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

Fields asked_by(const Sandbox& box, const std::string& header) {
  box.write("job.pbs", "#!/bin/bash\n" + header + "\ntrue\n");
  return parse_object(box.ok("drover submit --dry-run --json job.pbs"));
}

std::string exit_status(const Cluster& cluster, const std::string& job) {
  std::ignore = cluster.ended(job);
  return cluster.ok("qstat -f " + job + " | sed -n 's/ *exit_status = //p'");
}

}  // namespace

TEST_CASE("a PBS script runs in a login shell at home with Torque's variables and files") {
  const Cluster cluster;
  cluster.write("../home/.bash_profile", "export FROM_PROFILE=yes\n");
  cluster.write("job.pbs", R"(#!/bin/bash
#PBS -N relax
#PBS -l nodes=1:ppn=2,walltime=01:00:00
#PBS -v GIVEN=1,TAKEN -F "a 'b c'"
echo "$PWD $FROM_PROFILE $GIVEN $TAKEN ${LEFT_OUT-unset} $#"
echo "$PBS_JOBID $PBS_JOBNAME $PBS_QUEUE $PBS_NP $PBS_NUM_PPN $PBS_WALLTIME $PBS_ENVIRONMENT"
echo "$PBS_O_WORKDIR $(wc -l < "$PBS_NODEFILE") ${PBS_ARRAYID-plain}" >&2
)");
  const std::string way = GENERATE("qsub", "drover submit", "drover run");
  const std::string printed = cluster.ok("TAKEN=2 LEFT_OUT=3 " + way + " job.pbs");
  CHECK((way != "qsub" || printed == pbs_id("1")));
  cluster.ok("drover wait 1");
  CHECK(cluster.read("relax.o1") ==
        fmt::format("{} yes 1 2 unset 2\n{} relax batch 2 2 3600 PBS_BATCH\n",
                    cluster.home().string(), pbs_id("1")));
  CHECK(cluster.read("relax.e1") == cluster.work().string() + " 2 plain\n");
}

TEST_CASE("qsub names output files as Torque does") {
  const Cluster cluster;
  cluster.write("job", "echo out $PBS_ARRAYID; echo err >&2\n");
  cluster.ok(R"(mkdir logs
    qsub < job
    qsub -joe -o logs job
    qsub job -j eo -e 'logs/${PBS_JOBNAME}.$PBS_JOBID'
    qsub -t 6-7 -o out.log -e /dev/null job
    qsub -k o -e '$HOME/err' job
    qsub -J 1-3:2 -N pro job
    drover wait 1 2 3 4 5 6)");
  CHECK(cluster.read("STDIN.o1") + cluster.read("STDIN.e1") == "out\nerr\n");
  CHECK(cluster.read("logs/job.o2") == "out\nerr\n");
  CHECK(cluster.read("logs/job." + pbs_id("3")) == "out\nerr\n");
  CHECK(cluster.read("out.log-7") == "out 7\n");
  CHECK(cluster.read("../home/job.o5") + cluster.read("../home/err") == "out\nerr\n");
  CHECK(cluster.read("pro.o6.3") == "out 3\n");
}

TEST_CASE("qsub passes on directories and shells and whole environments") {
  const Cluster cluster;
  cluster.write("job",
                "echo ${PWD##*/} ${PBS_O_WORKDIR##*/} $(umask) $(nice) $(ulimit -f) "
                "${BASH_VERSION:+bash}; greet\n");
  cluster.ok(R"(mkdir 'a,{b}' c; greet() { echo "hello, $1"; }; export -f greet
    qsub -z -V -d 'a,{b}' -w c -W umask=027 -l nice=19,file=1mb job > printed; qsub -S /bin/dash job; drover wait)");
  CHECK(cluster.read("printed").empty());
  CHECK(cluster.read("job.o1") == "a,{b} c 0027 19 1024 bash\nhello, \n");
  CHECK_THAT(cluster.read("job.o2"), !Contains("bash"));
  CHECK(exit_status(cluster, "2") == "127");
}

TEST_CASE("directives follow Torque's rules") {
  const Sandbox box;
  const Fields asked = asked_by(box, R"(
: a colon line does not end the header
##PBS -l mem=9gb
# PBS -q never
  #PBS -N first -lwalltime=30:00 # keep -q out of it
#PBS -N "sec"ond \
     -l nodes=2:ppn=4+1
#PBS -l pmem=512mb,walltime=1:00:00:00
#PBS -t 1,10,50-52%2)");
  CHECK(asked.at("name") == "second");
  CHECK(asked.at("queue") == "null");
  CHECK(asked.at("nodes") == "3");
  CHECK(asked.at("cores") == "9");
  CHECK(asked.at("memory") == "4831838208");
  CHECK(asked.at("time_limit") == "86400");
  CHECK(asked.at("array_size") == "5");

  const Fields pro =
      asked_by(box, "#PBS -l select=2:ncpus=3:mem=1gb -l place=scatter -a 210001020830.15");
  CHECK(pro.at("cores") == "6");
  CHECK(pro.at("memory") == "2147483648");
  CHECK(pro.at("start_after") == "4102561815");
  CHECK(asked_by(box, "#PBS -l mem=1.5gb").at("cores") == "null");
}

TEST_CASE("what a script cannot mean draws a warning") {
  const Sandbox box;
  box.write("job", "#PBS -l walltime=1:00 mem=1gb\n#PBS -f\n#pbs -N x\ntrue\n#PBS -N late\n");
  const Ran ran = box.sh("drover submit --dry-run --json job");
  CHECK(parse_object(ran.out).at("name") == "job");
  CHECK_THAT(ran.err, Contains("job:1: 'mem=1gb' is ignored") &&
                          Contains("job:2: -f has no effect") &&
                          Contains("job:3: this is a comment") &&
                          Contains("job:5: #PBS lines below the first command"));
}

TEST_CASE("qsub refuses by name with Torque's exit codes") {
  const Cluster cluster("[queues.batch]\nmax_jobs_per_user = 1\n");
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {"-l nodes=1,ppn=4", 189, "nodes=1:ppn=4"},
      {"-l nodes=1:ppn:2", 168, "job:1: -l nodes: 'ppn' cannot stand here"},
      {"-l walltime=soon", 168, "not a duration"},
      {"-l walltime", 1, "name=value"},
      {"-l nodes=1:ppn=2 -l ncpus=3", 4, "keep one"},
      {"-l nodes=1 -l size=2", 4, "keep one"},
      {"-l nodes=1:ppn=64", 190, "can never run"},
      {"-l nodes=2", 190, "only 1 of the nodes"},
      {"-l nodes=1:gpus=1", 189, "'gpus'"},
      {"-l nodes=1:bigmem", 190, "property bigmem"},
      {"-l nodes=1,ppn:2", 1, "nodes=1:ppn=2"},
      {"-l trig=a", 2, "trig is not supported"},
      {"-W x=NODESET:a", 2, "must list its features"},
      {"-l gpu_type=a100", 190, "gpu_type=a100"},
      {"-N 'open", 1, "never closed"},
      {"-q", 2, "needs a value"},
      {"-y", 2, "'-y' is not an option"},
      {"-I", 2, "must be a terminal"},
      {"-W stagein=a@b:c", 2, "staged only from and to the host"},
      {"-W depend=beforeok:1", 208, "Invalid Job Dependency"},
      {"-W depend=syncwith:1", 2, "'syncwith' is not supported"},
      {"-W depend=afterok:99", 208, "Invalid Job Dependency"},
      {"-q nowhere", 172, "; see job:1: -q nowhere"},
      {"-q nowhere", 172, "qsub: submit error (Unknown queue"},
      {"-t 1-2", 228, "Maximum number of jobs already in queue"}};
  for (const auto& [directive, status, message] : cases) {
    cluster.write("job", "#PBS " + directive + "\ntrue\n");
    const Ran ran = cluster.sh("qsub job");
    CAPTURE(directive);
    CHECK(ran.status == status);
    CHECK_THAT(ran.err, Contains(message));
  }
  CHECK(cluster.ok("qstat").empty());
}

TEST_CASE("the command line beats directives and dependencies accumulate") {
  const Cluster cluster;
  cluster.write("job",
                "#PBS -N inner -l walltime=60,mem=1gb -W depend=afterok:1\n#OWN -N own\ntrue\n");
  cluster.ok("echo true | qsub -h; echo true | qsub -h -t 1-2");
  cluster.ok("qsub -N outer -l walltime=90 -W depend=afterokarray:" + pbs_id("2[]") +
             " job; qsub -C '#OWN' job");
  const Fields job = cluster.job("3");
  CHECK(job.at("name") == "outer");
  CHECK(job.at("time_limit") == "90");
  CHECK(job.at("memory") == "1073741824");
  CHECK(cluster.job("4").at("name") == "own");
  CHECK_THAT(cluster.ok("qstat -f -1 3"),
             Contains("job_state = H") &&
                 Contains(fmt::format("depend = afterok:{},afterok:{}", pbs_id("1"), pbs_id("2"))));
  cluster.ok("drover release 1 2 && drover wait 3");
}

TEST_CASE("exit values are Torque's") {
  const Cluster cluster;
  cluster.ok(R"(echo 'exit 3' | qsub
    echo 'sleep 600' | qsub -l walltime=1
    echo true | qsub -h
    echo 'touch $PBS_O_WORKDIR/began; sleep 600' | qsub
    echo true | qsub -h -o gone/out; touch gone; qrls 5
    echo 'while :; do :; done' | qsub -l cput=1
    echo 'kill -9 $$' | qsub)");
  REQUIRE(eventually([&] { return cluster.exists("began"); }));
  CHECK(cluster.ok("qdel 3 " + pbs_id("4")).empty());
  std::string statuses;
  for (const char* job : {"1", "2", "3", "4", "5", "6", "7"}) {
    statuses += exit_status(cluster, job) + " ";
  }
  CHECK(statuses == "3 -11 271 271 -9 -12 137 ");
  CHECK_THAT(cluster.read("STDIN.e2"),
             Contains("=>> PBS: job killed: walltime ") && Contains(" exceeded limit 1\n"));
}

TEST_CASE("qstat has Torque's layouts") {
  const Cluster cluster;
  const std::string user = os::own_account().name;
  cluster.ok(
      "echo true | qsub -h -N a-rather-long-job-name -l nodes=1:ppn=2,mem=4gb,walltime=3600");
  CHECK(cluster.ok("echo true | qsub -a 210001010000 -N 'a<&' -t 1-2") == pbs_id("2[]"));
  const auto row = [&](const std::string& job, const std::string& name, char state) {
    return fmt::format("{:<26.29} {:<16} {:<15}        0 {} batch          \n", pbs_id(job), name,
                       user, state);
  };
  CHECK(cluster.sh("qstat").out ==
        "Job ID                    Name             User            Time Use S Queue\n"
        "------------------------- ---------------- --------------- -------- - -----\n" +
            row("1", "...long-job-name", 'H') + row("2[]", "a<&", 'W'));
  CHECK_THAT(cluster.sh("qstat -t 2").out,
             EndsWith(row("2[1]", "a<&-1", 'W') + row("2[2]", "a<&-2", 'W')));
  CHECK_THAT(
      cluster.ok("qstat -u " + user),
      Contains("batch    a-rather-long-jo    --      1      2       4gb  01:00:00 H       -- \n"));
  CHECK(cluster.ok("qstat -r; qstat -u nobody-else").empty());
  CHECK_THAT(cluster.ok("qstat -x 2"), Contains("<Job_Name>a&lt;&amp;</Job_Name>") &&
                                           Contains("<Execution_Time>4102444800<"));
  CHECK_THAT(cluster.ok("qstat -q"),
             Contains("batch               --       --       --    --    0   3 --   E R"));
  CHECK_THAT(cluster.ok("qstat -Q batch"),
             Contains("batch                0      3   yes   yes     0     0     1     2"));

  std::string wrapped = cluster.ok("qstat -f 1");
  CHECK_THAT(wrapped, Contains("    Resource_List.walltime = 01:00:00\n") && Contains("\n\t"));
  for (size_t at = 0; (at = wrapped.find("\n\t")) != std::string::npos;) {
    wrapped.erase(at, 2);
  }
  CHECK(wrapped == cluster.ok("qstat -f -1 1"));

  const Ran unknown = cluster.sh("qstat 9 1");
  CHECK(unknown.status == 153);
  CHECK(unknown.err == "qstat: Unknown Job Id Error " + pbs_id("9") + "\n");
  CHECK_THAT(unknown.out, Contains(" H batch"));
}

TEST_CASE("a profile that resets PATH loses none of the folders that qsub -V passes on") {
  const Cluster cluster;
  cluster.write("../home/.bash_profile", "PATH=/module:/usr/bin:/bin\n");
  cluster.ok(R"(echo 'echo "$PATH"' | PATH="/one:/t w'o:$PATH" qsub -V -W block=true)");
  CHECK_THAT(cluster.read("STDIN.o1"),
             Contains(":/one:/t w'o:") && EndsWith(":/module:/usr/bin:/bin\n"));
}

TEST_CASE("a PBS job finds qsub and its thread count") {
  const Cluster cluster;
  cluster.write(
      "job",
      "#PBS -l select=1:ncpus=2:mpiprocs=2:ompthreads=2\necho \"touch $OMP_NUM_THREADS\" | qsub\n");
  cluster.ok("qsub job && drover wait");
  CHECK(cluster.exists("../home/2"));
}

TEST_CASE("qsub refuses what it would otherwise drop or wait for") {
  const Sandbox box;
  CHECK_THAT(box.refused(R"(printf '#DROVER --cores 2\ntrue' | qsub)"),
             Contains("does not read #DROVER"));
  CHECK_THAT(box.refused("qsub -X"), Contains("forwarding X11 is not supported"));
}

TEST_CASE("memory per core follows the cores that the command line gives") {
  const Sandbox box;
  box.write("job", "#PBS -l nodes=1:ppn=2,pmem=1mb\ntrue\n");
  CHECK(parse_object(box.ok("drover submit --dry-run --json --cores 4 job")).at("memory") ==
        "4194304");
  CHECK(parse_object(box.ok("drover submit --dry-run --json --mem 1M job")).at("memory") ==
        "1048576");
}

TEST_CASE("qdel takes ranges and all") {
  const Cluster cluster;
  cluster.ok("echo true | qsub -h -t 1-5; echo true | qsub -h; qdel -t 2-4 '1[]'");
  CHECK(cluster.ok("qstat -t | awk 'NR > 2 { printf $5 }'") == "HCCCHH");
  CHECK(cluster.sh("qdel 2.elsewhere.example").status == 153);
  CHECK(cluster.state("2") == "held");
  cluster.ok("qdel all");
  CHECK(cluster.ok("qstat -c").empty());
  CHECK(cluster.sh("qdel '" + pbs_id("2") + "\n'").status == 170);
  CHECK(cluster.sh("qdel 9").err == "qdel: nonexistent job id: 9\n");
  CHECK(cluster.sh("qdel 9").status == 153);
}

}  // namespace drover::test
