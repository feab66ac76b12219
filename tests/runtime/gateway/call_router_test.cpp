#include "runtime/gateway/call_router.hpp"

#include <catch2/catch.hpp>

#include "transport/crypto.hpp"
#include "transport/curve_keys.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

constexpr JobId kJob{JobNumber{1}};

/// Each host's door is named after the host.
struct RouterFixture {
  RouterFixture() {
    router.on_door_joined("head", {"head", HostRole::admin});
    router.on_door_joined("login", {"login", HostRole::login});
    router.on_door_joined("n1", {"n1", HostRole::node});
    router.on_door_joined("n2", {"n2", HostRole::node});
  }

  void call(const std::string& door, const std::string& user, const Request& request,
            uint64_t connection = 1) {
    router.on_call(door,
                   {ConnectionId{connection},
                    user,
                    {kProtocolVersion, CallTag{1}, {++keys, 0}, pack(request)},
                    {"staff"}},
                   {});
  }

  Caller caller(const std::string& door, const std::string& user, const Request& request) {
    call(door, user, request);
    const ClientRequest served = router.tracker().take_requests().at(0);
    router.tracker().answer({served.caller.request});
    router.take_outgoing();
    return served.caller;
  }

  std::vector<Response> replies() {
    std::vector<Response> responses;
    for (const auto& [door, message] : router.take_outgoing()) {
      if (const auto* relayed = std::get_if<RelayedReply>(&message)) {
        responses.push_back(relayed->reply.response.unpack().value());
      }
    }
    return responses;
  }

  bool refuses(const std::string& door, const std::string& user, const Request& request) {
    call(door, user, request);
    const std::vector<Response> responses = replies();
    return !responses.empty() && std::holds_alternative<Error>(responses.front());
  }

  Keyring keyring{{}, [](const KeyList& /*keys*/) { return Result<>{}; }, ""};
  CallRouter router{keyring, {.operators = {"@staff"}, .managers = {"mia"}}, "drover"};
  uint64_t keys = 0;
};

}  // namespace

TEST_CASE("only an admin host speaks for an operator or a manager") {
  RouterFixture cluster;
  CHECK(cluster.caller("head", "mia", Control{}).authority == Authority::manager);
  CHECK(cluster.caller("head", "olga", Control{}).authority == Authority::site_operator);
  CHECK(cluster.caller("login", "root", Control{}).authority == Authority::user);
  CHECK(cluster.refuses("login", "mia", ManageKeys{}));
  CHECK(cluster.refuses("head", "olga", ManageKeys{}));
  CHECK_FALSE(cluster.refuses("head", "mia", ManageKeys{}));
}

TEST_CASE("a node speaks for a user only while that user has a job on it") {
  RouterFixture cluster;
  CHECK(cluster.refuses("n1", "ann", Submit{}));
  CHECK(cluster.caller("n1", "ann", ListJobs{}).user.empty());
  cluster.router.on_occupancy({"n1", "ann", kJob, true});
  CHECK(cluster.caller("n1", "ann", Submit{}).user == "ann");
  CHECK(cluster.refuses("n1", "bob", Submit{}));
  CHECK(cluster.refuses("n2", "ann", Control{}));
  CHECK(cluster.refuses("n2", "ann", Listen{Service::terminal, kJob}));
  CHECK(cluster.refuses("n2", "ann", Ask{{Service::tasks, kJob, "n1"}}));
  CHECK(cluster.refuses("n1", "ann", Ask{{Service::files, {JobNumber{2}}, "login"}}));
  CHECK_FALSE(cluster.refuses("n1", "ann", Ask{{Service::files, kJob, "login"}}));
  cluster.router.on_occupancy({"n1", "ann", kJob, false});
  CHECK(cluster.refuses("n1", "ann", Submit{}));
}

TEST_CASE("a node cannot read a script by writing the request's kind in two bytes") {
  RouterFixture cluster;
  cluster.router.on_occupancy({"n1", "ann", kJob, true});
  const Packed<Request> wide{"\x92\xCC" + encode(Request(ReadAttachment{})).substr(1)};
  cluster.router.on_call("n1", {{}, "ann", {.request = wide}}, {});
  CHECK(std::get<Error>(cluster.replies().at(0)).fault == Fault::forbidden);
}

TEST_CASE("a token counts at a door only for its own user and for the web daemon") {
  Keyring keyring({.hosts = {{"head", HostRole::admin}}}, {}, "");
  CallRouter router(keyring, {}, "drover");
  router.on_door_joined("head", {"head", HostRole::admin});
  router.authorizer().tokens().adopt({{{.digest = digest_of("secret"),
                                        .user = "ann",
                                        .host = "head",
                                        .issued = Time(1h),
                                        .expires = Time(2h)}}});
  const auto calls_of = [&](const std::string& user) {
    const Call call{
        .key = random_id<RequestKey>(), .request = pack(Request(Submit{})), .token = "secret"};
    router.on_call("head", {.user = user, .call = call, .uid = UserId{900}}, Time(1h));
    return router.tracker().take_requests();
  };
  CHECK(calls_of("bob").empty());
  CHECK(calls_of("ann").size() == 1);
  const Caller caller = calls_of("drover").at(0).caller;
  CHECK(caller.user == "ann");
  CHECK(caller.issued == Time(1h));
  CHECK_FALSE(caller.uid);
}

TEST_CASE("a question reaches only its own user's helper and is put again if that one goes") {
  RouterFixture cluster;
  cluster.call("login", "ann", Ask{{Service::files, kJob, "n1"}, "question"});
  CHECK(std::get<StartHelper>(cluster.router.take_outgoing().at(0).second).user == "ann");
  cluster.call("n1", "bob", Listen{}, 2);
  cluster.call("n2", "ann", Listen{}, 3);
  CHECK(cluster.replies().empty());

  cluster.call("n1", "ann", Listen{}, 4);
  const RequestKey ticket = std::get<Relayed>(cluster.replies().at(0)).ticket;
  cluster.call("n2", "ann", Respond{ticket, "forged"}, 3);
  CHECK(cluster.replies().size() == 1);
  cluster.router.on_client_left({"n1", ConnectionId{4}});
  cluster.call("n1", "ann", Listen{}, 5);
  CHECK(std::get<Relayed>(cluster.replies().at(0)).body == "question");
  cluster.call("n1", "ann", Respond{ticket, "answer"}, 5);
  CHECK(std::get<Relayed>(cluster.replies().at(1)).body == "answer");
}

TEST_CASE("an invitation expires and is used up and cannot take over a host") {
  bool can_save = true;
  Keyring keyring(
      {},
      [&](const KeyList& /*keys*/) {
        return can_save ? Result<>{} : fail(Fault::disk_full, "full");
      },
      "");
  const std::string token = make_key_pair().public_key;
  const auto newcomer = [](const std::string& name) {
    return Enrol{.name = name,
                 .door_key = make_key_pair().public_key,
                 .agent_key = make_key_pair().public_key};
  };
  REQUIRE(keyring.manage({Invitation{token, HostRole::login, false, 2}, 1h},
                         {.authority = Authority::manager}, {}));
  CHECK_FALSE(keyring.admits(Port::agent, token, {}));
  CHECK_FALSE(keyring.admits(Port::door, token, Time(1h)));
  CHECK_FALSE(keyring.enrol(token, newcomer("late"), Time(1h)));

  const Enrol first = newcomer("a");
  CHECK(keyring.enrol(token, first, {}).value().role == HostRole::login);
  CHECK_FALSE(keyring.admits(Port::agent, first.agent_key, {}));
  CHECK_FALSE(keyring.enrol(token, newcomer("a"), {}));
  CHECK_FALSE(keyring.enrol(first.door_key, newcomer("b"), {}));
  can_save = false;
  CHECK_FALSE(keyring.enrol(first.door_key, newcomer("a"), {}));
  CHECK(keyring.admits(Port::door, first.door_key, {}));
  can_save = true;
  CHECK(keyring.enrol(token, newcomer("b"), {}));
  CHECK_FALSE(keyring.admits(Port::door, token, {}));
}

}  // namespace drover::test
