#include "dialects/registry.hpp"

#include "tests/dialects/unit/translation.hpp"

namespace drover::test {

using Catch::Matchers::Contains;

TEST_CASE("the registry prefers PBS, then Slurm, then LSF, then Grid Engine") {
  std::string directives;
  for (const auto& [line, name] : {std::pair("#$ -N sge", "sge"),
                                   {"#BSUB -J lsf", "lsf"},
                                   {"#SBATCH -J slurm", "slurm"},
                                   {"#PBS -N pbs", "pbs"}}) {
    directives += std::string(line) + "\n";
    CHECK(draft_of(directives).spec.name == name);
  }
}

TEST_CASE("the registry finds no dialect in comments or in Drover's own directives") {
  for (const char* line : {"# plain", "#$ make all", "#PBS_HOME=/x", "#DROVER --cores 2"}) {
    CHECK(refusal_of(line) == "no dialect");
  }
}

TEST_CASE("the registry refuses what cannot be one batch job") {
  CHECK_THAT(refusal_of("executable = run\nqueue"), Contains("is an HTCondor submit file"));
  CHECK_THAT(refusal_of("#PBS -I"), Contains("asks for an interactive job"));
}

TEST_CASE("a caller's adjustment reaches the output names in every dialect") {
  const auto make_array = [](frontend::Draft& draft) {
    return parse_array("1-3").map([&](const ArraySpec& array) { draft.spec.array = array; });
  };
  for (const char* line : {"#PBS -N a", "#SBATCH -J a", "#BSUB -J a", "#$ -N a"}) {
    CHECK_THAT(draft_of(line).spec.command.output, !Contains("{index}"));
    CHECK_THAT(draft_of(line, make_array).spec.command.output, Contains("{index}"));
  }
}

}  // namespace drover::test
