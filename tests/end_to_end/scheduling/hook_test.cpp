#include <fmt/format.h>

#include <csignal>
#include <string>

#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

constexpr const char* kRules = R"(
function check(job, before)
  if job.cores > 2 then refuse("at most 2 cores, " .. job.user) end
  if before and job.time > before.time then refuse("no extensions") end
  if job.time == nil then job.time = 4 * hours end
  if job.name == "urgent" then job.queue = "fast" end
end
)";

class HookedCluster : public Cluster {
 public:
  explicit HookedCluster(const std::string& hook)
      : Cluster("default_queue = \"main\"\n[queues.main]\n[queues.fast]\n") {
    install(hook);
  }

  void install(const std::string& hook) const {
    write(cluster() / "hook.lua", hook);
    ok("drover reload");
  }
};

}  // namespace

TEST_CASE("the hook changes or refuses a submission or an alteration by any command") {
  const HookedCluster box(kRules);
  box.write("job", "#!/bin/sh\ntrue\n");
  box.ok("drover submit --hold --name urgent job; qsub -h job; sbatch --hold job; bsub -H ./job");
  CHECK(box.job("1").at("queue") == "fast");
  for (const char* id : {"1", "2", "3", "4"}) {
    CHECK(std::stod(box.job(id).at("time_limit")) == 14400);
  }
  for (const char* command : {"drover submit --cores 3 job", "qsub -l nodes=1:ppn=3 job",
                              "sbatch -c 3 job", "bsub -n 3 ./job", "drover alter 1 --cores 3",
                              "qalter -l nodes=1:ppn=3 2", "scontrol update job=3 NumCPUs=3"}) {
    INFO(command);
    CHECK_THAT(box.refused(command), Contains("the site refuses the job: at most 2 cores"));
  }
  CHECK_THAT(box.refused("drover alter 1 --time 5h"), Contains("no extensions"));
  box.ok("drover alter 1 --time 3h");
  CHECK(box.job("1").at("cores") == "1");
}

TEST_CASE("the hook sees each line of a file, and one refusal refuses them all") {
  const HookedCluster box(R"(function check(job)
    local line = table.concat(job.arguments, " ")
    if line:find("bad") then refuse("not that") end
    if line:find("long") then job.time = 2 * days end
  end)");
  const auto submit = [](const std::string& words) {
    return fmt::format(
        R"(printf '{{"command": ["echo", "%s"]}}\n' {} | drover submit --hold --from -)", words);
  };
  CHECK_THAT(box.refused(submit("good bad")), Contains("not that"));
  CHECK(box.ok("drover jobs --json") == "[]");
  box.ok(submit("long short longer"));
  std::string limits;
  for (const Fields& job : parse_list(box.ok("drover jobs --json"))) {
    limits += job.at("time_limit") == "null" ? "-" : "L";
  }
  CHECK(limits == "L-L");
}

TEST_CASE("a hook is tried on a sample job without submitting it") {
  const Cluster box;
  box.write("new.lua", kRules);
  CHECK_THAT(box.ok("drover hook new.lua -- true"), Contains("time = 14400"));
  const Ran refusal = box.sh("drover hook new.lua --as nobody --cores 3 -- true");
  CHECK(refusal.status == 1);
  CHECK_THAT(refusal.out, Contains("refused: at most 2 cores, nobody"));
  CHECK(box.ok("drover jobs --json") == "[]");
}

TEST_CASE("a broken hook refuses jobs with the cause, and stops nothing else") {
  const HookedCluster box("function check(job) end");
  box.ok("drover submit -- await go");
  const auto [body, cause] = GENERATE(table<const char*, const char*>({
      {"while true do end", "ran for more than"},
      {"while true do pcall(function() while true do end end) end", "ran for more than"},
      {"string.find(('a'):rep(40), ('a*'):rep(40) .. 'b')", "ran for more than"},
      {"local text = ('x'):rep(1e8)", "of memory"},
      {"io.open('/etc/passwd')", "hook.lua:1"},
      {"os.execute('true')", "hook.lua:1"},
      {"job.cores = 'many'", "cores"},
      {"job.user = 'root'", "user"},
  }));
  box.install(fmt::format("function check(job) {} end", body));
  CHECK_THAT(box.refused("drover submit -- true"), Contains("hook has failed") && Contains(cause));
  box.write("go", "");
  CHECK(box.ended("1").at("state") == "succeeded");
  box.install("");
  box.ok("drover run -- true");
}

TEST_CASE("a hook that does not load is refused on reload, and refuses jobs after a restart") {
  const HookedCluster box(kRules);
  box.write(box.cluster() / "hook.lua", "function check(job");
  CHECK_THAT(box.refused("drover reload"), Contains("hook.lua:1"));
  CHECK_THAT(box.refused("drover submit --cores 3 -- true"), Contains("at most 2 cores"));
  box.kill("server", SIGKILL);
  box.ok("drover up");
  CHECK_THAT(box.refused("drover submit -- true"), Contains("hook has failed"));
  box.install(
      "\xEF\xBB\xBF"
      "function check(job)\r\n\r\n  job.name = 'saved'\r\nend\r\n");
  CHECK(box.job(box.ok("drover submit -- true")).at("name") == "saved");
}

}  // namespace drover::test
