#include <string>
#include <utility>
#include <vector>

#include "client/text/dates.hpp"
#include "dialects/slurm/values.hpp"
#include "tests/dialects/unit/translation.hpp"
#include "tests/support/time_zone.hpp"

namespace drover::test {

using Catch::Matchers::Contains;
using namespace std::chrono_literals;

namespace {

std::string footprint_for(const std::string& options) {
  return to_string(footprint_of(draft_of("#SBATCH " + options).spec.resources));
}

}  // namespace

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

TEST_CASE("Slurm translator: a time limit of over a century is no limit") {
  for (const std::string text : {"99999999", "9999999:00:00", "99999-00:00:00", "99999-0"}) {
    CHECK_FALSE(draft_of("#SBATCH -t " + text).spec.time_limit);
  }
  CHECK(draft_of("#SBATCH -t 99999:00:00").spec.time_limit == 99999h);
  CHECK(draft_of("#SBATCH -t 9999999:00").spec.time_limit == 9999999min);
  CHECK_THAT(refusal_of("#SBATCH -t 99999-soon"), Contains("is not a time limit"));
}

TEST_CASE("Slurm translator: a time limit has several forms, and is rounded up to minutes") {
  for (const auto& [text, limit] : {std::pair<std::string, Duration>("90", 90min),
                                    {"1:30", 2min},
                                    {"1:30:00", 90min},
                                    {"1-2", 26h},
                                    {"1-2:30", 26h + 30min},
                                    {"1-0:0:5", 24h + 1min},
                                    {"2-", 48h}}) {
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
  const std::vector<std::string> hosts = expand_hosts("n[08-10,12],x").value();
  CHECK(hosts == std::vector<std::string>{"n08", "n09", "n10", "n12", "x"});
  CHECK(compress_hosts(hosts) == "n[08-10,12],x");
  CHECK_FALSE(expand_hosts("n[3-1]"));
}

TEST_CASE("Slurm translator: tomorrow is the next day even when the clocks change") {
  const InCentralEurope zone;
  const auto tomorrow_at = [](const char* now) {
    return frontend::slurm::parse_date("tomorrow", local_moment(now), true).value();
  };
  CHECK(tomorrow_at("2027-03-27 23:30") == local_moment("2027-03-28 00:00"));
  CHECK(tomorrow_at("2027-10-31 00:30") == local_moment("2027-11-01 00:00"));
}

// The expected values in the following cases are those that Slurm 22.05 gave on three nodes.

TEST_CASE("Slurm translator: counts of GPUs for the job, a node and a task mean the same GPUs") {
  for (const auto& [options, footprint] :
       {std::pair("-N 2 --gres=gpu:2 --ntasks-per-node=2 --gpus-per-task=1",
                  "2 nodes with 2 cores and 2 GPUs"),
        {"-G 2 --gres=gpu:1", "2 nodes with 1 core and 1 GPU"},
        {"-G 2 --gpus-per-task=1", "2 times 1 core and 1 GPU"},
        {"-G 1 -N 2", "1 node with 1 core and 1 GPU, and 1 node with 1 core"},
        {"-G 3 -N 2", "1 node with 1 core and 2 GPUs, and 1 node with 1 core and 1 GPU"},
        {"--gres=gpu:2 --cpus-per-gpu=3 --mem-per-gpu=1G", "6 cores and 2G of memory and 2 GPUs"},
        {"--gres=gpu:2 --ntasks-per-gpu=2", "4 cores and 2 GPUs"},
        {"-n 4 --ntasks-per-gpu=2", "4 cores and 2 GPUs"},
        {"-n 4 --ntasks-per-node=3", "2 nodes with 3 cores"},
        {"-O -n 6 -N 2 -c 2", "2 nodes with 2 cores"}}) {
    INFO(options);
    CHECK(footprint_for(options) == footprint);
  }
  CHECK(variable_of(draft_of("#SBATCH -n 4 --ntasks-per-node=3"), "SLURM_NTASKS") == "4");
  CHECK(variable_of(draft_of("#SBATCH -O -n 6 -c 2"), "SLURM_CPUS_PER_TASK") == "2");
  CHECK(draft_of("#SBATCH -N 2 --exclusive").spec.resources.fills_slots);
  CHECK_FALSE(draft_of("#SBATCH -n 3 --exclusive").spec.resources.fills_slots);
}

TEST_CASE("Slurm translator: features are read from left to right") {
  for (const auto& [features, footprint] :
       {std::pair("a,b&c", "1 core (a and b and c)"),
        {"a|b&c", "1 core ((a|b)&c)"},
        {"a&b|c", "1 core (a&b|c)"},
        {"[a|b]&c", "1 core ([a|b] and c)"},
        {"[a*1&(b|c)*2]", "1 node with 1 core (a), and 2 nodes with 1 core (b|c)"}}) {
    CHECK(footprint_for(fmt::format("-c 1 -C '{}'", features)) == footprint);
  }
  for (const std::string& features :
       std::vector<std::string>{"a|", "(a", "a*2|b", "[a]]", std::string(4000, '(')}) {
    CHECK_THAT(refusal_of("#SBATCH -C " + features), Contains("is not a list of features"));
  }
}

TEST_CASE("Slurm translator: a dependency may be a choice, or have a delay") {
  const std::vector<Dependency> choices =
      draft_of("#SBATCH -d after:1+5?afterok:2:3").spec.dependencies;
  REQUIRE(choices.size() == 3);
  CHECK(choices[0].delay == 5min);
  CHECK(choices[0].group != 0);
  CHECK(choices[0].group == choices[2].group);
  CHECK(draft_of("#SBATCH -d afterok:2:3").spec.dependencies.at(0).group == 0);
  CHECK_THAT(refusal_of("#SBATCH -d afterok:1?afterok:2,afterok:3"), Contains("only one of them"));
}

TEST_CASE("Slurm translator: start times have many forms") {
  for (const auto& [text, moment] : {std::pair("4pm", "2027-01-02 16:00:00"),
                                     {"12:30AM", "2027-01-03 00:30:00"},
                                     {"teatime", "2027-01-02 16:00:00"},
                                     {"03/04/27-10:00", "2027-03-04 10:00:00"},
                                     {"030427", "2027-03-04 00:00:00"},
                                     {"tomorrow4pm", "2027-01-03 16:00:00"},
                                     {"2027-02-03T10:00", "2027-02-03 10:00:00"},
                                     {"now+86400", "2027-01-03 13:00:00"}}) {
    CHECK(frontend::format_local(
              draft_of(fmt::format("#SBATCH -b {}", text)).spec.start_after.value()) == moment);
  }
}

TEST_CASE("Slurm translator: directives are split into words as Slurm does it") {
  CHECK(draft_of("#SBATCH -J a#b -J c").spec.name == "a");
  CHECK(draft_of("#SBATCH -J a\n #SBATCH -J b\n:\n#SBATCH -J c").spec.name == "a");
  CHECK(draft_of("#SBATCH -J\n#SBATCH b").spec.name == "b");
  CHECK_THAT(warnings_about("#SBATCH -A\n#SBATCH --time=5"), Contains("takes '--time=5'"));
  CHECK_THAT(refusal_of("#SBATCH -mem=4G"), Contains("job:1: -m: 'em' is not one of"));
  CHECK_THAT(refusal_of("#SBATCH -n 1\n#SBATCH hetjob\n#SBATCH -n 2"),
             Contains("job:2: heterogeneous"));
}

TEST_CASE("Slurm translator: what only a cluster can judge draws a warning without one") {
  CHECK_THAT(warnings_about("#SBATCH -M elsewhere"), Contains("only a cluster called 'elsewhere'"));
  CHECK_THAT(warnings_about("#SBATCH -d singleton"), Contains("only the server knows"));
  CHECK_THAT(warnings_about("#SBATCH -D /no/such"), Contains("create it before the job starts"));
}

}  // namespace drover::test
