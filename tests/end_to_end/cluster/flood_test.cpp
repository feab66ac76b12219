#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <thread>

#include "core/base/framing.hpp"
#include "core/protocol/client_protocol.hpp"
#include "os/process.hpp"
#include "tests/support/site.hpp"
#include "transport/crypto.hpp"
#include "transport/curve_keys.hpp"
#include "transport/sockets.hpp"

namespace drover::test {
namespace {

constexpr uid_t kBob = 2002;

/// A connection of bob's to the login host's door.
os::Fd connect_as_bob(const Site& site) {
  os::Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  site.file_on("login", "/var/lib/drover/door.sock")
      .native()
      .copy(&address.sun_path[0], sizeof address.sun_path - 1);
  REQUIRE(::seteuid(kBob) == 0);
  const int status = ::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address);
  REQUIRE(::seteuid(0) == 0);
  REQUIRE(status == 0);
  return socket;
}

bool send_all(const os::Fd& socket, const std::string& bytes) {
  return ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

/// A connection to the gate, with the key that bob keeps on the laptop.
zmq::socket_t connect_from_laptop(const Site& site, zmq::context_t& context) {
  const ConnectionKeys connection_keys =
      load_connection_keys(site.file_on("laptop", "/home/bob/.local/state/drover/keys/door.key"))
          .value();
  const os::Fd own_network = os::open("/proc/self/ns/net", O_RDONLY).value();
  REQUIRE(::setns(site.network_of("laptop").get(), CLONE_NEWNET) == 0);
  // The first socket starts the context's threads, which stay on that network.
  zmq::socket_t socket = make_socket(context, zmq::socket_type::dealer);
  REQUIRE(::setns(own_network.get(), CLONE_NEWNET) == 0);
  socket.set(zmq::sockopt::curve_serverkey, connection_keys.server_key);
  socket.set(zmq::sockopt::curve_publickey, connection_keys.own.public_key);
  socket.set(zmq::sockopt::curve_secretkey, connection_keys.own.secret_key);
  socket.connect("tcp://10.77.0.1:15702");
  return socket;
}

std::string call_of(const Request& request) {
  return framed(encode(Call{kProtocolVersion, CallTag{1}, random_id<RequestKey>(), pack(request)}));
}

}  // namespace

TEST_CASE("a user who asks without end and never reads is cut off while others are served") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann(R"(yes '{"command":["true"],"hold":true}' | head -5000 | drover submit --from -)");
  const os::Fd socket = connect_as_bob(site);
  std::thread flood([&] {
    while (send_all(socket, call_of(ListJobs{}))) {
    }
  });
  const Ran other = site.sh(site.at("login", "ann", "drover run -- true && drover jobs | wc -l"));
  flood.join();
  CHECK_THAT(other.out, EndsWith("5001\n"));
  site.ok(site.at("login", "bob", "drover run -- true"));
}

TEST_CASE("a user whose messages never end is cut off while others are served") {
  NEEDS_SITE();
  const Site site(1);
  const std::string mebibyte(mebibytes(1).count, '\x01');
  std::vector<os::Fd> sockets;
  size_t sent = 0;
  for (bool is_heard = true; is_heard && sockets.size() < 10;) {
    is_heard = send_all(sockets.emplace_back(connect_as_bob(site)), std::string("\x0F\0\0\0", 4));
    for (int part = 0; part < 200 && is_heard; ++part, ++sent) {
      is_heard = send_all(sockets.back(), mebibyte);
    }
  }
  CHECK(sent == Approx(512).margin(8));
  site.as_ann("drover run -- true");

  // An endless multipart message would have to start with ZeroMQ's own greeting.
  const os::Fd multipart = connect_as_bob(site);
  CHECK(send_all(multipart, std::string("\xFF\0\0\0\0\0\0\0\x01\x7F\x03", 11)));
  CHECK(eventually([&] { return !send_all(multipart, mebibyte); }));
}

TEST_CASE("a guest whose message outgrows the gate interrupts only guests", "[.slow]") {
  NEEDS_SITE();
  Site site(1);
  site.boot("laptop");
  const auto on_laptop = [&](const std::string& command) {
    return site.ok(site.at("laptop", "bob", "cd && " + command));
  };
  on_laptop("drover join " + site.as_manager("drover token --user bob"));

  zmq::context_t context;
  zmq::socket_t flood = connect_from_laptop(site, context);
  zmq::message_t mebibyte(std::string(mebibytes(1).count, 'x'));
  for (int frames_left = 4096; frames_left-- > 0;) {
    zmq::message_t frame;
    frame.copy(mebibyte);  // The copy shares the bytes.
    REQUIRE(flood.send(frame, frames_left > 0 ? zmq::send_flags::sndmore : zmq::send_flags::none));
  }
  site.as_ann("drover run -- true");
  CHECK(site.comes_to_hold(site.file_on("head", "/var/lib/drover/gate.log"), "starts afresh"));
  on_laptop("drover submit -- true && drover wait");
  CHECK_THAT(site.read(site.file_on("head", "/var/lib/drover/server.log")), !Contains("start 2"));
}

TEST_CASE("a user may hold only so many connections") {
  NEEDS_SITE();
  const Site site(0);
  os::raise_open_file_limit();
  std::vector<os::Fd> sockets;
  while (sockets.size() < 4096) {
    sockets.push_back(connect_as_bob(site));
  }
  CHECK(eventually([&] {
    return site.sh(site.at("login", "bob", "drover status")).err.find("4096 commands") !=
           std::string::npos;
  }));
  site.as_ann("drover status");
  sockets.clear();
  CHECK(eventually([&] { return site.sh(site.at("login", "bob", "drover status")).status == 0; }));
}

}  // namespace drover::test
