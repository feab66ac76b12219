#include <fmt/format.h>

#include <csignal>
#include <string>
#include <string_view>
#include <utility>

#include "os/process.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// The start of a shell command line that preloads tests/support/failing_calls.cpp.
std::string with_failing_calls(const std::string& variables) {
  return fmt::format("export ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD={} {}; ",
                     os::sibling_program("libfailing_calls.so").string(), variables);
}

/// Takes the place of a server's socket for one connection, and then puts the socket back. It
/// answers in HTTP, or passes the connection on until the file "corrupt" exists.
constexpr std::string_view kImpostor = R"(
import os, select, socket, sys
path, mode = sys.argv[1:]
os.rename(path, path + ".real")
listener = socket.socket(socket.AF_UNIX)
listener.bind(path)
listener.listen()
open(os.path.basename(path) + ".ready", "w")
host = listener.accept()[0]
os.rename(path + ".real", path)
if mode == "http":
    host.sendall(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
else:
    server = socket.socket(socket.AF_UNIX)
    server.connect(path)
    while not os.path.exists("corrupt"):
        for end in select.select([host, server], [], [], 0.02)[0]:
            (server if end is host else host).sendall(end.recv(65536))
    host.sendall(b"\x00\x40" + b"x" * 64)
try:
    while host.recv(65536):
        pass
except ConnectionResetError:
    pass
)";

std::string log_of(const Sandbox& box, const std::string& daemon) {
  return box.cluster() / (daemon + ".log");
}

}  // namespace

TEST_CASE("a door and an agent connect again after nonsense from the server's address") {
  const std::string mode = GENERATE("http", "frame");
  const Cluster cluster;
  cluster.kill("door", SIGTERM);
  cluster.kill("agent", SIGTERM);
  cluster.write("impostor.py", std::string(kImpostor));
  cluster.ok(fmt::format(R"(for path in "$DROVER_DIR"/server-*.sock; do
                              /usr/bin/python3 impostor.py $path {} &
                              await $(basename $path).ready
                            done
                            drover up && touch corrupt && wait)",
                         mode));
  CHECK(cluster.comes_to_hold(log_of(cluster, "door"), "not Drover's protocol"));
  CHECK(cluster.comes_to_hold(log_of(cluster, "agent"), "not Drover's protocol"));
  CHECK(cluster.ok("drover submit -- true && drover wait 1") == "1");
}

TEST_CASE("a server with too few descriptors for its hosts does not start, and says why") {
  const Sandbox box;
  CHECK_THAT(box.refused("ulimit -n 100; drover up"),
             Contains("may open only 100 files") && Contains("ulimit -Hn"));
  box.ok("drover up");
}

TEST_CASE("a door with few descriptors refuses the extra waits and serves other commands") {
#ifdef __SANITIZE_ADDRESS__
  skip("270 commands at once take over 20 GiB under AddressSanitizer");
  return;
#endif
  const Sandbox box;
  box.ok("ulimit -n 256; drover up; drover submit --hold -- true");
  const pid_t door = box.pid_in(box.cluster() / "door.pid");

  // The door is stopped while they connect, so that ZeroMQ finds them all waiting at once.
  box.write("burst.py", R"(
import os, signal, socket, sys
os.kill(int(sys.argv[1]), signal.SIGSTOP)
clients = [socket.socket(socket.AF_UNIX) for _ in range(400)]
for client in clients:
    client.connect(os.environ["DROVER_DIR"] + "/door.sock")
os.kill(int(sys.argv[1]), signal.SIGCONT)
print(sum(b"ulimit" in client.recv(999) for client in clients))
)");
  CHECK(std::stoi(box.ok(fmt::format("/usr/bin/python3 burst.py {}", door))) > 0);
  REQUIRE(eventually([&] { return box.sh("drover jobs").status == 0; }));

  box.ok(R"sh(for i in $(seq 270); do (drover wait 1 2>> said; echo $? >> statuses) & done
            until [ "$(grep -c 'ulimit -Hn' said)" -ge 110 ]; do sleep 0.05; done
            drover release 1 && wait)sh");
  CHECK(box.ok("wc -l < statuses") == "270");
  CHECK(std::stoi(box.ok("grep -c '^0$' statuses")) > 100);
  CHECK(box.ok("grep -c 'ulimit -Hn' said") == box.ok("grep -vc '^0$' statuses"));
  CHECK(is_alive(door));
}

TEST_CASE("a quota that is used up counts as a full disk") {
  const Sandbox box;
  box.ok(with_failing_calls("QUOTA_FILE=$PWD/quota") + "drover up");
  const pid_t server = box.pid_in(box.cluster() / "server.pid");
  box.ok("drover submit --hold -- true && touch quota");
  CHECK_THAT(box.refused("drover submit -- true"), Contains("disk is full") && Contains("quota"));
  CHECK(box.state("1") == "held");

  box.ok("rm quota");
  REQUIRE(eventually([&] { return box.sh("drover release 1").status == 0; }));
  CHECK(box.ok("drover wait 1 && drover submit -- true") == "2");
  CHECK(is_alive(server));
}

TEST_CASE("every daemon reopens its log on SIGHUP, and rotates one that is large") {
  NEEDS_SITE();
  const Site site(1, "web = \"127.0.0.1:15710\"\n");
  // The door on n1 has given up root, and cannot write to its folder.
  for (const auto& [host, daemon] : {std::pair("head", "server"),
                                     {"head", "web"},
                                     {"head", "gate"},
                                     {"n1", "agent"},
                                     {"n1", "door"}}) {
    CAPTURE(daemon);
    const std::string stem = fmt::format("/var/lib/drover/{}", daemon);
    site.as_root(host, fmt::format("mv {0}.log {0}.moved && kill -HUP $(cat {0}.pid)", stem));
    CHECK(site.comes_to_hold(site.file_on(host, stem + ".log"), "reopened the log"));
  }
  site.as_ann("drover run -- true");

  site.as_root("n1", R"(cd /var/lib/drover && drover down && echo older > door.log.1 &&
                        truncate -s 16M door.log && drover up)");
  CHECK(site.comes_to_hold(site.file_on("n1", "/var/lib/drover/door.log"), "connected"));
  CHECK(site.as_root("n1", "stat -c %s /var/lib/drover/door.log.1") == "16777216");
  CHECK(site.read(site.file_on("n1", "/var/lib/drover/door.log.2")) == "older\n");
}

TEST_CASE("zeros in the last commit stop the server only if it may have been acknowledged") {
  const Cluster cluster;
  cluster.ok(R"(drover submit --hold -- true && cp "$DROVER_DIR/store/SYNCED" after-1)");
  const std::string log = cluster.ok(R"(ls "$DROVER_DIR"/store/*.log | tail -1)");
  const auto zero_end_at = [&](const std::string& size) {
    cluster.ok(fmt::format("dd if=/dev/zero of={} bs=1 seek=$(({} - 100)) count=100 conv=notrunc",
                           log, size));
  };
  const std::string put_back_note = R"(cp after-1 "$DROVER_DIR/store/SYNCED")";
  // The second job's commit fills either part of one block of the log, or several blocks.
  cluster.ok(fmt::format("A=$(seq {}) drover submit --hold -- true", GENERATE(1, 15'000)));
  const std::string size = cluster.ok("stat -c %s " + log);

  SECTION("it was still being written") {
    cluster.kill("server", SIGKILL);
    zero_end_at(size);
    cluster.ok(put_back_note + " && drover check && drover up");
    CHECK(cluster.ok("drover submit --hold -- true") == "2");
    cluster.kill("server", SIGKILL);
    cluster.ok("drover up");
    CHECK(parse_list(cluster.ok("drover jobs --json")).size() == 2);
  }
  SECTION("it is noted as synced") {
    cluster.kill("server", SIGKILL);
    zero_end_at(size);
    CHECK_THAT(cluster.refused("drover up"), Contains("Corruption"));
  }
  SECTION("the note is behind, but another commit follows") {
    cluster.ok("drover submit --hold -- true");
    cluster.kill("server", SIGKILL);
    zero_end_at(size);
    CHECK_THAT(cluster.refused(put_back_note + " && drover up"), Contains("Corruption"));
  }
}

TEST_CASE("down, restore and accounting need neither pidfd_open nor flags for renameat2") {
  const Sandbox box;
  const std::string old = with_failing_calls("OLD_KERNEL=1");
  box.write(box.cluster() / "drover.toml", "accounting = \"records\"\n");
  box.ok(old + "drover up && drover submit -- true && drover wait 1 && drover backup saved");
  CHECK(
      eventually([&] { return box.sh(R"(grep -r ';E;1\.' "$DROVER_DIR/records")").status == 0; }));
  const pid_t server = box.pid_in(box.cluster() / "server.pid");
  box.ok(old + "drover submit --hold -- true && drover down");
  CHECK_FALSE(is_alive(server));
  CHECK_THAT(box.read(log_of(box, "server")), Contains("stopped"));

  CHECK_THAT(box.ok(old + "drover restore saved && drover up"), Contains("The old store is"));
  CHECK(box.state("1") == "succeeded");
  CHECK(box.sh("drover jobs 2").status == 1);
  box.ok(R"(mkdir old && mv "$DROVER_DIR"/store.replaced-* old/store)");
  CHECK_THAT(box.ok("drover check old"), Contains("1 live job"));
}

TEST_CASE("reload says when an override hides the edited line") {
  const Cluster cluster("[queues.batch]\nmax_time = \"1h\"\nmax_cores = 2\n");
  const auto reload_after = [&](const std::string& edit) {
    return cluster.ok(
        fmt::format(R"(sed -i '{}' "$DROVER_DIR/drover.toml"; drover reload 2>&1)", edit));
  };
  cluster.ok("drover config set queues.batch.max_time 3h");
  CHECK_THAT(reload_after("s/= 2/= 3/"), !Contains("override"));
  CHECK_THAT(reload_after("s/1h/2h/"), Contains("drover.toml:2") && Contains("override hides") &&
                                           Contains("drover config reset 'queues.batch.max_time'"));
  CHECK_THAT(reload_after("s/2h/3h/"), !Contains("override"));
  CHECK_THAT(reload_after("/max_time/d"), Contains("override hides"));
}

}  // namespace drover::test
