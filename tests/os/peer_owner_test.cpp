#include <catch2/catch.hpp>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/network.hpp"

namespace drover::test {

TEST_CASE("the other end of a local connection has an owner only while it is open") {
  const os::Fd listener = os::listen_tcp("127.0.0.1", 0).value();
  const sockaddr_in address{AF_INET, htons(os::port_of(listener)), {htonl(INADDR_LOOPBACK)}};
  os::Fd client(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  REQUIRE(::connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
          0);
  const os::Fd connection(::accept(listener.get(), nullptr, nullptr));

  CHECK(os::owner_of_peer(connection).value() == ::geteuid());
  client = {};
  CHECK_FALSE(os::owner_of_peer(connection));
}

}  // namespace drover::test
