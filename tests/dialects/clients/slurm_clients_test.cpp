// These tests stand in for workflow tools that the suite cannot install. Each sends the Slurm
// commands that its tool's source code sends, and checks the parts of the answers that it reads.

#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

constexpr const char* kSlurmSite = R"(default_queue = "batch"
[queues.batch]
[queues.short]
max_time = "1h"
[accounts.physics]
[accounts.closed]
allow = []
[qos.fast]
)";

bool comes_to_print(const Cluster& cluster, const std::string& command, const std::string& text) {
  return eventually([&] { return trim(cluster.sh(command).out) == text; });
}

}  // namespace

TEST_CASE("Nextflow's Slurm commands") {
  const Cluster cluster(kSlurmSite);
  const auto submit = [&](const std::string& directives, const std::string& body) {
    cluster.write(".command.run",
                  "#!/bin/bash\n#SBATCH -J nf-ALIGN_(1)\n#SBATCH --no-requeue\n"
                  "#SBATCH --signal B:USR2@30\n#SBATCH -t 00:10:00\n"
                  "#SBATCH -p short\n#SBATCH -A physics\n" +
                      directives + body);
    return cluster.ok("sbatch .command.run");
  };
  const std::string log = "#SBATCH -o " + (cluster.work() / ".command.log").string() + "\n";
  CHECK(submit(log + "#SBATCH -c 2\n#SBATCH --mem 512M\n", "echo out; exit 1") ==
        "Submitted batch job 1");
  CHECK(submit("#SBATCH --array 0-1\n#SBATCH -o /dev/null\n#SBATCH --mem-per-cpu 64M\n",
               "await never") == "Submitted batch job 2");

  // It takes a line only if blanks divide it into exactly an id and a state.
  const std::string poll = "squeue --noheader -o '%i %t' -t all -p short -u \"$(id -un)\"";
  CHECK(comes_to_print(cluster, poll, "1 F\n2_0 R\n2_1 R"));
  CHECK(cluster.sh(poll + " --only-job-state").out == "1 F\n2_0 R\n2_1 R\n");
  CHECK(cluster.read(".command.log") == "out\n");
  cluster.ok("scancel 1 2_0 2_1");
  CHECK(comes_to_print(cluster, poll, "2_0 CA\n2_1 CA\n1 F"));
}

TEST_CASE("the Slurm commands of Snakemake's executor plugin") {
  const Cluster cluster(kSlurmSite);
  CHECK(cluster.ok("sinfo -o %P | xargs") == "PARTITION batch* short");
  CHECK_THAT(cluster.ok("scontrol show config"),
             Matches(R"([\s\S]*\nMaxArraySize += \d+\n[\s\S]*\nMinJobAge += 300 sec\n[\s\S]*)"));
  CHECK_THAT(cluster.ok("scontrol show partition"),
             Contains("\nPartitionName=short\n") && Contains(" MaxTime=01:00:00 ") &&
                 Contains(" MaxNodes=UNLIMITED ") && Contains(" TotalCPUs=4 TotalNodes=1 "));
  CHECK(cluster.ok("sacctmgr -n -s list user \"$(id -un)\" format=account%256") == "physics");
  CHECK(cluster.ok("sshare -U --format Account%256 --noheader") == "physics");

  const std::string sbatch =
      "sbatch --parsable --job-name run-1 --output logs/%j.log --export=ALL --comment rule_a "
      "-A physics -p short -t 10 -C '' --qos=fast --mem 100 --ntasks=1 --cpus-per-task=1 -D . ";
  CHECK(cluster.ok("mkdir logs; " + sbatch + "--wrap='srun -n1 --cpu-bind=q true'") == "1");
  CHECK(cluster.ok(sbatch + "--requeue --wrap='exit 1'") == "2");
  CHECK(cluster.ok(sbatch + "--wrap='await never'") == "3");
  const std::string poll =
      "sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State "
      "--starttime $(date -d '2 days ago' +%FT%H:00) --endtime now --name run-1";
  CHECK(comes_to_print(cluster, poll, "1|COMPLETED\n2|FAILED\n3|RUNNING"));
  cluster.ok("scancel 3 --clusters=all");
  CHECK(comes_to_print(cluster, "squeue '--format=%i|%T' --states=all --noheader --name run-1",
                       "3|CANCELLED\n1|COMPLETED\n2|FAILED"));
  CHECK_THAT(cluster.ok(poll), Contains("3|CANCELLED by "));

  CHECK(cluster.ok("sacct -nu \"$(id -un)\" -o Account%256 | tail -1") == "physics");
  CHECK(cluster.ok("sacct -j 2 -n -X -o nodelist%-256") == cluster.ok("sinfo -h -o %N"));
  CHECK(cluster.ok("sacct -j 2.0 --format=Reason --noheader").empty());
  // Its report on efficiency takes the comment and the request from the job, and the rest from the
  // step.
  CHECK_THAT(cluster.ok("sacct --name=run-1 --parsable2 --noheader --format=JobID,JobName,Comment,"
                        "Elapsed,TotalCPU,NNodes,NCPUS,MaxRSS,ReqMem"),
             Matches(R"(1\|run-1\|rule_a\|[\d:]{8}\|[\d:.]+\|1\|1\|\|100M\n1\.batch\|.*\n)"
                     R"(1\.0\|true\|\|[\d:]{8}\|[\d:.]+\|1\|1\|[\d.]+[KM]?\|\n[\s\S]*)"));
}

TEST_CASE("batchspawner's Slurm commands") {
  const Cluster cluster;
  cluster.write("job", fmt::format(R"(#!/bin/bash
#SBATCH --output={0}/spawner_%j.log
#SBATCH --job-name=spawner-jupyterhub
#SBATCH --chdir={0}
#SBATCH --export=PATH,HUB_TOKEN
#SBATCH --get-user-env=L
#SBATCH --time=01:00:00
#SBATCH --mem=1G
#SBATCH --cpus-per-task=4
trap 'echo terminated' TERM
srun sh -c 'echo "$HUB_TOKEN ${{OTHER-unset}}"; exec sleep 600'
)",
                                   cluster.work().string()));
  CHECK(cluster.ok("HUB_TOKEN=abc OTHER=1 sbatch --parsable <job") == "1");
  CHECK(cluster.ok("sbatch --parsable <job") == "2");
  CHECK(cluster.comes_to_hold("spawner_1.log", "abc unset\n"));
  CHECK(cluster.ok("squeue -h -j 1 -o '%T %B'") == "RUNNING " + cluster.ok("sinfo -h -o %N"));
  CHECK_THAT(cluster.ok("squeue -h -j 2 -o '%T %B'"), StartsWith("PENDING "));

  // Any answer that is neither of those means that the notebook has ended.
  cluster.ok("scancel 2; scancel 1");
  CHECK(comes_to_print(cluster, "squeue -h -j 1 -o '%T %B'", ""));
  CHECK_THAT(cluster.read("spawner_1.log"), Contains("terminated\n"));
}

TEST_CASE("PSI/J's Slurm commands") {
  const Cluster cluster(kSlurmSite);
  const auto submit = [&](const std::string& body) {
    cluster.write("job", fmt::format(R"(#!/bin/bash
#SBATCH --job-name="a job"
#SBATCH --chdir="{}"
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=2
#SBATCH --mem=102400K
#SBATCH --time=0:10:0
#SBATCH --partition="short"
#SBATCH --account="physics"
#SBATCH -e /dev/null
#SBATCH -o /dev/null
#SBATCH --export=ALL
exec &>>"$SLURM_JOB_ID.out"
scontrol show hostnames | wc -l
{}
)",
                                     cluster.work().string(), body));
    return cluster.ok("sbatch \"$PWD/job\" | awk '{print $NF}'");
  };
  CHECK(submit("srun echo task </dev/null; exit 3") == "1");
  CHECK(submit("await never") == "2");
  CHECK(submit("true") == "3");

  // It skips the header, and asserts that each other line has three words.
  const std::string poll =
      "squeue -O JobArrayID,StateCompact,Reason -t all --me | awk 'NR > 1 {$1 = $1; print}'";
  CHECK(comes_to_print(cluster, poll, "1 F NonZeroExitCode\n3 PD Resources\n2 R None"));
  CHECK(cluster.read("1.out") == "1\ntask\ntask\n");
  cluster.ok("scontrol update NodeName=$(sinfo -h -o %N) State=DRAIN Reason=test");
  CHECK(comes_to_print(cluster, poll, "1 F NonZeroExitCode\n3 PD ReqNodeNotAvail\n2 R None"));
  CHECK(cluster.ok("squeue --me -o %i -h -r -t all | sort | xargs") == "1 2 3");
  cluster.ok("scancel -Q 3; scancel -Q 1");
  CHECK_THAT(cluster.ok(poll), StartsWith("3 CA None\n"));
}

TEST_CASE("Open OnDemand's Slurm commands for jobs") {
  const Cluster cluster(kSlurmSite);
  const std::string node = cluster.ok("sinfo -h -o %N");
  const std::string here = " -M " + cluster.ok("sacctmgr -nP show cluster format=cluster");
  cluster.write("in", "input\n");
  cluster.write("job", "#!/bin/sh\necho $ONE $(cat)\nexec sleep 600\n");
  CHECK_THAT(
      cluster.ok("ONE=1 sbatch -H --no-requeue -D \"$PWD\" --mail-type NONE -J sys/dashboard "
                 "-i in -o out -e err -p short -A physics -t 00:30:00 --qos fast -n 2 "
                 "--begin 2020-01-01T00:00:00 --export ONE --mem 1G --parsable <job" +
                 here),
      Matches("1(;.+)?"));

  // It separates the fields by a control character, and skips everything up to the header's end.
  const std::string names =
      "Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency Feature "
      "ArrayJobID GroupName GroupID OverSubscribe Sockets JobArrayID Cores Name Threads Comment "
      "ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed ReqNodes NodeList Command Contiguous QOS "
      "Partition PriorityLong Reason StartTime StateCompact State UserName UserID Reservation "
      "SubmitTime WCKey Licenses ExcNodes CoreSpec Nice SchedNodes SCT WorkDir tres-alloc "
      "tres-per-node ";
  const std::string poll = "squeue --all --states=all --noconvert -O '" +
                           replace_all(names, " ", ":\x1f,") + "'" + here + " -j ";
  const auto info = [&] {
    const std::string out = cluster.sh(poll + "1").out;
    const std::vector<std::string_view> keys = words_of(names);
    const std::string line = out.substr(out.find("\x1f\n") + 2);
    const std::vector<std::string_view> values = split(line, '\x1f');
    REQUIRE(values.size() == keys.size() + 1);
    Fields fields;
    for (size_t i = 0; i < keys.size(); ++i) {
      fields.emplace(keys[i], values[i]);
    }
    return fields;
  };
  CHECK(info().at("StateCompact") == "PD");
  CHECK(info().at("SchedNodes") == "(null)");
  cluster.ok("scontrol release 1" + here);
  REQUIRE(cluster.comes_to_hold("out", "1 input\n"));
  const Fields job = info();
  for (const auto& [key, value] : Fields{{"JobID", "1"},
                                         {"StateCompact", "R"},
                                         {"Name", "sys/dashboard"},
                                         {"NodeList", node},
                                         {"Account", "physics"},
                                         {"NumCPUs", "2"},
                                         {"TimeLimit", "30:00"},
                                         {"MinMemory", "1024M"},
                                         {"tres-alloc", "cpu=2,mem=1G,node=1,billing=2"}}) {
    CHECK(job.at(key) == value);
  }
  CHECK_THAT(job.at("StartTime"), Matches(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)"));

  cluster.ok("scancel 1" + here + "; drover wait || true");
  CHECK_THAT(
      cluster.ok("sacct -P --delimiter ';' -n --units G --allocations -o User,Group,JobId,"
                 "JobName,Elapsed,ReqMem,AllocCPUS,ReqCPUS,Timelimit,State,TotalCPU,MaxRSS,"
                 "Partition,Submit,Start,End,ReqTRES --state CA,CD -S now-1hour -E now" +
                 here),
      Matches(R"(\S+;\S+;1;sys/dashboard;[\d:]{8};1G;2;2;00:30:00;CANCELLED by \d+;[\d:.]+;;)"
              R"(short;(\S{19};){3}billing=2,cpu=2,mem=1G,node=1)"));
  for (const std::string& command : {poll + "99", "scontrol hold 99" + here}) {
    CHECK_THAT(cluster.refused(command), Contains("Invalid job id specified"));
  }
}

TEST_CASE("Open OnDemand's Slurm commands for the cluster") {
  const Cluster cluster(kSlurmSite);
  cluster.ok("sbatch --wrap 'await never'");
  REQUIRE(cluster.reaches("1", "running"));
  const std::string node = cluster.ok("sinfo -h -o %N");
  CHECK(cluster.ok("sinfo '-aho %F/%C'") == "1/0/0/1/1/3/0/4");
  CHECK(cluster.ok("sinfo -ahNO nodehost:100,gres:512,gresused:512,statelong | uniq | xargs") ==
        node + " (null) (null) mixed");
  CHECK(cluster.ok("sinfo -ho '\x1e%c\x1f%n\x1f%f'") ==
        "\x1e"
        "4\x1f" +
            node + "\x1f(null)");
  CHECK(cluster.ok("sacctmgr -nP show users withassoc format=account,qos where user=$(id -un) "
                   "cluster=$(sacctmgr -nP show cluster format=cluster)") == "physics|fast");

  // It fails on any word that is not a key with a value.
  const std::string partitions = cluster.ok("scontrol show part -o");
  CHECK(split(partitions, '\n').size() == 2);
  for (const std::string_view word : words_of(partitions)) {
    CHECK_THAT(std::string(word), Matches(R"(\w+=.+)"));
  }
  CHECK_THAT(partitions, Contains(" AllowAccounts=ALL AllowQos=ALL ") &&
                             EndsWith(" TRES=cpu=4,mem=8G,node=1,billing=4"));
}

}  // namespace drover::test
