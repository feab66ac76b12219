#include <csignal>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// A personal cluster whose node has these settings. "WORK" in them is the working folder.
class Node : public Sandbox {
 public:
  explicit Node(std::string settings, const std::string& configuration = "") {
    for (size_t at = 0; (at = settings.find("WORK")) != std::string::npos;) {
      settings.replace(at, 4, work().string());
    }
    write(cluster() / "host.toml", "name = \"n1\"\nslots = 4\n" + settings);
    write(cluster() / "drover.toml", configuration);
    write("hook", "#!/bin/sh\n");
    write("check", "#!/bin/sh\nexit 1");
    ok("chmod go-w . && drover up");
  }

  [[nodiscard]] Fields node() const { return parse_list(ok("drover nodes --json")).at(0); }
  [[nodiscard]] bool node_reaches(const std::string& state) const {
    return eventually([&] { return node().at("state") == state; });
  }
};

}  // namespace

TEST_CASE(
    "each job has its own GPUs of the type that it asked for even across an agent's restart") {
  const Node box(R"(gpus = ["A100", "t4", "a100"])");
  box.write(
      "job",
      "#!/bin/sh\necho \"$CUDA_VISIBLE_DEVICES\" > gpus$DROVER_JOB_ID; await go$DROVER_JOB_ID");
  box.ok("drover submit --gpus a100 job");
  CHECK(box.pid_in("gpus1") == 0);
  box.kill("agent", SIGKILL);
  box.ok(
      "drover up; drover submit --gpus 2 job; drover submit --gpus t4:1 job; "
      "CUDA_VISIBLE_DEVICES=0 drover submit job");
  box.ok("await gpus4; touch go4; drover wait 4");
  CHECK(box.read("gpus2") == "1,2\n");
  CHECK(box.read("gpus4") == "\n");
  CHECK_THAT(box.ok("drover why 3"), Contains("1 t4 GPU"));
  box.ok("touch go2");
  CHECK(box.pid_in("gpus3") == 1);
  box.ok(
      R"(touch go1 go3; drover wait; drover wait $(echo 'cat $PBS_GPUFILE' | qsub -o file -l nodes=1:gpus=2:exclusive_process))");
  CHECK(box.read("file") == "n1-gpu0\nn1-gpu2\n");
  CHECK_THAT(box.refused("drover submit --gpus 4 job"), Contains("can never run"));
  CHECK_THAT(box.refused("drover submit --gpus h100 job"), Contains("no node offers"));
}

TEST_CASE("a node offers only the GPUs that can compute and numbers them for each vendor") {
  const Sandbox box;
  box.write("machine.xml", R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x1" complete_cpuset="0x1" allowed_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" allowed_nodeset="0x1">
<info name="OSName" value="Linux"/><info name="Architecture" value="x86_64"/>
<object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" local_memory="1073741824"/>
<object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
<object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0300 [1002:515e] [0000:0000] 02"><info name="PCIDevice" value="ES1000"/></object>
<object type="PCIDev" pci_busid="0000:21:00.0" pci_type="0380 [1002:740f] [0000:0000] 02"><info name="PCIDevice" value="Aldebaran/MI200 [Instinct MI210]"/></object>
<object type="PCIDev" pci_busid="0000:41:00.0" pci_type="0302 [10de:20b2] [0000:0000] a1"><info name="PCIDevice" value="GA100 [A100 SXM4 80GB]"/></object>
<object type="PCIDev" pci_busid="0000:c5:00.0" pci_type="0380 [1002:164e] [0000:0000] c1"><info name="PCIDevice" value="Raphael"/></object>
</object></topology>)");
  box.ok("HWLOC_COMPONENTS=xml HWLOC_XMLFILE=$PWD/machine.xml drover up");
  CHECK(parse_list(box.ok("drover nodes --json")).at(0).at("resources") ==
        R"({"gpus":2,"gpus:a100":1,"gpus:mi210":1})");
  box.write("job", "#!/bin/sh\necho cuda=$CUDA_VISIBLE_DEVICES rocr=$ROCR_VISIBLE_DEVICES");
  box.ok("for type in a100 mi210; do drover run --gpus $type --output $type job; done");
  CHECK(box.read("a100") == "cuda=0 rocr=\n");
  CHECK(box.read("mi210") == "cuda= rocr=0\n");
}

TEST_CASE("site resources and licences and whole nodes are never shared out twice") {
  const Node box("properties = [\"fast\"]\n[resources]\nscratch = \"10G\"",
                 "[licences]\nmatlab = 2");
  const auto [first, second] = GENERATE(
      table<std::string, std::string>({{"--resource scratch=6G", "scratch=5gb"},
                                       {"--licence matlab=2", "software=matlab,feature=fast"},
                                       {"--licence matlab", "gres=matlab+2"},
                                       {"--exclusive", "nodes=1:fast"},
                                       {"--property fast,n1", "naccesspolicy=singlejob"}}));
  CAPTURE(first, second);
  box.ok("drover submit " + first +
         " -- sh -c 'touch started; await go'; await started; echo true | qsub -l " + second);
  CHECK_THAT(box.ok("drover why 2"), Contains("queued") && Contains("It needs"));
  box.ok("touch go; drover wait 1 2");
  CHECK_THAT(box.refused("drover submit --property slow -- true"),
             Contains("no node has the name or property slow"));
  CHECK_THAT(box.refused("drover submit --licence matlab=3 -- true"),
             Contains("there are 2 of the licence"));
}

TEST_CASE("jobs are bound to processors of their own") {
  const Sandbox box;
  if (std::stoi(box.ok("nproc")) < 2) {
    skip("this needs two processors");
    return;
  }
  box.write("job",
            "#!/bin/sh\nawk '/Cpus_allowed_list/ { print $2 }' /proc/self/status > "
            "cpus$DROVER_ARRAY_INDEX; await cpus1; await cpus2");
  box.ok("drover run --slots 2 --array 1-2 job");
  CHECK_THAT(box.read("cpus1") + box.read("cpus2"), Matches("[0-9]+\n[0-9]+\n"));
  CHECK(box.read("cpus1") != box.read("cpus2"));
  CHECK_THAT(box.ok("drover nodes"), Contains("subreaper+sampling+affinity"));
}

TEST_CASE("a prologue and an epilogue get Torque's arguments and a scratch folder that then goes") {
  const Node box("prologue = \"WORK/hook\"\nepilogue = \"WORK/hook\"\ntmpdir = \"WORK\"");
  box.write("hook",
            "#!/bin/sh\necho \"$#: $1 $4 $5 ${10} $(ls $TMPDIR) $USERS_OWN\" >> ${0%/*}/log; [ "
            "\"$4\" != unwanted ] || { echo not today; exit 1; }");
  box.ok(
      "USERS_OWN=x drover submit --name good --time 1m -- sh -c 'touch $TMPDIR/mine; exit 3'; "
      "drover wait");
  CHECK_THAT(
      box.read("log"),
      Matches(
          "8: 1\\..* good nodes=1:ppn=1,walltime=00:01:00   \n11: 1\\..* good [0-9]+ 3 mine \n"));
  CHECK(box.ok("ls -d drover-* 2>/dev/null; true").empty());
  box.ok("drover submit --name unwanted --retries 2 -- touch ran; drover wait");
  CHECK(box.job("2").at("reason") == "prologue");
  CHECK(box.job("2").at("attempts") == "1");
  CHECK_THAT(box.ok("drover logs 2"), Contains("not today"));
  CHECK_FALSE(box.exists("ran"));
}

TEST_CASE("a node that fails every launch drains itself and costs its job no retry") {
  const auto [script, complaint] = GENERATE(
      table<std::string, std::string>({{"echo no disk; exit 2", "no disk"},
                                       {"sleep 100", "time limit"},
                                       {"chmod o+w $0; exit 2", "other users could change"}}));
  const Node box("prologue = \"WORK/hook\"\nscript_time = 1");
  box.write("hook", "#!/bin/sh\n" + script);
  box.ok("echo stale > out; drover submit --no-rerun --output out -- echo fresh");
  REQUIRE(box.node_reaches("drained"));
  CHECK_THAT(box.node().at("note"), Contains("drained itself") && Contains(complaint));
  CHECK(box.reaches("1", "queued"));
  box.ok("rm hook; install /bin/true hook; drover resume n1; drover wait 1");
  CHECK(box.read("out") == "fresh\n");
}

TEST_CASE("a node's settings that cannot work stop up and name the cause") {
  const Sandbox box;
  box.write("crlf", "#!/bin/sh\r\n");
  for (const auto& [settings, cause] :
       {std::pair<std::string, std::string>{"prologue = \"/absent\"", "cannot find /absent"},
        {"epilogue = \"/etc/passwd\"", "not executable"},
        {fmt::format("health_check = \"{}/crlf\"", box.work().string()), "Windows line ends"},
        {"tmpdir = \"/absent\"", "tmpdir /absent"},
        {"[resources]\nslots = 2", "put it above [resources]"}}) {
    box.write(box.cluster() / "host.toml", settings);
    CHECK_THAT(box.refused("drover up"), Contains(cause));
  }
}

TEST_CASE("a failed epilogue drains the node and leaves the job's result alone") {
  const Node box("epilogue = \"/bin/false\"");
  box.ok("drover run -- true");
  CHECK_THAT(box.node().at("note"), Contains("the epilogue of job 1 exited with code 1"));
  CHECK(box.node().at("state") == "drained");
}

TEST_CASE("a node takes no work while its health check fails") {
  const Node box("health_check = \"WORK/check\"\nhealth_interval = \"0.1s\"\nscript_time = 1");
  box.ok("drover submit -- true");
  for (const auto& [script, note] :
       {std::pair<std::string, std::string>{"echo ERROR disk full", "ERROR disk full"},
        {"echo no mount; exit 1", "no mount"},
        {"sleep 100", "took more than 1s"}}) {
    box.write("next", "#!/bin/sh\n" + script);
    box.ok("mv next check");
    CHECK(eventually(
        [&, wanted = note] { return box.node().at("note").find(wanted) != std::string::npos; }));
    CHECK(box.state("1") == "queued");
  }
  box.ok("install /bin/true next; mv next check; drover wait 1");
}

TEST_CASE("a drained node finishes its jobs and keeps its note through a restart") {
  const Node box("");
  box.ok(
      "drover submit -- sh -c 'touch started; await go'; await started; drover drain n1 --note "
      "'new disk'; drover submit -- true");
  CHECK_THAT(box.ok("drover nodes"), Contains("draining"));
  box.ok("drover down; drover up; touch go; drover wait 1");
  CHECK_THAT(box.ok("drover nodes"), Contains("drained by") && Contains("new disk"));
  CHECK(box.state("2") == "queued");
  CHECK_THAT(box.refused("drover drain n9"), Contains("there is no node 'n9'"));
  CHECK_THAT(box.refused("drover abandon n1"), Contains("is alive"));
  box.ok("drover resume n1; drover wait 2");
}

TEST_CASE("a cgroup holds a job's daemons even when its supervisor dies") {
  NEEDS_SITE();
  const Site site(1);
  if (!site.has_cgroups()) {
    skip("cgroup v2 is not writable here");
    return;
  }
  CHECK(site.node("n1").at("containment") == "cgroup");
  site.as_ann(
      "drover submit --no-rerun -- sh -c '(setsid env -i sleep 999 &); touch $TMPDIR/junk started; "
      "sleep 999'");
  REQUIRE(site.appears("started"));
  site.as_root("n1", "kill -9 $(pgrep -x drover-supervis)");
  CHECK(site.ended("1").at("reason") == "lost");
  CHECK(site.as_root(
            "n1",
            "pgrep -cu ann -r R,S -x sleep; find /sys/fs/cgroup/drover-n1 -mindepth 1 -type d") ==
        "0");
  CHECK(eventually([&] { return site.as_root("n1", "find /tmp -maxdepth 1 -user ann").empty(); }));
}

TEST_CASE("one user with no account cannot drain a node") {
  NEEDS_SITE();
  const Site site(1);
  site.as_root("n1", "grep -v ^bob /etc/passwd > /tmp/rest; cat /tmp/rest > /etc/passwd");
  site.ok(site.at("login", "bob", "drover submit --array 1-10 -- true"));
  CHECK(site.comes_to_hold(site.file_on("n1", "/var/lib/drover/agent.log"), "no account 'bob'"));
  site.as_ann("drover run -- true");
}

TEST_CASE("a failed lookup is not taken for a missing account") {
  NEEDS_SITE();
  const Site site(1);
  // The C library cannot return an entry that is larger than any buffer which it is given.
  const auto give_bob_a_name_of = [&](size_t length) {
    site.as_root("n1", fmt::format("(grep -v ^bob /etc/passwd; printf 'bob:x:2002:2002:%0{}d:/home/"
                                   "bob:/bin/bash\\n' 0) > /tmp/new; cat /tmp/new > /etc/passwd",
                                   length));
  };
  give_bob_a_name_of(2'000'000);
  site.ok(site.at("login", "bob", "drover submit -- true"));
  const std::string log = site.file_on("n1", "/var/lib/drover/agent.log");
  CHECK(site.comes_to_hold(log, "the lookup of the account 'bob' failed"));
  CHECK_THAT(site.read(log), !Contains("no account"));
  give_bob_a_name_of(50'000);
  CHECK(site.ended("1").at("state") == "succeeded");
}

}  // namespace drover::test
