#include "client/text/dates.hpp"
#include "core/base/limits.hpp"
#include "core/model/common/constraint.hpp"
#include "dialects/common/start_time.hpp"
#include "dialects/pbs/site_names.hpp"
#include "tests/dialects/unit/translation.hpp"

namespace drover::test {

using Catch::Matchers::Contains;
using namespace std::chrono_literals;

namespace {

std::string shape_of(const std::string& options) {
  return to_string(footprint_of(draft_of("#PBS " + options).spec.resources));
}

}  // namespace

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
  CHECK_THAT(refusal_of("#PBS -l nodes=1,select=2"), Contains("both say how many cores"));
  CHECK_THAT(refusal_of("#PBS -D /"), Contains("job:1: -D: a changed root directory is not"));
  CHECK_THAT(warnings_about("#PBS -l mem=100"), Contains("job:1: -l: mem=100 means bytes"));
}

TEST_CASE("PBS translator: Moab's, Cray's and NUMA requests become chunks") {
  CHECK(shape_of("-l procs=16,tpn=4") == "4 nodes with 4 cores");
  CHECK(shape_of("-l nodes=12,tpn=3") == "4 nodes with 3 cores");
  CHECK(shape_of("-l procs=5,tpn=2") == "2 nodes with 2 cores, and 1 node with 1 core");
  CHECK(shape_of("-l size=12") == "12 times 1 core");
  CHECK(shape_of("-l mppwidth=8,mppnppn=4,mppdepth=2,mppmem=1gb") ==
        "2 nodes with 8 cores and 4G of memory");
  CHECK(shape_of("-L tasks=2:lprocs=7:memory=4gb") == "2 times 7 cores and 4G of memory");
  CHECK(shape_of("-L tasks=1:lprocs=2 -L tasks=3") == "1 times 2 cores, and 3 times 1 core");
  CHECK(shape_of("-l nodes=2,ncpus=8") == "2 nodes with 4 cores");
  CHECK(shape_of("-l nodes=1:ppn=4,ncpus=4") == "4 cores");
  CHECK(shape_of("-l select=1:ncpus=2:vmem=1gb") == "2 cores and 1G of memory");
  CHECK_THAT(refusal_of("#PBS -l select=1:walltime=1:00:00"), Contains("put a comma before it"));
}

TEST_CASE("PBS translator: a host list is the job's exact hosts, unless it has ^ or *") {
  CHECK(shape_of("-l hostlist=a+b") == "2 nodes with 1 core (a|b)");
  CHECK(shape_of("-l nodes=2:ppn=4,hostlist=n[1,3]") == "2 nodes with 4 cores (n1|n3)");
  CHECK(shape_of("-l nodes=1:ppn=4,hostlist=^a+b") == "4 cores (a|b)");
  CHECK(shape_of("-l nodes=3,hostlist=a*") == "1 node with 1 core (a), and 2 nodes with 1 core");
  CHECK(shape_of("-l procs=5 -W x=HOSTLIST:a,b") ==
        "1 times 1 core (a), and 1 times 1 core (b), and 3 times 1 core (a|b)");
  CHECK_THAT(warnings_about("#PBS -l nodes=1,hostlist=a+b"), Contains("only 1 of these 2 hosts"));
  CHECK_THAT(refusal_of("#PBS -l hostlist=^"), Contains("job:1: -l hostlist: "));
}

TEST_CASE("PBS translator: a resource whose value is a word chooses nodes") {
  CHECK(shape_of("-l select=1:ngpus=1:gpu_type=a100") == "1 core and 1 GPU (gpu_type=a100)");
  CHECK(shape_of("-l select=1:gpu_model=2080:bigmem=False:ib=true:cpu=any") ==
        "1 core (gpu_model=2080 and !bigmem and ib)");
  CHECK(shape_of("-l select=1:interconnect=10g:cuda_version=11.2:node_type_mem=256gb") ==
        "1 core (interconnect=10g and cuda_version=11.2 and node_type_mem=256gb)");
  CHECK(shape_of("-l nodes=1,taskdistpolicy=rr,retrycount=3") == "1 core");
  CHECK(shape_of("-l ncpus=2,model=ivy") == "2 cores (model=ivy)");
  CHECK(shape_of("-l nodes=1,partition=a:b,excludenodes=x:y") == "1 core (!x&!y and a|b)");
  CHECK(shape_of("-l nodes=2 -W x=NODESET:ONEOF:FEATURE:a:b") == "2 nodes with 1 core ([a|b])");
  CHECK(shape_of("-l select=1 -l debug=true") == "1 core");
  CHECK_THAT(warnings_about("#PBS -l select=1 -l debug=true"), Contains("outside select="));
  CHECK_THAT(refusal_of("#PBS -l waltime=1:00:00"), Contains("'waltime' is not a resource"));
}

TEST_CASE("PBS translator: wd, sandbox and local disks set the directory and its variables") {
  const frontend::Draft draft = draft_of("#PBS -l wd,ncpus=2,jobfs=1gb,storage=gdata/a+scratch/b");
  CHECK(draft.spec.command.directory == "/ann/work");
  CHECK(draft.spec.resources.lists(disk_constraint(mebibytes(1024))));
  CHECK(variable_of(draft, "PBS_JOBFS") == "{scratch}");
  CHECK(variable_of(draft, "PBS_NCPUS") == "{slots}");
  CHECK(variable_of(draft_of("#PBS -l select=1:scratch_local=1gb"), "SCRATCHDIR") == "{scratch}");
  CHECK(variable_of(draft_of("#PBS -l select=1:scratch_shm=true"), "SCRATCHDIR") == "{scratch}");
  CHECK(draft_of("#PBS -W sandbox=PRIVATE").spec.command.directory == "{scratch}");
}

TEST_CASE("PBS translator: a script for PBS Pro is read by PBS Pro's rules") {
  const std::string twice = "#PBS -l walltime=60 -W umask=22\n#PBS -l walltime=90 -l ";
  CHECK(draft_of(twice + "nodes=1").spec.time_limit == 90s);
  CHECK(draft_of(twice + "nodes=1").spec.command.umask == 026);
  CHECK(draft_of(twice + "select=1").spec.time_limit == 60s);
  CHECK(draft_of(twice + "select=1").spec.command.umask == 022);
  CHECK_THAT(warnings_about(twice + "select=1"), Contains("only the first one counts"));

  const frontend::Draft array = draft_of("#PBS -W max_run_subjobs=2 -J 1-9");
  CHECK(to_string(array.spec.array.value()) == "1-9%2");
  CHECK(variable_of(array, "PBS_JOBNAME") == "{name}");
}

TEST_CASE("PBS translator: what the original passes over draws a warning") {
  for (const auto& [directive, warning] :
       {std::pair("\u2013l walltime=60", "starts with a long dash"),
        {"-M <address>,ann@example.org", "an address is left out"},
        {"-o out.$UNSET", "no variable 'UNSET'"},
        {"-o head:/tmp/out", "not on 'head'"},
        {"-q batch@elsewhere", "not to the server 'elsewhere'"},
        {"-u bob@head", "runs as you, not as 'bob@head'"},
        {"-d /site/run", "'/site/run' does not exist"},
        {"-w run", "'/ann/work/run' does not exist"},
        {"-W x=SPRIORITY:5", "has no effect"},
        {"-c enabled,interval=5", "starts afresh"},
        {"-l software=", "asks for nothing"},
        {"-l flags=commtransparent", "'commtransparent' has no effect"},
        {"-l filesystems=home:eagle", "has no effect"}}) {
    CHECK_THAT(warnings_about(std::string("#PBS ") + directive),
               Contains("job:1") && Contains(warning));
  }
  CHECK(draft_of("#PBS -M <address>,bob").spec.mail.to == std::vector<std::string>{"bob"});
  CHECK(draft_of("#PBS -l walltime=24::").spec.time_limit == 24h);
  CHECK_THAT(refusal_of("#PBS -W depend=beforeok:1"), Contains("use qsub"));
}

TEST_CASE("PBS translator: another site's user or directory is refused only on the command line") {
  CHECK(draft_of("#PBS -d /site/run").spec.command.directory == "/site/run");
  CHECK(variable_of(draft_of("#PBS -w run"), "PBS_O_WORKDIR") == "/ann/work/run");
  CHECK(warnings_about("#PBS -u ann,ann@head").empty());
  CHECK_THAT(refusal_of("#PBS -d $HOME/run"), Contains("is not expanded"));
  CHECK_THAT(refusal_of("#PBS -d ~/run"), Contains("is not expanded"));

  frontend::Warnings warnings;
  CHECK_FALSE(frontend::pbs::check_user({'u', "ann@head,bob", "-u"}, ann(), warnings));
  CHECK_FALSE(frontend::pbs::parse_directory({'d', "/site/run", "-d"}, ann(), warnings));
}

TEST_CASE("PBS translator: ranks with no cores of their own draw a warning") {
  CHECK(shape_of("-l select=2:mpiprocs=24") == "2 times 1 core");
  CHECK_THAT(warnings_about("#PBS -l select=2:mpiprocs=24"), Contains("add ncpus=24"));
  CHECK(warnings_about("#PBS -l select=2:ncpus=1:mpiprocs=24+1:mpiprocs=1").empty());
}

TEST_CASE("PBS translator: another scheduler's directives draw a warning") {
  CHECK_THAT(warnings_about("#PBS -N a\n#SBATCH -n 4"), Contains("job:2: #SBATCH lines have no"));
  CHECK_THAT(warnings_about("#BSUB -n 4\n#PBS -N a"), Contains("job:1: #BSUB lines have no"));
  CHECK(warnings_about("#PBS -N a\n##SBATCH -n 4\nbsub <<END\n#BSUB -n 4\nEND").empty());
}

TEST_CASE("PBS translator: a time limit of over a century is the longest that there is") {
  CHECK(draft_of("#PBS -l walltime=9999999:59:59").spec.time_limit == limits::kDuration);
  CHECK(draft_of("#PBS -l walltime=99999:00:00").spec.time_limit == 99999h);
  CHECK_THAT(refusal_of("#PBS -l walltime=9999999:xx:00"), Contains("is not a duration"));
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
