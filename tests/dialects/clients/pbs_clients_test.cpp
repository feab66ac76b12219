// These tests stand in for workflow tools that the suite cannot install. Each sends the PBS
// commands that its tool's source code sends, and checks the parts of the answers that it reads.

#include <nlohmann/json.hpp>

#include <string>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

constexpr const char* kAsPro = "export DROVER_PBS_PRO=1; ";

bool comes_to_include(const Cluster& cluster, const std::string& command, const std::string& text) {
  return eventually([&] { return cluster.sh(command).out.find(text) != std::string::npos; });
}

}  // namespace

TEST_CASE("Nextflow's commands for Torque and PBS Pro") {
  const Cluster cluster;
  const bool is_pro = GENERATE(false, true);
  const std::string mode = is_pro ? kAsPro : "";
  cluster.write(".command.run",
                fmt::format("#!/bin/bash\n#PBS -N nf-ALIGN_1\n#PBS -o {}/.command.log\n#PBS -j oe\n"
                            "#PBS -q batch\n#PBS -P physics\n#PBS -l walltime=00:10:00\n{}\n"
                            "echo begun >&2\nsleep 600\n",
                            cluster.work().string(),
                            is_pro ? "#PBS -l select=1:ncpus=4:mem=1536mb"
                                   : "#PBS -l nodes=1:ppn=4\n#PBS -l mem=1.5gb"));
  for (const char* number : {"1", "2"}) {
    CHECK(cluster.sh(mode + "qsub -N nf-ALIGN_1 .command.run").out == pbs_id(number) + "\n");
  }
  REQUIRE(cluster.comes_to_hold(".command.log", "begun\n"));

  // For PBS Pro, it finds the server's name in either of two ways, by its release.
  const std::string states =
      fmt::format("Job Id: {}\njob_state = R\nJob Id: {}\njob_state = Q", pbs_id("1"), pbs_id("2"));
  for (const char* qstat :
       {is_pro ? "qstat -f batch" : "qstat -f -1 batch",
        is_pro ? "qstat -f $(qstat -B | awk '!/^Server|^---/ {print \"@\" $1}')" : "qstat -f -1",
        "qstat -f @$(qstat -B -f | sed -n 's/^Server: //p')"}) {
    CHECK(cluster.ok(mode + qstat + " | grep -E 'Job Id:|job_state =' | xargs -L 1") == states);
  }
  cluster.ok(mode + "qdel " + pbs_id("2") + " " + pbs_id("1"));
  CHECK(cluster.ended("1").at("state") == "cancelled");
}

TEST_CASE("batchspawner's commands for Torque and PBS Pro") {
  const Cluster cluster;
  const bool is_pro = GENERATE(false, true);
  const std::string mode = is_pro ? kAsPro : "";
  cluster.write("job", fmt::format("#!/bin/sh\n#PBS -q batch@{}\n#PBS -l walltime=01:00:00\n{}\n"
                                   "#PBS -N jupyterhub-singleuser\n#PBS -v PATH,HUB_TOKEN\n#PBS \n"
                                   "echo $HUB_TOKEN >$PBS_O_WORKDIR/seen\nsleep 600\n",
                                   os::host_name(),
                                   is_pro ? "#PBS -l select=1:ncpus=4:mem=1gb"
                                          : "#PBS -l nodes=1:ppn=4\n#PBS -l mem=1gb"));
  CHECK(cluster.ok(mode + "HUB_TOKEN=abc qsub <job") == pbs_id("1"));
  CHECK(cluster.ok(mode + "HUB_TOKEN=abc qsub <job") == pbs_id("2"));
  REQUIRE(cluster.comes_to_hold("seen", "abc\n"));

  const std::string qstat = mode + (is_pro ? "qstat -fx " : "qstat -x ");
  const auto in_state = [&](const char* state) {
    return is_pro ? fmt::format("job_state = {}", state)
                  : fmt::format("<job_state>{}</job_state>", state);
  };
  CHECK_THAT(cluster.ok(qstat + pbs_id("1")),
             Contains(in_state("R")) &&
                 Contains((is_pro ? "exec_host = " : "<exec_host>") + os::host_name() + "/0"));
  CHECK_THAT(cluster.ok(qstat + pbs_id("2")), Contains(in_state("Q")));
  cluster.ok(mode + "qdel " + pbs_id("2") + "; qdel " + pbs_id("1"));
  CHECK(comes_to_include(cluster, qstat + pbs_id("1"), in_state(is_pro ? "F" : "C")));
}

TEST_CASE("PSI/J's PBS commands") {
  const Cluster cluster;
  const std::string resources =
      GENERATE("#PBS -l select=1:ncpus=2:mpiprocs=2:mem=104857600\n#PBS -l place=scatter:shared",
               "#PBS -l select=1:ncpus=2:mpiprocs=2\n#PBS -l place=scatter:exclhost",
               "#PBS -l nodes=1:ppn=2:mem=104857600\n#PBS -n");
  const auto submit = [&](const std::string& body) {
    cluster.write("job", fmt::format("#!/bin/bash\n#PBS -N=\"job\"\n#PBS -V\n{}\n"
                                     "#PBS -l walltime=0:10:0\n#PBS -A physics\n#PBS -q batch\n"
                                     "#PBS -e /dev/null\n#PBS -o /dev/null\n#PBS -V\n"
                                     "exec &>>\"$PBS_O_WORKDIR/$PBS_JOBID.out\"\n{}\n",
                                     resources, body));
    return cluster.ok("qsub \"$PWD/job\"");
  };
  const std::string failing = submit("wc -l <$PBS_NODEFILE; exit 3");
  const std::string cancelled = submit("echo begun; sleep 600");
  REQUIRE(cluster.comes_to_hold(cancelled + ".out", "begun\n"));
  // It takes the first word of each line after the second.
  CHECK_THAT(cluster.ok("qstat -u $(id -un) | awk 'NR > 2 {print $1}'"), Contains("\n2."));
  cluster.ok("qdel " + cancelled + "; drover wait || true");
  CHECK(cluster.read(failing + ".out") == "2\n");

  // It knows the state F but not C, whichever of its two executors is in use.
  const auto jobs =
      nlohmann::json::parse(cluster.ok("qstat -f -F json -x " + failing + " " + cancelled))
          .at("Jobs");
  CHECK(jobs.at(failing).at("job_state") == "F");
  CHECK(jobs.at(failing).at("Exit_status") == 3);
  CHECK(jobs.at(cancelled).at("job_state") == "F");
  CHECK(jobs.at(cancelled).at("Exit_status") > 256);
}

TEST_CASE("Open OnDemand's commands for PBS Pro") {
  const Cluster cluster;
  const auto as_pro = [&](const std::string& command) {
    return cluster.ok(fmt::format("{}export PBS_DEFAULT={}; {}", kAsPro, os::host_name(), command));
  };
  const std::string id = as_pro(
      "echo 'echo $ONE; sleep 600' | qsub -h -r n -N sys-dashboard -S /bin/sh -o out -q batch -p 5 "
      "-a 202001010000.00 -A physics -l walltime=00:30:00 -l ncpus=2 -v ONE=1 -V -j oe");
  REQUIRE(id == pbs_id("1"));
  CHECK_THAT(as_pro("qstat -f -t " + id), Contains(" job_state = H\n") &&
                                              Contains(" Resource_List.nodect = 1\n") &&
                                              Contains(" Resource_List.ncpus = 2\n"));
  as_pro("qrls " + id);
  REQUIRE(cluster.comes_to_hold("out", "1\n"));
  const std::string job = replace_all(as_pro("qstat -f -t " + id), "\n\t", "");
  for (const std::string line :
       {R"(job_state = R)", R"(Job_Owner = [\w.-]+@.+)", R"(Job_Name = sys-dashboard)",
        R"(Account_Name = physics)", R"(queue = batch)", R"(exec_host = [^/\n]+/0\*2)",
        R"(Resource_List.walltime = 00:30:00)", R"(resources_used.walltime = \d\d:\d\d:\d\d)",
        R"(ctime = \w{3} \w{3} .+ \d{4})", R"(stime = \w{3} \w{3} .+ \d{4})"}) {
    CHECK_THAT(job, Matches(R"(Job Id: [\s\S]*\n +)" + line + R"((\n[\s\S]*)?)"));
  }

  const std::string array = as_pro("echo true | qsub -J 1-2 -W depend=afterok:" + id);
  CHECK(as_pro("qstat -f -t '" + array + "' | grep -c '^Job Id: '") == "3");
  CHECK(as_pro("qselect -u $(id -un)") == id + "\n" + array);
  CHECK_THAT(as_pro("qselect -T"), Contains("2[1]."));
  const auto nodes = nlohmann::json::parse(as_pro("pbsnodes -aSj -F json")).at("nodes");
  CHECK(nodes.front().at("ncpus f/t") == "2/4");
  CHECK(nodes.front().at("ngpus f/t") == "0/0");

  // Either of these phrases tells it that a job is over.
  as_pro("qhold '" + array + "'; qdel '" + array + "'; qdel " + id + "; drover wait || true");
  for (const char* command : {"qstat -f -t ", "qdel ", "qhold ", "qrls "}) {
    CHECK_THAT(cluster.refused(kAsPro + (command + id)), Contains("Job has finished"));
    CHECK_THAT(cluster.refused(kAsPro + (command + pbs_id("99"))), Contains("Unknown Job Id"));
  }
}

}  // namespace drover::test
