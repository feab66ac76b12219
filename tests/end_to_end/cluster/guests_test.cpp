#include "core/base/text.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// A desktop whose keyboard is a file. Load is left out, since other tests share the machine.
void add_desktop(Site& site, const std::string& rules) {
  site.boot("desk");
  site.write("keyboard", "");
  site.write(
      site.file_on("desk", "/var/lib/drover/host.toml"),
      fmt::format("desktop = true\nslots = 2\nidle_load = 1000\ninputs = [\"{}/keyboard\"]\n{}",
                  site.work().string(), rules));
  site.as_root("desk", "drover join " + site.as_manager("drover token --role desktop"));
}

/// The owner types for as long as the file "typing" exists.
void start_typing(const Site& site) {
  site.as_ann(
      "touch typing; (while [ -e typing ]; do touch -c keyboard; sleep 0.1; done) >/dev/null 2>&1 "
      "&");
}

}  // namespace

TEST_CASE("a desktop takes only jobs that opt in and suspends them for its owner") {
  NEEDS_SITE();
  Site site(0, "[queues.batch]\n[queues.spare]\nscavenge = true\n");
  add_desktop(site, "idle_time = \"1s\"\nvacate_after = \"1h\"\n");
  site.ok("chmod 666 keyboard");
  REQUIRE(site.node_reaches("desk", "up"));
  CHECK_THAT(site.refused(site.at("login", "ann", "drover submit -- true")),
             Contains("--scavenge"));
  CHECK_THAT(site.refused(site.at("login", "ann", "drover submit --scavenge --no-rerun -- true")),
             Contains("may run again"));
  CHECK_THAT(site.as_ann("drover run --queue spare -- nice"), Contains("19"));

  const std::string moved = site.as_ann("drover submit --queue spare --hold -- true");
  CHECK_THAT(site.refused(site.at("login", "ann", "drover alter --queue batch " + moved)),
             Contains("--scavenge"));

  const std::string id = site.as_ann(
      "drover submit --scavenge -- sh -c 'until [ -e done ]; do echo >> ticks; sleep 0.05; done'");
  REQUIRE(site.appears("ticks"));
  CHECK_THAT(site.refused(site.at("desk", "ann", "drover submit --scavenge -- true")),
             Contains("is a desktop"));
  CHECK_THAT(site.refused(site.at("desk", "ann", "drover cancel " + id)), Contains("is a desktop"));

  start_typing(site);
  REQUIRE(site.reaches(id, "suspended"));
  CHECK(site.node("desk").at("state") == "occupied");
  CHECK_THAT(site.as_ann("drover why " + id), Contains("while the owner of desk is there"));
  const std::string ticks = site.read("ticks");
  const std::string next = site.as_ann("drover submit --scavenge -- true");
  site.ok(site.at("head", "drover", "drover down && drover up"));
  REQUIRE(site.node_reaches("desk", "occupied"));
  CHECK(site.read("ticks") == ticks);
  CHECK(site.job(next).at("state") == "queued");

  site.ok("rm typing");
  REQUIRE(site.reaches(id, "running"));
  CHECK(site.ended(next).at("state") == "succeeded");

  // With no agent, nobody watches for the owner.
  site.as_root("desk", "drover down");
  CHECK(site.reaches(id, "suspended"));
  site.as_root("desk", "drover up");
  REQUIRE(site.reaches(id, "running"));
  site.write("done", "");
  CHECK(site.ended(id).at("attempts") == "1");
}

TEST_CASE("jobs leave a desktop whose owner stays at no cost to their retries") {
  NEEDS_SITE();
  Site site(0);
  add_desktop(site, "idle_time = \"1s\"\nvacate_after = \"1s\"\n");
  site.ok("chmod 666 keyboard");
  site.as_ann(
      "drover submit --scavenge -- sh -c 'touch plain; [ $DROVER_ATTEMPT -gt 1 ] || sleep 1000'");
  site.as_ann(
      "drover submit --scavenge --checkpoint USR1:85 -- sh -c 'trap \"exit 85\" USR1; touch "
      "saving; [ $DROVER_CHECKPOINTS = 1 ] || { sleep 1000 & wait; }'");
  REQUIRE((site.appears("plain") && site.appears("saving")));
  start_typing(site);
  REQUIRE((site.reaches("1", "queued") && site.reaches("2", "queued")));
  CHECK_THAT(site.as_ann("drover why 1"),
             Contains("the owner of desk") && Contains("kept for their owners"));
  site.ok("rm typing");
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(site.ended("2").at("checkpoints") == "1");
}

TEST_CASE("a user's key acts as that user alone and only through the gate") {
  NEEDS_SITE();
  Site site(1);
  site.boot("laptop");
  const auto on_laptop = [&](const std::string& command) {
    return site.at("laptop", "bob", "cd && " + command);
  };
  CHECK_THAT(site.refused(site.at("head", "mia", "drover token --user nobody-at-all")),
             Contains("no account"));
  const std::string token = site.as_manager("drover token --user ann --uses 2");
  CHECK_THAT(site.refused(on_laptop("drover join " + replace_all(token, ",15702,", ",15700,"))),
             Contains("token"));
  site.ok(on_laptop("drover join " + token));

  site.ok(on_laptop(
      "echo 21 > in; SECRET=x drover submit --stage-in in --stage-out out --group physics -- "
      "sh -c 'echo $(id -un) $(($(cat in) * 2)) $SECRET > out; echo said' && drover wait"));
  CHECK(site.job("1").at("user") == "ann");
  CHECK(site.ok(on_laptop("cat out sh-1.out")) == "ann 42\nsaid");
  CHECK_THAT(site.as_manager("drover keys"), Contains("laptop-ann") && Contains("to ann"));

  // Nobody else on that machine may use it, and it gives no role.
  CHECK_THAT(site.refused(
                 site.at("laptop", "mia", "DROVER_DIR=/home/bob/.local/state/drover drover jobs")),
             Contains("drover"));
  CHECK_THAT(site.refused(
                 site.at("laptop", "root", "DROVER_DIR=/home/bob/.local/state/drover drover jobs")),
             Contains("personal"));
  CHECK_THAT(site.refused(on_laptop("drover drain n1")), Contains("only an operator"));

  site.kill("head", "gate");
  site.ok(site.at("head", "drover", "drover up"));
  site.ok(on_laptop("drover submit --hold -- true && drover cancel --all"));
  CHECK(site.job("2").at("state") == "cancelled");
  site.as_manager("drover keys revoke laptop-ann");
  CHECK(site.comes_to_hold(site.file_on("laptop", "/home/bob/.local/state/drover/door.log"),
                           "refused this host's key"));
}

TEST_CASE("a script for Windows is read as it is saved there and goes nowhere else") {
  const Sandbox box;
  const std::string text =
      "\xEF\xBB\xBF@ECHO OFF\r\nrem DROVER is our scheduler\r\nREM DROVER --os Windows --dir "
      "D:\\work\\a\r\n"
      ":: #DROVER --cores 2\r\n\r\nsolve.exe\r\n";
  box.write("job.BAT", text);
  const Fields asked = parse_object(box.ok("drover submit --dry-run --json job.BAT"));
  CHECK(asked.at("directory") == R"(D:\work\a)");
  CHECK(asked.at("cores") == "2");
  box.write("torque.bat", "REM PBS -l opsys=Windows,walltime=60\r\ndir\r\n");
  CHECK(parse_object(box.ok("drover submit --dry-run --json torque.bat")).at("directory") ==
        "{scratch}");

  box.write("plain.ps1", "Get-Date\n");
  box.write("unix.sh", "#!/bin/sh\ntrue\n");
  CHECK_THAT(box.refused("drover submit --dry-run plain.ps1"), Contains("add --os windows"));
  CHECK_THAT(box.refused("drover submit --dry-run --os windows unix.sh"), Contains("#!"));
  CHECK_THAT(box.refused("drover submit --dry-run --os windows --dir /tmp -- a"),
             Contains("no path on Windows"));
  CHECK_THAT(box.refused("drover submit --dry-run --os beos -- a"), Contains("windows"));
}

}  // namespace drover::test
