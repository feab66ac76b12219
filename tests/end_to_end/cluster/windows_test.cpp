// The real programs for Windows, under Wine. scripts/test-windows runs these.

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "tests/support/replicated_site.hpp"

namespace drover::test {
namespace {

/// A Linux node n1, and a host on which ann has Wine and the unpacked programs in C:\drover.
class MixedSite : public ReplicatedSite {
 public:
  explicit MixedSite(const std::string& configuration) : ReplicatedSite(1, configuration, false) {
    ok("cp " + shell_word(os::variable("DROVER_WINDOWS_ZIP").value()) + " drover.zip");
    boot("win");
    // Wine's own services would hold a command's output open.
    ok(at("win", "ann",
          std::string(kWine) + "mkdir ~/.wine && wineserver -p && wineboot >/dev/null 2>&1 && "
                               "unzip -q drover.zip -d ~/.wine/drive_c/drover"));
  }

  /// Runs in C:\drover.
  [[nodiscard]] std::string on_windows(const std::string& command) const {
    return at("win", "ann", fmt::format("{}cd ~/.wine/drive_c/drover && {}", kWine, command));
  }

  [[nodiscard]] std::string drive_c(const std::string& path) const {
    return file_on("win", "/home/ann/.wine/drive_c/" + path);
  }

  void install(const std::string& token, const std::string& settings) const {
    ok(on_windows("wine drover-agent.exe join " + as_manager("drover token " + token)));
    ok(on_windows(
        fmt::format("printf {} >> ../ProgramData/Drover/host.toml && wine drover-agent.exe install",
                    shell_word(settings))));
    REQUIRE(node_reaches("win", "up"));
  }

  /// A job on Windows, from Linux.
  [[nodiscard]] std::string submit(const std::string& words) const {
    return as_ann("drover submit --os windows " + words);
  }
  [[nodiscard]] std::string output_of(const std::string& id) const {
    return as_ann(fmt::format("drover wait {0} >/dev/null; drover logs {0}", id));
  }

  /// Whether a probe's tree adds to C:\NAME.
  [[nodiscard]] bool grows(const std::string& name) const {
    const std::string before = read(drive_c(name));
    ok(on_windows("wine drover-agent.exe probe hog 1"));  // As long as thirty dots take.
    return read(drive_c(name)) != before;
  }

  [[nodiscard]] bool has_probes() const {
    return sh(at("win", "ann", "pgrep -f 'probe [(]?(leaf|tree)'")).status == 0;
  }

 private:
  static constexpr std::string_view kWine =
      "export LANG=C.UTF-8 WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= "
      "PATH=/usr/lib/wine:$PATH; wine() { wine64 \"$@\"; }; ";
};

/// The end of a command line that runs the probe.
std::string probing(const std::string& words) {
  return R"( -- 'C:\drover\drover-agent.exe' probe )" + words;
}

void check_pipeline(const MixedSite& site) {
  site.write("double.bat",
             "@echo off\nREM DROVER --stage-in numbers --stage-out out\\sum.txt\n"
             "set /p n=<numbers\\n.txt\nmkdir out\nset /a m=n*2\n>out\\sum.txt echo %m%\necho on "
             "%DROVER_NODE%\n");
  site.as_ann(
      "drover submit --stage-out numbers -- sh -c 'mkdir numbers; echo 21 > numbers/n.txt'");
  CHECK(site.submit("--after-ok 1 double.bat") == "2");
  site.as_ann("drover submit --after-ok 2 --stage-in sum.txt -- cat sum.txt");
  CHECK(site.output_of("3") == "42");
  CHECK(site.output_of("2") == "on win");
  CHECK(site.job("3").at("hosts") == R"(["n1"])");
  CHECK(site.ok("stat -c %a sum.txt") == "644");

  site.write("retry.bat", "@echo a\n@if %DROVER_ATTEMPT%==1 exit 1\n@echo b\n");
  const std::string retried = site.submit("--retries 1 --output new/r.txt retry.bat");
  CHECK(site.output_of(retried) == "a\r\nb");
  CHECK(site.read("new/r.txt.job-" + retried + ".1") == "a\r\n");

  site.write("torque.bat", "#PBS -l opsys=windows,arch=x86_64 -j oe\n@echo %PBS_JOBNAME%\n");
  CHECK(site.output_of(site.as_ann("qsub torque.bat")) == "torque.bat");
  CHECK_THAT(site.refused(site.at("login", "ann", "drover submit --os windows --arch sparc -- a")),
             Contains("sparc"));
}

void check_text(const MixedSite& site) {
  const std::string awkward = "a \"b\" & %PATH% \\ å日\\";
  CHECK(site.output_of(site.submit("--env PROBE=" + shell_word(awkward) + probing("echo '' ") +
                                   shell_word(awkward))) == fmt::format("[][{0}][{0}]", awkward));
  site.write("relay.cmd", "@C:\\drover\\drover-agent.exe probe echo %1 %2\n@set DROVER_ARG2\n");
  CHECK_THAT(site.output_of(site.submit("relay.cmd 'a b & echo no' 'å^!'")),
             StartsWith("[a b & echo no][å^!][]"));
  site.write("both.cmd", "@echo one\n@echo two>&2\n@C:\\drover\\drover-agent.exe probe output\n");
  CHECK(site.output_of(site.submit("both.cmd")) == "one\r\ntwo\r\nwritable");
  CHECK(site.ended(site.submit(probing("exit C0000005"))).at("exit_code") == "-1073741819");
  CHECK_THAT(site.output_of(site.submit(R"(--dir 'C:\drover\licences' -- cmd /c cd)")),
             Contains(R"(C:\drover\licences)"));
  CHECK(site.ended(site.submit(R"(--dir 'C:\missing' -- cmd /c cd)")).at("reason") ==
        "bad_directory");
  CHECK(site.ended(site.submit("-- no-such-program")).at("exit_code") == "127");

  site.as_ann("mkdir twins && touch twins/A twins/a");
  CHECK_THAT(site.output_of(site.submit("--stage-in twins -- cmd")),
             Contains("only in letter case"));

  const std::string mistyped = site.submit("--stage-out reslt -- cmd /c 'echo>result'");
  CHECK(site.ended(mistyped).at("reason") == "stage_out");
  site.as_ann(fmt::format("drover fetch {0} && test -e job-{0}.1/scratch/result", mistyped));
}

void check_control(const MixedSite& site) {
  const std::string tree = site.submit(probing(R"(tree 'C:\dots')"));
  REQUIRE(site.comes_to_hold(site.drive_c("dots"), "."));
  CHECK(eventually([&] { return site.job(tree).at("peak_memory") != "null"; }));
  site.ok(site.at("head", "olga", "qsig -s suspend " + tree));
  CHECK(eventually([&] { return !site.grows("dots"); }));
  site.ok(site.at("head", "olga", "qsig -s resume " + tree));
  CHECK(eventually([&] { return site.grows("dots"); }));
  site.as_ann("drover cancel " + tree);
  CHECK(site.ended(tree).at("state") == "cancelled");
  CHECK(eventually([&] { return !site.has_probes(); }));

  const std::string slow = site.submit("--time 1s" + probing("tree dots"));
  CHECK(site.ended(slow).at("reason") == "time_limit");
  CHECK_THAT(site.output_of(slow), Contains("job killed: walltime"));
  CHECK(site.ended(site.submit("--mem 50M" + probing("hog 200"))).at("reason") == "memory_limit");
  CHECK(site.ok("ls " + site.drive_c("ProgramData/Drover-jobs")).empty());
}

void check_restart_and_lease(const MixedSite& site) {
  site.write("wait.bat",
             "@echo began\n:again\n@if not exist C:\\go (ping -n 2 127.0.0.1 >nul & goto "
             "again)\n@exit /b 7\n");
  const std::string id = site.submit("wait.bat");
  REQUIRE(eventually([&] {
    return site.sh(site.at("login", "ann", "drover logs " + id)).out.starts_with("began");
  }));
  site.ok(site.on_windows("wine drover-agent.exe install"));
  CHECK_THAT(site.refused(site.on_windows("wine drover-agent.exe uninstall")),
             Contains("jobs are running"));
  CHECK_THAT(site.read(site.drive_c("ProgramData/Drover/agent.log")),
             Contains("0 attempts") && Contains("1 attempts"));
  site.ok(site.on_windows("wine net stop Drover"));
  // Wine would not notice the death of a service, so from here on the agent is a plain program.
  for (const bool is_killed : {true, false}) {
    REQUIRE(site.node_reaches("win", "down"));
    site.ok(site.on_windows("(wine drover-agent.exe >/dev/null 2>&1 &)"));
    REQUIRE(site.node_reaches("win", "up"));
    if (is_killed) {
      site.ok(site.at("win", "ann", "pkill -KILL -x drover-agent.ex"));
    }
  }
  site.write(site.drive_c("go"), "");
  const Fields ended = site.ended(id);
  CHECK(ended.at("exit_code") + " " + ended.at("attempts") == "7 1");

  const std::string tree = site.submit(probing(R"(tree 'C:\leased')"));
  REQUIRE(site.comes_to_hold(site.drive_c("leased"), "."));
  site.ok(site.at("head", "drover", "drover down"));
  CHECK(eventually([&] { return !site.grows("leased"); }));
  site.ok(site.at("head", "drover", "drover up"));
  CHECK(eventually([&] { return site.grows("leased"); }));
  site.as_ann("drover cancel " + tree);
  CHECK(site.ended(tree).at("attempts") == "1");
}

void check_client(const MixedSite& site) {
  const auto drover = [&](const std::string& words) {
    return site.ok(site.on_windows("wine drover.exe " + words));
  };
  CHECK_THAT(site.refused(site.on_windows("wine drover.exe jobs")), Contains("holds no key"));
  CHECK_THAT(drover("join " + site.as_manager("drover token --user ann")), Contains("You are ann"));
  site.write(site.drive_c("drover/in å🐑.txt"), "text\n");

  const std::string here = drover(
      R"(submit --stage-in 'C:\drover\in å🐑.txt:in.txt' --output 'licences\{id}.txt' -- cmd /c type in.txt)");
  const std::string there =
      drover("submit --os linux --stage-in 'in å🐑.txt:in' --stage-out out -- cp in out");
  drover(fmt::format("wait {} {}", here, there));
  CHECK(site.job(here).at("hosts") == R"(["win"])");
  CHECK(site.read(site.drive_c("drover/licences/" + here + ".txt")) == "text\n");
  CHECK(site.read(site.drive_c("drover/out")) == "text\n");
  CHECK(drover("logs " + here) == "text");

  const std::string later = drover("submit --start-after '2099-01-31 18:00' --name å日 -- cmd");
  CHECK_THAT(drover("jobs"), Contains("å日") && Contains("waiting"));
  drover("cancel --all");
  CHECK(site.job(later).at("state") == "cancelled");
  site.as_manager("drover keys revoke win-ann");
  CHECK_THAT(site.refused(site.on_windows("wine drover.exe jobs")), Contains("revoked"));
}

}  // namespace

TEST_CASE("Windows and Linux work in one cluster", "[.windows]") {
  NEEDS_SITE();
  const MixedSite site("lease = \"8s\"\n");
  site.install("", "slots = 2\\r\\n");
  CHECK(site.node("win").at("system") + " " + site.node("win").at("containment") ==
        "windows job object");
  check_pipeline(site);
  check_text(site);
  check_control(site);
  check_restart_and_lease(site);
  check_client(site);

  const std::string bobs = site.ok(site.at("login", "bob", "drover submit --os windows -- cmd"));
  CHECK(eventually([&] {
    return site.ok(site.at("login", "bob", "drover why " + bobs)).find("cannot run jobs as bob") !=
           std::string::npos;
  }));

  // Wine has no accounts, rights or PowerShell, and the self-test must say so.
  const Ran tested = site.sh(site.on_windows("wine drover-agent.exe self-test"));
  CHECK(tested.status == 1);
  CHECK_THAT(tested.out, Contains("ok      arguments and variables reach a program intact") &&
                             Contains("ok      all of a job is cancelled") &&
                             Contains("ok      a batch file fails if its last program does") &&
                             Contains("ok      standard output is a writable file") &&
                             Contains("ok      usage is reported while a job runs") &&
                             Contains("FAILED  the slot's next job has a new account") &&
                             Contains("FAILED  a job cannot read the node's key") &&
                             Contains("FAILED  they reach PowerShell"));
}

TEST_CASE("a Windows node learns of standbys and follows the leader", "[.windows]") {
  NEEDS_ETCD();
  MixedSite site("");
  site.install("", "");
  site.add_standbys();
  REQUIRE(site.comes_to_hold(site.drive_c("ProgramData/Drover/servers"), site.address_of("head3")));
  site.power_off("head");
  site.write("hello.bat", "@echo hello\n");
  CHECK(site.output_of(site.submit("hello.bat")) == "hello");
}

TEST_CASE("a Windows desktop makes way for its owner", "[.windows]") {
  NEEDS_SITE();
  const MixedSite site("");
  site.install("--role desktop", R"(idle_time = "5s"\nidle_load = 1000\n)");
  const std::string id = site.submit("--scavenge" + probing(R"(tree 'C:\dots')"));
  REQUIRE(site.comes_to_hold(site.drive_c("dots"), "."));
  site.ok(
      site.on_windows("touch typing; (while [ -e typing ]; do wine drover-agent.exe probe nudge; "
                      "done) >/dev/null 2>&1 &"));
  REQUIRE(site.reaches(id, "suspended"));
  CHECK(eventually([&] { return !site.grows("dots"); }));
  site.ok(site.on_windows("rm typing"));
  REQUIRE(site.reaches(id, "running"));
  CHECK(site.grows("dots"));

  site.as_ann(fmt::format("drover cancel {} && drover wait", id));
  site.ok(site.on_windows(R"(echo "tmpdir = 'Q:\\none'" >> ../ProgramData/Drover/host.toml)"));
  CHECK_THAT(site.refused(site.on_windows("wine drover-agent.exe install")),
             Contains("cannot create Q:"));
  site.ok(site.on_windows("wine drover-agent.exe uninstall"));
}

}  // namespace drover::test
