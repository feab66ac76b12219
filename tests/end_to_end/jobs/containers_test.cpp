#include <fmt/format.h>

#include <string>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// Two nodes, and the image `image`. That has little but a marker, and borrows the host's /usr.
class ContainerSite : public Site {
 public:
  static constexpr const char* kMounts =
      "/usr:/usr:ro,/etc/alternatives:/etc/alternatives:ro,/mnt/bin";

  explicit ContainerSite(const std::string& runtime)
      : Site(2, fmt::format("[nodes.\"*\"]\ncontainer_runtime = {}\n", setting_for(runtime))) {
    as_ann(
        "mkdir -p image/{usr,etc/alternatives,dev,proc,sys,tmp,var/tmp,mnt,home} && cd image && "
        "mkdir -p .singularity.d/env && touch .singularity.d/env/99-{base,runtimevars}.sh && echo "
        "'export "
        "A=${A:-image}' > "
        ".singularity.d/env/90-environment.sh && ln -s usr/{bin,lib,lib64} . && cp "
        "/etc/{passwd,group} etc && echo inside > etc/marker");
    for (const char* node : {"n1", "n2"}) {
      as_root(node, shell_word(DROVER_TEST_SOURCES "/support/allow-containers"));
    }
  }

  /// Returns false, and says so, if the runtime is not installed.
  static bool has(const std::string& runtime) {
    if (runtime != "bwrap" && !os::variable("DROVER_TEST_SITE")) {
      skip("DROVER_TEST_SITE is not set; run scripts/test-site");
      return false;
    }
    if (runtime == "bwrap" && Sandbox().sh("type bwrap").status != 0) {
      skip("bubblewrap is not installed");
      return false;
    }
    return true;
  }

  /// Runs commands in a job with two tasks on each node, and returns what they print.
  [[nodiscard]] std::string run(const std::string& commands) const {
    write("job", "#!/bin/bash\nexport OMPI_MCA_mpi_yield_when_idle=1\n" + commands + "\n");
    const Ran ran = sh(at("login", "ann",
                          fmt::format("sbatch --wait -o out -e err -N 2 --ntasks-per-node 2 "
                                      "--container-image ./image --container-mounts {} job",
                                      kMounts)));
    INFO(ran.err + read("err"));
    CHECK(ran.status == 0);
    return read("out");
  }

 private:
  static std::string setting_for(const std::string& runtime) {
    return runtime == "bwrap"
               ? R"(["bwrap --bind {image} / --dev-bind /dev /dev --proc /proc --bind /sys /sys", "--bind {source} {target} --setenv MODE {mode}"])"
               : fmt::format("'{}{}'",
                             runtime == "apptainer"
                                 ? os::variable("DROVER_TEST_SITE").value() + "/apptainer/bin/"
                                 : "",
                             runtime);
  }
};

void check_runtime(const std::string& runtime) {
  NEEDS_SITE();
  if (!ContainerSite::has(runtime)) {
    return;
  }
  const ContainerSite site(runtime);
  CHECK(site.run("cat /etc/marker; id -u; touch $TMPDIR/f ~/f made; ls made") ==
        "inside\n2001\nmade\n");
  CHECK(site.run("srun sh -c 'echo $(hostname) $(cat /etc/marker)' | sort | xargs") ==
        "n1 inside n1 inside n2 inside n2 inside\n");
  if (site.sh("type mpicc.mpich").status == 0) {
    site.ok("mpicc.mpich -o ring " + shell_word(DROVER_TEST_SOURCES "/support/mpi_ring.c"));
    CHECK(site.run("srun ./ring | grep -c 'of 4 .*sum 6'") == "4\n");
    CHECK(site.run("mpirun.mpich sh -c 'cat /etc/marker; ./ring' | grep -c 'inside\\|of 4 '") ==
          "8\n");
  }

  const std::string in_image = " --property n1 --container ./image --mount /usr:/usr:ro ";
  CHECK_THAT(site.as_ann("drover shell" + in_image + "-- cat /etc/marker"), Contains("inside"));
  site.as_ann("drover run --output env --env 'A=$(id)'" + in_image + "-- printenv A");
  CHECK_THAT(site.read("env"), StartsWith("$(id)\n"));
  if (runtime == "podman") {
    site.ok(site.at("n1", "ann",
                    "tar -C image -c . | podman import -q -c 'ENV PATH=/opt/own:/usr/bin' - app"));
    site.as_ann(
        "drover run --output env --property n1 --container app --mount /usr:/usr:ro -- printenv "
        "PATH");
    CHECK_THAT(site.read("env"), StartsWith("/mnt/programs:/opt/own:/usr/bin\n"));
  }

  const std::string id = site.as_ann("drover submit" + in_image +
                                     "-- sh -c '(setsid sleep 987 &); touch started; sleep 987'");
  REQUIRE(site.appears("started"));
  if (site.has_cgroups()) {
    CHECK_THAT(site.as_root("n1", "cat /proc/$(pgrep -nxf 'sleep 987')/cgroup"),
               Contains("/" + id + ".1-"));
  }
  site.as_ann("drover cancel " + id);
  CHECK(site.ended(id).at("state") == "cancelled");
  CHECK(site.as_root("n1", "pgrep -cxf 'sleep 987'; true") == "0");
}

}  // namespace

TEST_CASE("a job, its steps and its ranks run in a site's own container runtime") {
  check_runtime("bwrap");
}
TEST_CASE("a job, its steps and its ranks run in Apptainer", "[site]") {
  check_runtime("apptainer");
}
TEST_CASE("a job, its steps and its ranks run in Podman", "[site]") { check_runtime("podman"); }

TEST_CASE("a container job fails with the cause on a node that runs none") {
  const Cluster box("[nodes.\"*\"]\ncontainer_runtime = \"off\"\n");
  box.ok("drover submit --container debian:12 --output out -- touch ran");
  CHECK(box.ended("1").at("state") == "failed");
  CHECK_THAT(box.read("out"), Contains("runs no containers"));
  CHECK(!box.exists("ran"));
  CHECK_THAT(box.refused("drover submit --container a --mount /data:ro -- true"),
             Contains("/data:/mnt:ro"));
  CHECK_THAT(box.refused("drover submit --mount /data -- true"), Contains("needs an image"));
}

}  // namespace drover::test
