#include <algorithm>
#include <vector>

#include "client/text/dates.hpp"
#include "tests/dialects/unit/translation.hpp"

namespace drover::test {

using Catch::Matchers::Contains;
using namespace std::chrono_literals;

TEST_CASE("LSF translator: a job starts where it was submitted, and is not rerun") {
  const frontend::Draft draft = draft_of("#BSUB -J relax -q short -P lab -W 1:30");
  CHECK(draft.spec.name == "relax");
  CHECK(draft.spec.queue == "short");
  CHECK(draft.spec.account == "lab");
  CHECK(draft.spec.time_limit == 90min);
  CHECK_FALSE(draft.spec.rerunnable);
  CHECK(draft.spec.command.directory == "/ann/work");
  CHECK(draft.spec.command.output == "/ann/work/{job}.out");
  CHECK(variable_of(draft, "LSB_JOBINDEX") == "0");
}

TEST_CASE("LSF translator: slots, spans and memory become one request") {
  const ResourceRequest request =
      draft_of("#BSUB -n8 -R 'span[ptile=4] rusage[mem=100/task] select[fast]' -gpu num=2")
          .spec.resources;
  CHECK(request.nodes() == 2);
  CHECK(request.total(kCores) == 8);
  CHECK(request.total(kMemory) == mebibytes(800).count);
  CHECK(request.total(kGpus) == 4);
  CHECK(request.lists("fast"));
  CHECK_THAT(warnings_about("#BSUB -n 4 -M 100"), Contains("taken as the memory for each node"));
}

TEST_CASE("LSF translator: %I is the index in an array, and 0 elsewhere") {
  const frontend::Draft array = draft_of("#BSUB -J 'sweep[1-9]%2' -oo out.%J.%I -e logs/");
  CHECK(array.spec.name == "sweep");
  CHECK(to_string(array.spec.array.value()) == "1-9%2");
  CHECK(array.spec.command.output == "/ann/work/out.{job}.{index}");
  CHECK(array.spec.command.error == "/ann/work/logs/{job}.{index}.err");
  CHECK(draft_of("#BSUB -o out.%J.%I").spec.command.output == "/ann/work/out.{job}.0");
}

TEST_CASE("LSF translator: dependencies and start times") {
  CHECK(dependencies_of(draft_of("#BSUB -w 'done(1) && exit(2) && ended(3[4]) && 5'")) ==
        "succeeded:1 not_succeeded:2 ended:3[4] succeeded:5");
  for (const auto& [text, start] :
       {std::pair<std::string, std::string>("12:00", "2027-01-03 12:00"),
        {"01:09:00", "2027-02-01 09:00"},
        {"02:29:09:00", "2028-02-29 09:00"}}) {
    CHECK(frontend::format_local(draft_of("#BSUB -b " + text).spec.start_after.value(), "%F %R") ==
          start);
  }
}

TEST_CASE("LSF translator: errors and warnings name the line and the option") {
  CHECK_THAT(refusal_of("#BSUB -J a\n#BSUB -W soon"), Contains("job:2: -W: "));
  CHECK_THAT(refusal_of("#BSUB -w '!done(1)'"), Contains("is not supported"));
  CHECK_THAT(refusal_of("#BSUB -w 'exit(1, 3)'"), Contains("is not supported"));
  CHECK_THAT(refusal_of("#BSUB -w " + std::string(99, '(')), Contains("32 deep"));
  CHECK_THAT(refusal_of("#BSUB -a 'docker_build(debian)'"), Contains("is not supported"));
  CHECK_THAT(warnings_about("#BSUB -J a\n# BSUB -n 4"), Contains("job:2: this is a comment"));
  CHECK(warnings_about("#BSUB -We 5") == "job:1: -We has no effect");
}

TEST_CASE("LSF translator: host lists and selections become constraints") {
  for (const auto& [line, constraint] :
       {std::pair("-m 'n1+2 n2.lab! big'", "n1|host=n2.lab|big"),
        {"-m 'big ~n3'", "(big)&!n3"},
        {"-R 'select[(a || b) && hname!=n3]'", "(a|b)"},
        {"-R 'select[(a || b) && hname!=n3]'", "!n3"},
        {"-R 'select[model == Xeon6126 && r15m<1]'", "model=Xeon6126"},
        {"-R 'select[maxmem>1 || ncpus>=8]'", "memory>1048576|cores>=8"},
        {"-R 'gpuhost rusage[mem=500] span[hosts=1]'", "gpuhost"},
        {"-R 'hname!=n1 hname!=n2'", "!n1"},
        {"-R 'hname!=n1 hname!=n2'", "!n2"},
        {"-R 'defined(fast)'", "fast"}}) {
    INFO(line);
    CHECK(draft_of(std::string("#BSUB ") + line).spec.resources.lists(constraint));
  }
  CHECK_FALSE(draft_of("#BSUB -m 'n1+1 others'").spec.resources.lists("n1"));
  CHECK(draft_of("#BSUB -q 'a b'").spec.queue == "a,b");
}

TEST_CASE("LSF translator: affinity gives each task its cores, and braces group the tasks") {
  const ResourceRequest threads =
      draft_of("#BSUB -n 2 -R 'affinity[core(4):cpubind=core] rusage[mem=1G/task]'").spec.resources;
  CHECK(threads.total(kCores) == 8);
  CHECK(threads.total(kMemory) == mebibytes(2048).count);
  const ResourceRequest groups =
      draft_of("#BSUB -n 9 -R '1*{select[big]} + {span[ptile=4]}'").spec.resources;
  CHECK(groups.total(kCores) == 9);
  CHECK(groups.nodes() == 3);
  CHECK(groups.chunks.at(0).properties == std::vector<std::string>{"big"});
  CHECK(groups.chunks.at(1).properties.empty());
}

TEST_CASE("LSF translator: || is multiplied out into groups, of which one member is enough") {
  const frontend::Draft draft = draft_of("#BSUB -w '1 && (exit(2) || done(3) && ended(4))'");
  CHECK(dependencies_of(draft) ==
        "succeeded:1 not_succeeded:2 succeeded:3 not_succeeded:2 ended:4");
  std::vector<uint32_t> groups;
  std::ranges::transform(draft.spec.dependencies, std::back_inserter(groups), &Dependency::group);
  CHECK(groups == std::vector<uint32_t>{0, 1, 1, 2, 2});
}

TEST_CASE("LSF translator: directives count below the first command, but not in a here-document") {
  const JobSpec spec = draft_of("mkdir logs\n#BSUB -q late\nbsub <<END\n#BSUB -J inner\nEND").spec;
  CHECK(spec.queue == "late");
  CHECK(spec.name == "job");
}

TEST_CASE("LSF translator: -outdir may depend on the job, and need not exist") {
  const frontend::Draft draft = draft_of("#BSUB -outdir runs/%J_%I -o log");
  CHECK(draft.spec.command.output == "/ann/work/runs/{job}_0/log");
  CHECK(variable_of(draft, "LSB_OUTDIR") == "/ann/work/runs/{job}_0");
}

TEST_CASE("LSF translator: what is likely to be meant otherwise draws a warning") {
  CHECK_THAT(warnings_about("#BSUB -o $HOME/out"), Contains("a $ stays in"));
  CHECK_THAT(warnings_about("#BSUB -n 28 -M 256"), Contains("counts in gigabytes"));
  CHECK_THAT(warnings_about("#BSUB -M 8000000"), Contains("counts in kilobytes"));
  for (const std::string memory : {"256", "50MB", "2TB"}) {
    CHECK(warnings_about("#BSUB -M " + memory).empty());
  }
  CHECK(draft_of("#BSUB -P lab -G all").spec.account == "lab");
  CHECK(warnings_about("#BSUB -P lab -G all") == "job:1: -G has no effect");
}

TEST_CASE("LSF translator: requests that change no result are taken with a warning") {
  CHECK(warnings_about("#BSUB -k 'saved 60'") == "job:1: -k has no effect");
  CHECK(warnings_about("#BSUB -data /in") == "job:1: -data has no effect");
  CHECK_THAT(refusal_of("#BSUB -data /in\nbstage in -all"), Contains("has no bstage"));
  CHECK(draft_of("#BSUB -gpu num=2:mps=yes,shared").spec.resources.total(kGpus) == 2);
  CHECK_THAT(warnings_about(R"(#BSUB -R "span[ptile='!',big:20]")"), Contains("ptile for each"));
}

}  // namespace drover::test
