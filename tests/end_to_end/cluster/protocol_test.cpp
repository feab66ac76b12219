#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/base/framing.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "tests/support/sandbox.hpp"
#include "transport/crypto.hpp"
#include "transport/enrolment.hpp"
#include "transport/uplink.hpp"

namespace drover::test {
namespace {

/// A client that sends whatever bytes it is given.
class RawClient {
 public:
  explicit RawClient(const Sandbox& box)
      : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    (box.cluster() / "door.sock").native().copy(&address.sun_path[0], sizeof address.sun_path - 1);
    REQUIRE(::connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
    first_word_ = receive();
  }

  [[nodiscard]] const ToClient& first_word() const { return first_word_; }

  Response send_bytes(const std::string& bytes) {
    REQUIRE(os::write_all(socket_.get(), "the door", bytes));
    return std::get<Reply>(receive()).response.unpack().value();
  }

  Response call_with(const std::string& token, const Packed<Request>& request) {
    return send_bytes(framed(
        encode(Call{kProtocolVersion, CallTag{1}, random_id<RequestKey>(), request, token})));
  }

  Response call(const Packed<Request>& request, RequestKey key = random_id<RequestKey>(),
                uint32_t version = kProtocolVersion) {
    return send_bytes(framed(encode(Call{version, CallTag{1}, key, request})));
  }

 private:
  ToClient receive() {
    while (true) {
      if (const auto frame = frames_.next().value()) {
        return decode<ToClient>(*frame).value();
      }
      std::array<char, 4096> buffer{};
      const ssize_t got = ::read(socket_.get(), buffer.data(), buffer.size());
      REQUIRE(got > 0);
      frames_.feed({buffer.data(), static_cast<size_t>(got)});
    }
  }

  os::Fd socket_;
  FrameReader frames_{mebibytes(1)};
  ToClient first_word_;
};

std::string message_of(const Response& response) { return std::get<Error>(response).message; }

Submit held_job(const std::string& script = "true") {
  const std::string environment = encode(Environment{});
  return {{{.name = "raw",
            .hold = true,
            .command = {.script = digest_of(script),
                        .environment = digest_of(environment),
                        .directory = "/",
                        .output = "/dev/null"}}},
          {{digest_of(script), script}, {digest_of(environment), environment}}};
}

Uplink::Change first_change(Uplink& link) {
  std::optional<Uplink::Change> change;
  REQUIRE(eventually([&] { return (change = link.next_change()).has_value(); }));
  return change.value();
}

}  // namespace

TEST_CASE("a request sent again takes effect once even across a restart") {
  const Cluster cluster;
  const RequestKey key{1, 2};
  const auto submit = pack(Request(held_job()));
  const auto cancel = pack(Request(Control{Action::cancel, {JobNumber{1}}}));
  for (int round = 0; round < 2; ++round) {
    RawClient client(cluster);
    CHECK(std::get<Submitted>(client.call(submit, key)).first == JobNumber{1});
    CHECK(std::holds_alternative<Done>(client.call(cancel, {3, 4})));
    cluster.kill("server", SIGKILL);
    cluster.ok("drover up");
  }
  CHECK(parse_list(cluster.ok("drover jobs --all --json")).size() == 1);
}

TEST_CASE("malformed messages get an error that names the cause and the server carries on") {
  const Cluster cluster;
  const pid_t server = cluster.pid_in(cluster.cluster() / "server.pid");
  CHECK_THAT(message_of(RawClient(cluster).send_bytes("GET / HTTP/1.1\r\n\r\n")),
             Contains("the limit is 256M"));
  CHECK_THAT(message_of(RawClient(cluster).send_bytes(framed("\xC1"))),
             Contains("not valid msgpack"));
  CHECK_THAT(message_of(RawClient(cluster).call(pack(Request(DescribeCluster{})), {}, 99)),
             Contains("protocol version 99"));

  RawClient client(cluster);
  CHECK_THAT(message_of(client.call({"\x92\x06\x01"})), Contains("wrong type"));
  CHECK_THAT(message_of(client.call({"\x92\x01"})), Contains("malformed"));
  CHECK_THAT(message_of(client.call(pack(Request(Submit{})))), Contains("from 1 to"));
  CHECK_THAT(message_of(client.call(pack(Request(held_job(std::string(5'000'000, '#')))))),
             Contains("the limit is 4M"));
  Submit tampered = held_job();
  tampered.attachments[0].content = "false";
  CHECK_THAT(message_of(client.call(pack(Request(tampered)))), Contains("wrong digest"));
  Submit endless = held_job();
  endless.jobs[0].array = ArraySpec{{{{1, 5, 0}}}};
  CHECK_THAT(message_of(client.call(pack(Request(endless)))), Contains("array ranges"));
  Submit varied = held_job();
  varied.variants = {{0, "first"}, {1, "second"}};
  CHECK_THAT(message_of(client.call(pack(Request(varied)))), Contains("has no model"));
  varied.variants[1] = {0, "two\nlines"};
  CHECK_THAT(message_of(client.call(pack(Request(varied)))), Contains("job 2 of 2"));
  varied.variants[1] = {0, "second", {}, digest_of("absent")};
  CHECK_THAT(message_of(client.call(pack(Request(varied)))), Contains("is missing"));
  varied.jobs[0].labels = {{"long", std::string(60'000, 'x')}};
  varied.variants.assign(5000, {0, "many"});
  CHECK_THAT(message_of(client.call(pack(Request(varied)))), Contains("the limit is 256M"));

  CHECK(cluster.ok("drover submit -- true && drover wait 1") == "1");
  CHECK(is_alive(server));
}

TEST_CASE("a request is judged by what it decodes to, however its kind is written") {
  using namespace std::string_literals;
  const Cluster cluster;
  const std::string token = cluster.ok("drover web token monitor --read-only");
  RawClient client(cluster);
  REQUIRE(std::holds_alternative<Submitted>(client.call(pack(Request(held_job("secret"))))));
  for (const std::string& start : {"\x92"s, "\x92\xCC"s, "\x92\xD0"s, "\x92\xCD\0"s, "\xDC\0\x02"s,
                                   "\xDD\0\0\0\x02\xCF\0\0\0\0\0\0\0"s}) {
    const auto rewritten = [&](const Request& request) {
      return Packed<Request>{start + encode(request).substr(1)};
    };
    const Packed<Request> read = rewritten(ReadAttachment{digest_of("secret")});
    CHECK(std::get<Attachment>(client.call(read)).content == "secret");
    CHECK_THAT(message_of(client.call_with(token, read)), Contains("read-only"));
    CHECK_THAT(message_of(client.call_with(token, rewritten(held_job()))), Contains("read-only"));
  }
}

TEST_CASE("the server admits only listed keys and each only in its role") {
  const Cluster cluster;
  const ClusterFolder folder = ClusterFolder::open(cluster.cluster()).value();
  const ConnectionKeys door = load_connection_keys(folder, Port::door).value();
  zmq::context_t context;
  Uplink stranger(context, folder.server_endpoint(Port::door), {make_key_pair(), door.server_key});
  Uplink impostor(context, folder.server_endpoint(Port::agent), door);
  Uplink genuine(context, folder.server_endpoint(Port::door), door);
  CHECK(first_change(stranger) == Uplink::Change::refused);
  CHECK(first_change(impostor) == Uplink::Change::refused);
  CHECK(first_change(genuine) == Uplink::Change::connected);
}

TEST_CASE("an agent that talks nonsense is told so") {
  const Cluster cluster;
  const ClusterFolder folder = ClusterFolder::open(cluster.cluster()).value();
  zmq::context_t context;
  Uplink agent(context, folder.server_endpoint(Port::agent),
               load_connection_keys(folder, Port::agent).value());
  agent.send("nonsense");
  std::optional<zmq::message_t> reply;
  REQUIRE(eventually([&] { return (reply = agent.receive()).has_value(); }));
  CHECK(std::get<Error>(decode<ToAgent>(reply.value().to_string_view()).value()).fault ==
        Fault::malformed);
  cluster.ok("drover run -- true");
}

TEST_CASE("a node can neither take another's name nor report on another's job") {
  const Cluster cluster;
  cluster.ok("drover submit -- sh -c 'touch started; await go'; await started");
  const ClusterFolder folder = ClusterFolder::open(cluster.cluster()).value();
  const KeyPair token = make_key_pair();
  const ConnectionKeys own{make_key_pair(),
                           load_connection_keys(folder, Port::door).value().server_key};
  RawClient(cluster).call(pack(Request(
      ManageKeys{Invitation{token.public_key, HostRole::node, true}, std::chrono::hours(1)})));
  REQUIRE(request_enrolment(
      KnownServers(folder.server_endpoint(Port::door)), {token, own.server_key},
      {.name = "other", .door_key = make_key_pair().public_key, .agent_key = own.own.public_key}));
  zmq::context_t context;
  Uplink agent(context, folder.server_endpoint(Port::agent), own);
  const auto answer_to = [&](const FromAgent& message, const ToAgent& kind) {
    agent.send(encode(message));
    return eventually([&] {
      const auto reply = agent.receive();
      return reply && peek_alternative(reply->to_string_view()) == kind.index();
    });
  };
  CHECK(answer_to(AgentHello{.node = os::host_name(), .capacity = {1}}, Error{}));
  CHECK(answer_to(AgentHello{.node = "other", .capacity = {1}}, Welcome{}));
  CHECK(answer_to(AttemptResult{{{JobNumber{1}}, 1}, {.reason = Reason::exited, .exit_code = 9}},
                  Acknowledgement{}));
  cluster.ok("touch go; drover wait 1");
}

TEST_CASE("the door takes the caller from the kernel and refuses other users") {
  if (::geteuid() != 0) {
    skip("acting as another user needs root");
    return;
  }
  const Cluster cluster;
  cluster.ok(R"(chmod a+x "$DROVER_DIR/.." "$DROVER_DIR" && chmod a+w "$DROVER_DIR/door.sock")");
  constexpr uid_t kNobody = 65534;
  REQUIRE(::seteuid(kNobody) == 0);
  const RawClient client(cluster);
  REQUIRE(::seteuid(0) == 0);
  CHECK_THAT(message_of(std::get<Reply>(client.first_word()).response.unpack().value()),
             Contains("personal cluster of root"));
}

}  // namespace drover::test
