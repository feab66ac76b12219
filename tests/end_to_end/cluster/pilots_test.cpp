#include <fmt/format.h>

#include <string>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// A site that stands in for somebody else's scheduler, through its own Slurm and PBS commands.
/// Ann has a personal cluster on its login host. bench/peers/measure-pilots uses a real Slurm.
class HostSite : public Site {
 public:
  HostSite() : Site(2) {
    for (const char* name : {"sbatch", "squeue", "scancel", "qsub", "qselect", "qdel"}) {
      write(fmt::format("theirs/{}", name),
            fmt::format("#!/bin/sh\nexec /mnt/programs/{} \"$@\"\n", name));
    }
    ok("chmod -R a+rx theirs");
    own("drover up --slots 1 && drover drain login");
  }

  std::string own(const std::string& command) const {  // NOLINT(*-nodiscard)
    return as_ann("export DROVER_DIR=$PWD/own; " + command);
  }
  void add_pool(const std::string& arguments) const {
    own(fmt::format("drover pool add --commands theirs --address {} --idle 2s {}",
                    address_of("login"), arguments));
  }
  [[nodiscard]] size_t pilots() const {
    return parse_list(as_ann("drover jobs --json --state queued,running")).size();
  }
};

}  // namespace

TEST_CASE("a personal cluster grows inside another scheduler, and shrinks when idle") {
  NEEDS_SITE();
  const HostSite site;
  site.add_pool(GENERATE(as<std::string>{}, "slurm --max 2 -- --time 1h -c 4",
                         "pbs --max 2 -- -l nodes=1:ppn=4,walltime=1:00:00"));
  CHECK(site.pilots() == 0);
  site.own("drover submit --array 1-9 --time 5m -- sh -c 'hostname >> hosts; await go'");
  REQUIRE(eventually([&] { return site.ok("cat hosts 2>&- | wc -l") == "8"; }));
  CHECK(site.ok("sort hosts | uniq -c | xargs") == "4 n1 4 n2");
  CHECK(site.pilots() == 2);
  site.write("go", "");
  site.own("drover wait 1");
  CHECK(eventually([&] { return site.pilots() == 0; }));
}

TEST_CASE(
    "no job starts on a pilot that it would outlast, and a cancelled pilot's job runs again") {
  NEEDS_SITE();
  const HostSite site;
  site.add_pool("slurm --max 1 -- --time 1h -c 2");
  site.own("echo check_interval = 1 >> own/drover.toml && drover reload");
  site.own(
      "drover submit --time 2h -- true; drover submit --time 5m -- sh -c 'echo >> runs; await go'");
  REQUIRE(site.appears("runs"));
  CHECK_THAT(site.own("drover why 1"), Contains("queued") && Contains("pilot"));
  site.as_ann("drover cancel 1");
  CHECK(site.comes_to_hold("runs", "\n\n"));
  site.write("go", "");
  site.own("drover wait 2");
  site.own("drover pool remove slurm");
  CHECK(site.pilots() == 0);
  CHECK(parse_list(site.own("drover jobs --json 1")).at(0).at("state") == "queued");
}

TEST_CASE("a pool whose pilots are refused says why, and backs off") {
  NEEDS_SITE();
  const HostSite site;
  site.write("theirs/sbatch",
             fmt::format("#!/bin/sh\necho >> {}/tries; echo invalid partition >&2; exit 1\n",
                         site.work().string()));
  site.add_pool("slurm --max 20 -- --time 1h");
  site.own("drover submit --array 1-100 --time 5m -- true");
  CHECK(eventually(
      [&] { return site.own("drover pool").find("invalid partition") != std::string::npos; }));
  CHECK_THAT(site.own("drover why '1[1]'"), Contains("invalid partition"));
  CHECK(site.read("tries").size() < 5);
}

}  // namespace drover::test
