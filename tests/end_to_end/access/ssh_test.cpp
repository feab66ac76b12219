#include <fmt/format.h>

#include <future>
#include <string>

#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

constexpr const char* kPam = R"(auth required pam_permit.so
account required /mnt/programs/pam_drover.so groups=wheel,mia helper=/mnt/programs/drover-session
session required /mnt/programs/pam_drover.so groups=wheel,mia helper=/mnt/programs/drover-session
)";

void start_sshd(const Site& site, const std::string& folder) {
  site.write(site.file_on("n1", "/var/lib/pam.d/sshd"), kPam);
  site.ok("for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
  site.as_root("n1",
               fmt::format("mount --bind /var/lib/pam.d /etc/pam.d && mount -t tmpfs run /run && "
                           "mkdir -m 755 /run/sshd && "
                           "echo sshd:x:901:65534::/run/sshd:/bin/false >> /etc/passwd && "
                           "LD_LIBRARY_PATH=$(echo {0}/sshd/usr/lib/*-gnu) {0}/sshd/usr/sbin/sshd "
                           "-f /dev/null -h $PWD/host "
                           "-o AuthorizedKeysFile=$PWD/user.pub -o StrictModes=no -o UsePAM=yes",
                           folder));
  REQUIRE(eventually([&] { return !site.as_root("n1", "ss -Hltn sport 22").empty(); }));
}

}  // namespace

TEST_CASE("ssh lets users only into nodes with their jobs, and sessions end with those", "[site]") {
  NEEDS_SITE();
  const auto folder = os::variable("DROVER_TEST_SITE");
  if (!folder) {
    skip("DROVER_TEST_SITE is not set; run scripts/test-site");
    return;
  }
  const Site site(1);
  if (!site.has_cgroups()) {
    skip("pam_drover needs cgroup v2");
    return;
  }
  start_sshd(site, *folder);
  const auto ssh = [&](const std::string& user, const std::string& command) {
    return site.sh(
        site.at("login", "root",
                fmt::format("ssh -n -F none -i user -o BatchMode=yes -o StrictHostKeyChecking=no "
                            "-o UserKnownHostsFile=/dev/null {}@{} '{}'",
                            user, site.address_of("n1"), command)));
  };
  CHECK_THAT(ssh("ann", "true").err, Contains("you have no job running on this node"));

  site.as_ann("drover submit -- sh -c 'touch started; await go'");
  REQUIRE(site.appears("started"));
  CHECK(ssh("bob", "true").status == 255);
  CHECK(ssh("ann", "echo $DROVER_JOB_ID; timeout 2 sh -c \"while :; do :; done\"").out == "1\n");
  site.kill("n1", "agent");
  for (const char* user : {"root", "mia", "ann"}) {
    CHECK(ssh(user, "id -un").out == fmt::format("{}\n", user));
  }
  site.as_root("n1", "drover up");

  auto session = std::async(std::launch::async, ssh, "ann",
                            fmt::format("touch {}/inside; sleep 987", site.work().string()));
  REQUIRE(site.appears("inside"));
  site.write("go", "");
  CHECK(session.get().status == 255);
  CHECK(site.as_root("n1", "pgrep -cxf 'sleep 987'; true") == "0");
  CHECK(std::stod(site.ended("1").at("cpu_time")) > 0.3);
  CHECK(ssh("ann", "true").status == 255);
}

}  // namespace drover::test
