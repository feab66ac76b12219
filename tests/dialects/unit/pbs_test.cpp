#include "client/text/dates.hpp"
#include "dialects/common/start_time.hpp"
#include "tests/dialects/unit/translation.hpp"

namespace drover::test {

using Catch::Matchers::Contains;
using namespace std::chrono_literals;

TEST_CASE("PBS translator: a job starts at home, with two files where it was submitted") {
  const frontend::Draft draft = draft_of("#PBS -N relax -v GIVEN,LIST='a'");
  CHECK(draft.spec.name == "relax");
  CHECK(draft.spec.command.directory == "{home}");
  CHECK(draft.spec.command.output == "/ann/work/{name}.o{job}");
  CHECK(draft.spec.command.error == "/ann/work/{name}.e{job}");
  CHECK_FALSE(draft.inherits_environment);
  CHECK(variable_of(draft, "PBS_O_WORKDIR") == "/ann/work");
  CHECK(variable_of(draft, "GIVEN") == "by ann");
  CHECK(variable_of(draft, "LIST") == "a");
  CHECK(variable_of(draft, "PBS_ARRAYID") == "unset");
}

TEST_CASE("PBS translator: nodes, select and memory become one request") {
  const JobSpec torque = draft_of("#PBS -l nodes=2:ppn=4:fast,pmem=1gb,walltime=1:30:00").spec;
  CHECK(torque.resources.nodes() == 2);
  CHECK(torque.resources.total(kCores) == 8);
  CHECK(torque.resources.total(kMemory) == mebibytes(8192).count);
  CHECK(torque.resources.lists("fast"));
  CHECK(torque.time_limit == 90min);

  const JobSpec pro = draft_of("#PBS -l select=3:ncpus=2:ngpus=1 -l place=pack:excl").spec;
  CHECK(pro.resources.nodes() == 1);
  CHECK(pro.resources.total(kCores) == 6);
  CHECK(pro.resources.total(kGpus) == 3);
  CHECK(pro.resources.is_exclusive);
}

TEST_CASE("PBS translator: arrays number their files, and dependencies add up") {
  const frontend::Draft draft =
      draft_of("#PBS -t 1-9%2 -j oe -o out\n#PBS -W depend=afterok:1:2 -W depend=afterany:3[]");
  CHECK(to_string(draft.spec.array.value()) == "1-9%2");
  CHECK(draft.spec.command.output == "/ann/work/out-{index}");
  CHECK_FALSE(draft.spec.command.error);
  CHECK(dependencies_of(draft) == "succeeded:1 succeeded:2 ended:3");
  CHECK(draft_of("#PBS -J 1-9 -o out").spec.command.output == "/ann/work/out.{index}");
}

TEST_CASE("PBS translator: errors and warnings name the line and the option") {
  CHECK_THAT(refusal_of("#PBS -N a\n#PBS -l walltime=soon"), Contains("job:2: -l walltime: "));
  CHECK_THAT(refusal_of("#PBS -l nodes=1,ncpus=2"), Contains("both say how many cores"));
  CHECK_THAT(refusal_of("#PBS -X"), Contains("job:1: -X: forwarding X11 is not supported"));
  CHECK_THAT(warnings_about("#PBS -l mem=100"), Contains("job:1: -l: mem=100 means bytes"));
}

TEST_CASE("a start time that lacks its month or year is the next such time") {
  const auto start = [](const char* now, const char* text) {
    return frontend::format_local(
        frontend::parse_start_time(text, frontend::parse_moment(now, {}).value()).value(), "%F %R");
  };
  CHECK(start("2027-01-02 13:00", "010900") == "2027-02-01 09:00");
  CHECK(start("2027-01-02 13:00", "030900") == "2027-01-03 09:00");
  CHECK(start("2027-12-02 13:00", "010900") == "2028-01-01 09:00");
  CHECK(start("2027-01-31 13:00", "300900") == "2027-03-30 09:00");
  CHECK(start("2027-12-30 13:00", "01020900") == "2028-01-02 09:00");
  CHECK(start("2027-01-02 13:00", "01021255") == "2027-01-02 12:55");
  CHECK(start("2027-01-02 13:00", "2701010900") == "2027-01-01 09:00");
}

}  // namespace drover::test
