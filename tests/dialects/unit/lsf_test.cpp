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
  CHECK_THAT(refusal_of("#BSUB -w 'done(1) || done(2)'"), Contains("is not supported"));
  CHECK(warnings_about("#BSUB -Jd text") == "job:1: -Jd has no effect");
}

}  // namespace drover::test
