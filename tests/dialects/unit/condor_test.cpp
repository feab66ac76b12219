#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "dialects/condor/language/macros.hpp"
#include "dialects/condor/translation.hpp"
#include "tests/dialects/unit/translation.hpp"

namespace drover::test {
namespace {

/// The jobs of a submit file that has these lines after one that names its executable.
Result<std::vector<frontend::Draft>> condor_jobs(const std::string& lines) {
  DROVER_TRY(const frontend::Script file,
             frontend::make_script("job.sub", "executable = /bin/sh\n" + lines));
  std::vector<frontend::Draft> jobs;
  frontend::Warnings warnings;
  DROVER_CHECK(frontend::condor::translate(
      file, {}, true, ann(), warnings, [](frontend::Draft&) { return Result<>{}; },
      [&](frontend::Draft job) {
        jobs.push_back(std::move(job));
        return Result<>{};
      }));
  return jobs;
}

/// The constraint that keeps a job to this host's processor.
std::string own_processor() { return "arch=" + lowercase(frontend::condor::kOwnArchitecture); }

/// The constraints of the first job, or the message with which the file is refused.
std::string constraints_of(const std::string& lines) {
  auto jobs = condor_jobs(lines + "\nqueue\n");
  return jobs ? join(jobs->front().spec.resources.as_chunks().front().properties, " ")
              : jobs.error().message;
}

JobSpec spec_of(const std::string& lines) {
  return condor_jobs(lines + "\nqueue\n").value().front().spec;
}

std::string arguments_of(const std::string& lines) {
  return join(spec_of(lines).command.arguments, " ").substr(std::size("/bin/sh"));
}

}  // namespace

using Catch::Matchers::Contains;

TEST_CASE("HTCondor translator: a plain count becomes one array") {
  const auto jobs =
      condor_jobs(
          "arguments = $(Process) x\noutput = out.$(Cluster).$(Process)\nrequest_cpus = "
          "2\nrequest_memory = 100\nqueue 3\n")
          .value();
  REQUIRE(jobs.size() == 1);
  const JobSpec& spec = jobs.front().spec;
  CHECK(to_string(spec.array.value()) == "0-2");
  CHECK(spec.command.arguments == std::vector<std::string>{"/bin/sh", "{index}", "x"});
  CHECK(spec.command.output == "/ann/work/out.{job}.{index}");
  CHECK(spec.command.error == "/dev/null");
  CHECK(spec.resources.total(kCores) == 2);
  CHECK(spec.resources.total(kMemory) == mebibytes(100).count);
  CHECK(variable_of(jobs.front(), "OMP_NUM_THREADS") == "{cores}");
}

TEST_CASE("HTCondor translator: a list becomes separate jobs that share a cluster") {
  const auto jobs =
      condor_jobs("output = $(Cluster).$(Process).$(x)\nqueue 2 x in (a, b)\n").value();
  std::string outputs;
  for (const frontend::Draft& job : jobs) {
    outputs += job.spec.command.output.substr(std::size("/ann/work")) + " ";
  }
  CHECK(outputs == "{batch}.0.a {batch}.1.a {batch}.2.b {batch}.3.b ");
}

TEST_CASE("HTCondor translator: jobs that ask for different things are no array") {
  const auto jobs = condor_jobs("priority = $(Process)\nqueue 2\n").value();
  REQUIRE(jobs.size() == 2);
  CHECK(jobs[1].spec.priority == 1);
  CHECK_FALSE(jobs[1].spec.array);
}

TEST_CASE("HTCondor translator: file transfer runs the job in a scratch folder") {
  const auto jobs =
      condor_jobs("transfer_input_files = data/in\ntransfer_output_files = result\nqueue\n")
          .value();
  const Command& command = jobs.at(0).spec.command;
  CHECK(command.directory == "{scratch}");
  CHECK(command.arguments == std::vector<std::string>{"{scratch}/sh"});
  CHECK(command.stage_in.at(1).on_node == "in");
  CHECK(command.stage_in.at(1).on_submit_host == "/ann/work/data/in");
  CHECK(command.stage_out.at(0).on_submit_host == "/ann/work/result");
}

TEST_CASE("HTCondor translator: errors name the line") {
  for (const std::string line : {"universe = docker", "requirements = false", "request_cpus = x"}) {
    const auto jobs = condor_jobs(line + "\nqueue\n");
    REQUIRE_FALSE(jobs);
    CHECK_THAT(jobs.error().message, Contains("job.sub:2: "));
  }
  CHECK_THAT(condor_jobs("queue 0\n").error().message, Contains("queues no job"));
}

TEST_CASE("HTCondor translator: macros and their functions give what HTCondor gives") {
  CHECK(arguments_of("f = /a/b/c.tar.gz\narguments = $Fp(f) $Fdd(f) $Fn(f) $Fxb(f) $Fdnx(f)") ==
        "/a/b/ a/b/ c.tar gz b/c.tar.gz");
  CHECK(arguments_of(
            "x = 3+4\narguments = $INT(x,%03d) $REAL(x,%.1f) $CHOICE(1,a,b) $SUBSTR(x,-1)") ==
        "007 7.0 b 4");
  CHECK(arguments_of("a = 1\nb1 = z\narguments = $(b$(a)) $(q:a-b) $(DOLLAR)(a)") ==
        "z $(q:a-b) $(a)");
  CHECK(arguments_of("if defined x\narguments = a\nelif version >= 9\narguments = b\nendif") ==
        "b");
  CHECK(arguments_of("arguments = $INT(Cluster,%04d) $$([7/2]) $$(Cpus)") == "{job:4} 3 1");
  CHECK_THAT(constraints_of("arguments = $INT(1,%n)"), Contains("is no format"));
  CHECK_THAT(constraints_of("a = $INT(a)\narguments = $(a)"), Contains("defined by itself"));
}

TEST_CASE("HTCondor translator: requirements become constraints") {
  const auto of = [](const std::string& text) { return constraints_of("requirements = " + text); };
  CHECK(of(R"(OpSys == "LINUX" && TARGET.Arch == "X86_64")") == "arch=x86_64");
  CHECK(of(R"(OpSysAndVer =?= "RedHat9")") ==
        "os_id=rhel&os_version>=9&os_version<10 " + own_processor());
  CHECK(of(R"x(regexp("^gpu(1|2)", Machine) && 4096 <= Memory)x") ==
        "(host=gpu1*|host=gpu2*)&memory>=4096M " + own_processor());
  // A comparison with a missing attribute is never true, unless it is one of identity.
  CHECK(of(R"(Site != "A B")") == "site=*&!site=a_b " + own_processor());
  CHECK(of(R"(Site =!= "A")") == "!site=a " + own_processor());
  CHECK(constraints_of("request_gpus = 1\ngpus_minimum_capability = 7.5") ==
        "gpu_capability>=7.5 " + own_processor());
  CHECK_THAT(of("KeyboardIdle > 60"), Contains("cannot judge 'KeyboardIdle'"));
  CHECK_THAT(of("Memory > Disk"), Contains("'Memory'"));
  CHECK_THAT(of(std::string(1000, '(')), Contains("nested"));
}

TEST_CASE("HTCondor translator: policies become limits and rules for retries") {
  using std::chrono::seconds;
  const JobSpec held = spec_of(
      "on_exit_hold = ExitCode =!= 0\nperiodic_release = NumJobStarts < 5 && time() - "
      "EnteredCurrentStatus >= 600");
  REQUIRE(held.exit_rules.size() == 1);
  CHECK(held.exit_rules[0].endings.front() == 1);
  CHECK(held.exit_rules[0].retries == 4);
  CHECK(held.exit_rules[0].delay == seconds(600));
  CHECK(held.exit_rules[0].holds);
  CHECK(spec_of("periodic_remove = JobStatus == 2 && CurrentTime - JobCurrentStartDate > 3600")
            .time_limit == seconds(3600));
  CHECK(spec_of("request_memory = isUndefined(MemoryUsage) ? 100 : MemoryUsage * 2\n"
                "periodic_release = HoldReasonCode == 34 && NumJobStarts < 3")
            .resources.total(kMemory) == mebibytes(400).count);
  CHECK_THAT(constraints_of("on_exit_hold = time() - JobStartDate < 60"),
             Contains("job.sub:2: on_exit_hold: Drover cannot judge"));
}

TEST_CASE("HTCondor translator: a job keeps to this host's processor, unless it names one") {
  CHECK(constraints_of("") == own_processor());
  CHECK(constraints_of("requirements = Research") == "research=true " + own_processor());
  CHECK(constraints_of(R"(requirements = TARGET.Arch == "riscv64")") == "arch=riscv64");
  CHECK(constraints_of("requirements = Arch =!= undefined").empty());
  CHECK(constraints_of("universe = java").empty());
}

TEST_CASE("HTCondor translator: the runtime fetches an image from a registry by itself") {
  const Command command = spec_of(R"(+SingularityImage = "shub://lab/tool")").command;
  CHECK(command.container.value().image == "shub://lab/tool");
}

}  // namespace drover::test
