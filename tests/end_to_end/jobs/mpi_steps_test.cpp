#include <fmt/format.h>

#include <string>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

constexpr const char* kSixRanks = R"(0 of 6 on n1 with 2: after 5, sum 15
1 of 6 on n1 with 2: after 0, sum 15
2 of 6 on n2 with 2: after 1, sum 15
3 of 6 on n2 with 2: after 2, sum 15
4 of 6 on n3 with 2: after 3, sum 15
5 of 6 on n3 with 2: after 4, sum 15
)";

/// Three nodes, and the program `ring`, which is built for one MPI library.
class MpiSite : public Site {
 public:
  MpiSite() : Site(3) {}

  /// Returns false, and says so, if the library is not installed.
  bool build(const std::string& kind) {
    const std::string source = shell_word(DROVER_TEST_SOURCES "/support/mpi_ring.c");
    if (kind == "mpich" || kind == "openmpi4") {
      const std::string name = kind == "mpich" ? kind : "openmpi";
      if (sh("type mpicc." + name).status != 0) {
        skip(name + " is not installed");
        return false;
      }
      ok(fmt::format("mpicc.{} -o ring {}", name, source));
      setup_ = "MPIRUN=mpirun." + name;
      return true;
    }
    const auto folder = os::variable("DROVER_TEST_MPI");
    if (!folder) {
      skip("DROVER_TEST_MPI is not set; run scripts/test-mpi");
      return false;
    }
    const std::string prefix = shell_word(*folder + (kind == "intel" ? "/intel" : "/openmpi"));
    // Intel's package has no headers, but its library has MPICH's binary interface.
    ok(fmt::format("cc -o ring {1} -Wl,-rpath,{0}/lib {2}", prefix, source,
                   kind == "intel"
                       ? fmt::format("$(pkg-config --cflags mpich) {}/lib/libmpi.so.12", prefix)
                       : fmt::format("-I{0}/include {0}/lib/libmpi.so", prefix)));
    setup_ = fmt::format(
        "MPIRUN=mpirun CONDA_PREFIX={0} PATH={0}/bin:$PATH\n"
        "for file in {0}/etc/conda/activate.d/*mpi*.sh; do . $file >/dev/null; done",
        prefix);
    return true;
  }

  /// Runs commands in a job with two tasks on each node, and returns what they print.
  [[nodiscard]] std::string run(const std::string& commands) const {
    // The ranks share the few cores of one machine, so they must not spin.
    write("job", fmt::format("#!/bin/bash\nexport OMPI_MCA_mpi_yield_when_idle=1\n{}\n{}\n", setup_,
                             commands));
    as_ann("sbatch -N 3 --ntasks-per-node 2 -t 1 -o out -e errors job; drover wait");
    UNSCOPED_INFO(read("errors"));
    return read("out");
  }

  /// Checks that the nodes have no processes, folders or shared memory left of any step.
  void check_is_clean() const {
    for (const char* node : {"n1", "n2", "n3"}) {
      const std::string found = as_root(node,
                                        "pgrep -lx ring; pgrep -lx drover-pmix; "
                                        "ls /tmp /dev/shm | grep -E 'pmix|_segment'; true");
      CAPTURE(node, found);
      CHECK(found.empty());
    }
  }

 private:
  std::string setup_;
};

void check_ranks(const std::string& kind) {
  CAPTURE(kind);
  MpiSite site;
  if (!site.build(kind)) {
    return;
  }
  CHECK(site.run("srun ./ring >ranks; echo $?; sort ranks") == std::string("0\n") + kSixRanks);
  CHECK(site.run("srun --mpi=pmi2 ./ring | sort") == kSixRanks);
  CHECK(site.run("srun --mpi=pmix ./ring | sort") == kSixRanks);
  CHECK(site.run("srun -n 4 -m cyclic ./ring | sort") == R"(0 of 4 on n1 with 2: after 3, sum 6
1 of 4 on n2 with 1: after 0, sum 6
2 of 4 on n3 with 1: after 1, sum 6
3 of 4 on n1 with 2: after 2, sum 6
)");
  CHECK(site.run("(for i in 1 2; do srun -n 3 --exact ./ring & done; wait) | grep -c 'sum 3'") ==
        "6\n");
  // A single task may run one MPI program after another, as it can outside a step.
  CHECK(site.run("srun -N 1 -n 1 sh -c './ring && ./ring' | grep -c '0 of 1'") == "2\n");
  CHECK(site.run("srun sh -c \"[ \\$SLURM_PROCID != 0 ] || $MPIRUN -n 6 ./ring\" | sort") ==
        kSixRanks);
  site.check_is_clean();
}

void check_failures(const std::string& kind) {
  CAPTURE(kind);
  MpiSite site;
  if (!site.build(kind)) {
    return;
  }
  CHECK(site.run("srun ./ring 3 abort >&2; echo $?") == "7\n");
  CHECK_THAT(site.read("errors"), Contains("task 3 called MPI_Abort with code 7"));
  CHECK(site.run("srun ./ring 5 crash >&2; echo $?") == "137\n");
  CHECK(site.run("srun ./ring 2 leave >&2; echo $?") == "1\n");
  CHECK_THAT(site.read("errors"), Contains("task 2 ") && Contains("MPI_Finalize"));
  CHECK(site.run("srun -N 1 -n 1 sh -c './ring 0 abort >&2; echo $?; ./ring'; echo $?") ==
        "7\n0 of 1 on n1 with 1: after 0, sum 0\n0\n");
  // This task fails before any other has begun to use MPI.
  CHECK(site.run("srun sh -c '[ $SLURM_PROCID = 4 ] && touch gone && exit 3; await gone; ./ring' "
                 ">&2; echo $?") == "3\n");
  site.check_is_clean();
}

}  // namespace

TEST_CASE("srun gives ranks across nodes to MPICH and Open MPI 4") {
  NEEDS_SITE();
  check_ranks(GENERATE("mpich", "openmpi4"));
}

TEST_CASE("srun gives ranks across nodes to Open MPI 5 and Intel MPI", "[mpi]") {
  NEEDS_SITE();
  check_ranks(GENERATE("openmpi5", "intel"));
}

TEST_CASE("one failing rank of MPICH or Open MPI 4 ends its step") {
  NEEDS_SITE();
  check_failures(GENERATE("mpich", "openmpi4"));
}

TEST_CASE("one failing rank of Open MPI 5 or Intel MPI ends its step", "[mpi]") {
  NEEDS_SITE();
  check_failures(GENERATE("openmpi5", "intel"));
}

TEST_CASE("a rank can fetch another node's PMIx data when no fence has carried it") {
  NEEDS_SITE();
  MpiSite site;
  if (site.build("openmpi4")) {
    CHECK(site.run("OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 "
                   "srun ./ring | sort") == kSixRanks);
  }
}

TEST_CASE("srun serves Slurm's library for PMI-2") {
  NEEDS_SITE();
  const MpiSite site;
  if (site.sh("test -e /usr/include/slurm/pmi2.h").status != 0) {
    skip("libpmi2-0-dev is not installed");
    return;
  }
  site.ok("cc -o client " + shell_word(DROVER_TEST_SOURCES "/support/pmi2_client.c") + " -lpmi2");
  CHECK(site.run("srun --mpi=pmi2 ./client | sort") ==
        R"(0 of 6 (vector,(0,3,2)): next r1, first r0, ring r5 0 r1
1 of 6 (vector,(0,3,2)): next r2, first r0, ring r0 1 r2
2 of 6 (vector,(0,3,2)): next r3, first r2, ring r1 2 r3
3 of 6 (vector,(0,3,2)): next r4, first r2, ring r2 3 r4
4 of 6 (vector,(0,3,2)): next r5, first r4, ring r3 4 r5
5 of 6 (vector,(0,3,2)): next r0, first r4, ring r4 5 r0
)");
}

TEST_CASE("a step's PMI reaches neither a step without it nor a job that a task submits") {
  const Cluster box;
  box.write("count", "#!/bin/sh\nenv | grep -c ^PMI");
  box.write("job", R"(#!/bin/sh
srun --mpi=none sh count
srun sh -c '[ $PMI_RANK = 0 ] || { srun --overlap --mpi=none -n 1 sh count; sbatch -Q -o inner count; }')");
  box.ok("sbatch -n 2 -o out -e errors job; drover wait 1; drover wait; true");
  CHECK(box.read("out") == "0\n0\n0\n");
  CHECK(box.read("inner") == "0\n");
  CHECK_THAT(box.ok("srun --mpi=list 2>&1"),
             Contains("none") && Contains("pmi2") && Contains("pmix"));
  CHECK_THAT(box.refused("srun --mpi=cray true"), Contains("pmix"));
}

TEST_CASE("another user's connection neither starts nor reaches a step's PMIx server") {
  NEEDS_SITE();
  MpiSite site;
  if (!site.build("openmpi4")) {
    return;
  }
  site.write("task", R"(echo ${PMIX_SERVER_URI4##*:} > port$PMIX_RANK
await go$PMIX_RANK; OMPI_MCA_mpi_yield_when_idle=1 exec ./ring)");
  site.as_ann("sbatch -w n1 -n 2 -o out --wrap 'srun sh task'");
  REQUIRE(site.comes_to_hold("port0", "\n"));
  // A connection that the library had taken would stay open, waiting for its first message.
  const std::string connect =
      site.at("n1", "bob", "timeout 20 cat </dev/tcp/127.0.0.1/$(cat port0)");
  const auto servers = [&] { return site.as_root("n1", "pgrep -cx drover-pmix; true"); };
  CHECK(site.ok(connect).empty());
  CHECK(servers() == "0");

  site.write("go0", "");
  REQUIRE(eventually([&] { return servers() == "1"; }));
  CHECK(site.ok(connect).empty());
  CHECK(site.as_root("n1", "ss -Hltnp | grep -c drover-pmix") == "1");

  site.write("go1", "");
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK_THAT(site.read("out"), Contains("1 of 2 on n1"));
}

}  // namespace drover::test
