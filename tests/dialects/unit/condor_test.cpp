#include <string>
#include <vector>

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
  CHECK(command.arguments == std::vector<std::string>{"./sh"});
  CHECK(command.stage_in.at(0).on_node == "in");
  CHECK(command.stage_in.at(0).on_submit_host == "/ann/work/data/in");
  CHECK(command.stage_out.at(0).on_submit_host == "/ann/work/result");
}

TEST_CASE("HTCondor translator: errors name the line") {
  for (const std::string line : {"universe = docker", "requirements = true", "request_cpus = x"}) {
    const auto jobs = condor_jobs(line + "\nqueue\n");
    REQUIRE_FALSE(jobs);
    CHECK_THAT(jobs.error().message, Contains("job.sub:2: "));
  }
  CHECK_THAT(condor_jobs("queue 0\n").error().message, Contains("queues no job"));
}

}  // namespace drover::test
