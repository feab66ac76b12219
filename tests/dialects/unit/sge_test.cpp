#include "tests/dialects/unit/translation.hpp"

namespace drover::test {

using Catch::Matchers::Contains;
using namespace std::chrono_literals;

TEST_CASE("Grid Engine translator: a job starts at home, unless it has -cwd") {
  const frontend::Draft draft = draft_of("#$ -N relax -q short@n1");
  CHECK(draft.spec.name == "relax");
  CHECK(draft.spec.queue == "short");
  CHECK(draft.spec.resources.lists("n1"));
  CHECK(draft.spec.command.output == "{home}/{name}.o{job}");
  CHECK(draft.spec.command.error == "{home}/{name}.e{job}");
  CHECK(variable_of(draft, "SGE_TASK_ID") == "undefined");

  const Command joined = draft_of("#$ -cwd -j y -o $JOB_NAME.$TASK_ID").spec.command;
  CHECK(joined.directory == "/ann/work");
  CHECK(joined.output == "/ann/work/{name}.0");
  CHECK_FALSE(joined.error);
}

TEST_CASE("Grid Engine translator: memory is for each slot, and only MPI leaves the node") {
  const ResourceRequest smp = draft_of("#$ -pe smp 4 -l h_vmem=1G").spec.resources;
  CHECK(smp.nodes() == 1);
  CHECK(smp.total(kCores) == 4);
  CHECK(smp.total(kMemory) == mebibytes(4096).count);
  CHECK_FALSE(smp.chunks.at(0).may_share_node);
  const Chunk mpi = draft_of("#$ -pe openmpi 4-8").spec.resources.chunks.at(0);
  CHECK(mpi.count == 4);
  CHECK(mpi.may_share_node);
}

TEST_CASE("Grid Engine translator: a soft time limit warns before the hard one") {
  const JobSpec spec = draft_of("#$ -l h_rt=1::,s_rt=:50:").spec;
  CHECK(spec.time_limit == 1h);
  CHECK(spec.warning.value().lead == 10min);
  CHECK(spec.warning.value().reaches_all);
  CHECK(spec.command.end_signal == Signal::kill);
  const JobSpec soft = draft_of("#$ -l s_rt=600").spec;
  CHECK(soft.time_limit == 10min);
  CHECK(soft.command.end_signal == Signal::usr1);
  CHECK(draft_of("#$ -notify").spec.command.end_signal == Signal::usr2);
}

TEST_CASE("Grid Engine translator: arrays and dependencies") {
  const frontend::Draft draft = draft_of("#$ -tc 2 -t 2-8:2 -hold_jid 1,2");
  CHECK(draft.spec.size() == 4);
  CHECK(draft.spec.array.value().max_running == 2);
  CHECK(draft.spec.command.output == "{home}/{name}.o{job}.{index}");
  CHECK(variable_of(draft, "SGE_TASK_LAST") == "8");
  CHECK(dependencies_of(draft) == "ended:1 ended:2");
  CHECK(draft_of("#$ -t 1-2 -hold_jid_ad 1").spec.dependencies.at(0).memberwise);
}

TEST_CASE("Grid Engine translator: errors and warnings name the line and the option") {
  CHECK_THAT(refusal_of("#$ -N a\n#$ -l h_rt=soon"), Contains("job:2: -l: h_rt: "));
  CHECK_THAT(warnings_about("#$ -o $OTHER/out"), Contains("a $ stays in"));
  CHECK_THAT(warnings_about("#$ -M $USER@mail"), Contains("gets no mail"));
  CHECK_THAT(refusal_of("#$ -w v"), Contains("a check and no job"));
  CHECK(warnings_about("#$ -soft -l fast") == "job:1: -l after -soft has no effect");
  CHECK(warnings_about("#$ -R y") == "job:1: -R has no effect");
}

TEST_CASE("Grid Engine translator: lists of queues and expressions over nodes") {
  CHECK(draft_of("#$ -q a,b\n#$ -q c").spec.queue == "a,b,c");
  CHECK(draft_of("#$ -jc long").spec.queue == "long");
  CHECK_THAT(warnings_about("#$ -q a@n1,b"), Contains("'a' is left out"));
  for (const auto& [line, constraint] : {std::pair("-q a@n1,a@@fast", "fast|n1"),
                                         {"-l h=!n1.lab&(n*|@big)", "!host=n1.lab&(n*|big)"},
                                         {"-l arch=lx24-amd64", "arch=x86_64"},
                                         {"-l gpu_type=a100|h100", "gpu_type=a100|gpu_type=h100"},
                                         {"-l mem_total=1K", "memory>=1024"},
                                         {"-l fast=false", "!fast"}}) {
    INFO(line);
    CHECK(draft_of(std::string("#$ ") + line).spec.resources.lists(constraint));
  }
}

TEST_CASE("Grid Engine translator: the names that sites give to memory, GPUs and cores") {
  const auto total = [](const std::string& line, std::string_view resource) {
    return draft_of("#$ " + line).spec.resources.total(resource);
  };
  CHECK(total("-pe smp 2 -l rmem=1G", kMemory) == mebibytes(2048).count);
  CHECK(total("-l h_vmem=2G -mods l_hard h_vmem 1G", kMemory) == mebibytes(1024).count);
  CHECK(total("-l vf=1G,p=4", kMemory) == mebibytes(1024).count);
  CHECK(total("-l vf=1G,p=4", kCores) == 4);
  CHECK(total("-pe smp 4 -l gpu_card=1", kGpus) == 1);
  CHECK(total("-pe gpu 2 -l gpu=true", kGpus) == 2);
  CHECK(total("-pe omp 6 -l gpus=0.166667", kGpus) == 1);
  CHECK(draft_of("#$ -pe smp 4 -l h_cpu=1::").spec.cpu_limit == 4h);
}

TEST_CASE("Grid Engine translator: -S wins over the first line, unless that is not a shell") {
  const auto shell_of = [](const std::string& start) {
    const Command command = draft_of(start).spec.command;
    return command.shell_reads_script ? command.login_shell.value() : "its own";
  };
  CHECK(shell_of("#!/bin/sh\n#$ -S /bin/bash") == "/bin/bash");
  CHECK(shell_of("#!/usr/bin/env zsh\n#$ -cwd") == "/bin/zsh");
  CHECK(shell_of("#!/bin/bash\n#$ -S /bin/sh") == "/bin/bash");
  CHECK(shell_of("#!/bin/bash -e\n#$ -cwd") == "its own");
  CHECK(shell_of("#!/usr/bin/python3\n#$ -S /bin/bash") == "its own");
  CHECK_THAT(*draft_of("#!/bin/sh\n#$ -S /usr/bin/perl").script,
             Catch::Matchers::StartsWith("#!/usr/bin/perl\n#$"));
}

TEST_CASE("Grid Engine translator: a site's time or size need not start with a digit") {
  const JobSpec spec = draft_of("#$ -l time=:20:,rmem=.5G").spec;
  CHECK(spec.time_limit == 20min);
  CHECK(spec.resources.total(kMemory) == mebibytes(512).count);
}

TEST_CASE("Grid Engine translator: the project is the account, wherever -A stands") {
  const frontend::Draft draft = draft_of("#$ -P lab -A note");
  CHECK(draft.spec.account == "lab");
  CHECK(variable_of(draft, "SGE_ACCOUNT") == "note");
  CHECK(draft_of("#$ -A note").spec.account == "note");
}

}  // namespace drover::test
