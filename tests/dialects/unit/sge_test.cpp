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
  CHECK(joined.output == "/ann/work/{name}.undefined");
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
  CHECK(draft_of("#$ -l s_rt=600").spec.time_limit == 10min);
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
  CHECK_THAT(refusal_of("#$ -o $OTHER/out"), Contains("has a variable other than"));
  CHECK(warnings_about("#$ -R y") == "job:1: -R has no effect");
}

}  // namespace drover::test
