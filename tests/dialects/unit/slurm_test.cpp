#include "client/text/dates.hpp"
#include "dialects/slurm/values.hpp"
#include "tests/dialects/unit/translation.hpp"
#include "tests/support/time_zone.hpp"

namespace drover::test {

using Catch::Matchers::Contains;
using namespace std::chrono_literals;

TEST_CASE("Slurm translator: a job starts where it was submitted, with one file") {
  const frontend::Draft draft = draft_of("#SBATCH -J relax -p short -A lab --nice=5");
  CHECK(draft.spec.name == "relax");
  CHECK(draft.spec.queue == "short");
  CHECK(draft.spec.priority == -5);
  CHECK(draft.spec.command.directory == "/ann/work");
  CHECK(draft.spec.command.output == "/ann/work/slurm-{job}.out");
  CHECK_FALSE(draft.spec.command.error);
  CHECK(draft.inherits_environment);
  CHECK(variable_of(draft, "SLURM_JOB_ACCOUNT") == "lab");
  CHECK_FALSE(draft_of("#SBATCH --export=NONE").inherits_environment);
}

TEST_CASE("Slurm translator: tasks are spread evenly, and the first nodes get the odd ones") {
  const ResourceRequest request =
      draft_of("#SBATCH -N 2 -n 5 -c 2 --mem-per-cpu=100").spec.resources;
  REQUIRE(request.chunks.size() == 2);
  CHECK(request.chunks[0].slots == 3);
  CHECK(request.chunks[1].slots == 2);
  CHECK(request.total(kCores) == 10);
  CHECK(request.total(kMemory) == mebibytes(1000).count);
  CHECK(draft_of("#SBATCH -n 5").spec.resources.chunks.at(0).may_share_node);
}

TEST_CASE("Slurm translator: a time limit has six forms") {
  for (const auto& [text, limit] : {std::pair<std::string, Duration>("90", 90min),
                                    {"1:30", 90s},
                                    {"1:30:00", 90min},
                                    {"1-2", 26h},
                                    {"1-2:30", 26h + 30min},
                                    {"1-0:0:5", 24h + 5s}}) {
    CHECK(draft_of("#SBATCH -t " + text).spec.time_limit == limit);
  }
  CHECK_FALSE(draft_of("#SBATCH -t UNLIMITED").spec.time_limit);
}

TEST_CASE("Slurm translator: arrays, file patterns, dependencies and start times") {
  const frontend::Draft draft =
      draft_of("#SBATCH -a 1-9:2 -o %x.%A.%3a -e none -d afterok:1:2_3,afterany:4 -b 12:00");
  CHECK(draft.spec.size() == 5);
  CHECK(draft.spec.command.output == "/ann/work/{name}.{job}.{index:3}");
  CHECK(draft.spec.command.error == "/dev/null");
  CHECK(dependencies_of(draft) == "succeeded:1 succeeded:2[3] ended:4");
  CHECK(frontend::format_local(draft.spec.start_after.value()) == "2027-01-03 12:00:00");
  CHECK(variable_of(draft, "SLURM_ARRAY_TASK_STEP") == "2");
}

TEST_CASE("Slurm translator: errors and warnings name the line and the option") {
  CHECK_THAT(refusal_of("#SBATCH -J a\n#SBATCH --time=soon"), Contains("job:2: --time: "));
  CHECK_THAT(refusal_of("#SBATCH -N 1 -n 4 --ntasks-per-node=2"), Contains("do not fit"));
  CHECK(warnings_about("#SBATCH --hint=nomultithread") == "job:1: --hint has no effect");
}

TEST_CASE("Slurm's lists of hosts expand and compress again") {
  const std::vector<std::string> hosts = frontend::expand_hosts("n[08-10,12],x").value();
  CHECK(hosts == std::vector<std::string>{"n08", "n09", "n10", "n12", "x"});
  CHECK(compress_hosts(hosts) == "n[08-10,12],x");
  CHECK_FALSE(frontend::expand_hosts("n[3-1]"));
}

TEST_CASE("Slurm translator: tomorrow is the next day even when the clocks change") {
  const InCentralEurope zone;
  const auto tomorrow_at = [](const char* now) {
    return frontend::slurm::parse_date("tomorrow", local_moment(now), true).value();
  };
  CHECK(tomorrow_at("2027-03-27 23:30") == local_moment("2027-03-28 00:00"));
  CHECK(tomorrow_at("2027-10-31 00:30") == local_moment("2027-11-01 00:00"));
}

}  // namespace drover::test
