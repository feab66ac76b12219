#include "runtime/reception.hpp"

#include <catch2/catch.hpp>

#include "transport/crypto.hpp"
#include "transport/curve_keys.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

constexpr JobId kJob{JobNumber{1}};

/// Each host's door is named after the host.
struct Lobby {
  Lobby() {
    reception.on_door_joined("head", {"head", HostRole::admin});
    reception.on_door_joined("login", {"login", HostRole::login});
    reception.on_door_joined("n1", {"n1", HostRole::node});
    reception.on_door_joined("n2", {"n2", HostRole::node});
  }

  void call(const std::string& door, const std::string& user, const Request& request,
            uint64_t connection = 1) {
    reception.on_call(door,
                      {ConnectionId{connection},
                       user,
                       {kProtocolVersion, CallTag{1}, {++keys, 0}, pack(request)},
                       {"staff"}},
                      {});
  }

  Caller caller(const std::string& door, const std::string& user, const Request& request) {
    call(door, user, request);
    const Inquiry inquiry = reception.switchboard().take_inquiries().at(0);
    reception.switchboard().answer({inquiry.caller.request});
    reception.take_mail();
    return inquiry.caller;
  }

  std::vector<Response> replies() {
    std::vector<Response> responses;
    for (const auto& [door, message] : reception.take_mail()) {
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
  Reception reception{keyring, {.operators = {"@staff"}, .managers = {"mia"}}, "drover"};
  uint64_t keys = 0;
};

}  // namespace

TEST_CASE("only an admin host speaks for an operator or a manager") {
  Lobby lobby;
  CHECK(lobby.caller("head", "mia", Control{}).authority == Authority::manager);
  CHECK(lobby.caller("head", "olga", Control{}).authority == Authority::site_operator);
  CHECK(lobby.caller("login", "root", Control{}).authority == Authority::user);
  CHECK(lobby.refuses("login", "mia", ManageKeys{}));
  CHECK(lobby.refuses("head", "olga", ManageKeys{}));
  CHECK_FALSE(lobby.refuses("head", "mia", ManageKeys{}));
}

TEST_CASE("a node speaks for a user only while that user has a job on it") {
  Lobby lobby;
  CHECK(lobby.refuses("n1", "ann", Submit{}));
  CHECK(lobby.caller("n1", "ann", ListJobs{}).user.empty());
  lobby.reception.on_tenancy({"n1", "ann", kJob, true});
  CHECK(lobby.caller("n1", "ann", Submit{}).user == "ann");
  CHECK(lobby.refuses("n1", "bob", Submit{}));
  CHECK(lobby.refuses("n2", "ann", Control{}));
  CHECK(lobby.refuses("n2", "ann", Listen{Service::terminal, kJob}));
  CHECK(lobby.refuses("n2", "ann", Ask{{Service::tasks, kJob, "n1"}}));
  CHECK(lobby.refuses("n1", "ann", Ask{{Service::files, {JobNumber{2}}, "login"}}));
  CHECK_FALSE(lobby.refuses("n1", "ann", Ask{{Service::files, kJob, "login"}}));
  lobby.reception.on_tenancy({"n1", "ann", kJob, false});
  CHECK(lobby.refuses("n1", "ann", Submit{}));
}

TEST_CASE("a node cannot read a script by writing the request's kind in two bytes") {
  Lobby lobby;
  lobby.reception.on_tenancy({"n1", "ann", kJob, true});
  const Packed<Request> wide{"\x92\xCC" + encode(Request(ReadAttachment{})).substr(1)};
  lobby.reception.on_call("n1", {{}, "ann", {.request = wide}}, {});
  CHECK(std::get<Error>(lobby.replies().at(0)).fault == Fault::forbidden);
}

TEST_CASE("a token counts at a door only for its own user and for the web daemon") {
  Keyring keyring({.hosts = {{"head", HostRole::admin}}}, {}, "");
  Reception reception(keyring, {}, "drover");
  reception.on_door_joined("head", {"head", HostRole::admin});
  reception.bearers().adopt({{{.digest = digest_of("secret"),
                               .user = "ann",
                               .host = "head",
                               .issued = Time(1h),
                               .expires = Time(2h)}}});
  const auto calls_of = [&](const std::string& user) {
    const Call call{
        .key = random_id<RequestKey>(), .request = pack(Request(Submit{})), .token = "secret"};
    reception.on_call("head", {.user = user, .call = call, .uid = UserId{900}}, Time(1h));
    return reception.switchboard().take_inquiries();
  };
  CHECK(calls_of("bob").empty());
  CHECK(calls_of("ann").size() == 1);
  const Caller caller = calls_of("drover").at(0).caller;
  CHECK(caller.user == "ann");
  CHECK(caller.issued == Time(1h));
  CHECK_FALSE(caller.uid);
}

TEST_CASE("a question reaches only its own user's helper and is put again if that one goes") {
  Lobby lobby;
  lobby.call("login", "ann", Ask{{Service::files, kJob, "n1"}, "question"});
  CHECK(std::get<Summon>(lobby.reception.take_mail().at(0).second).user == "ann");
  lobby.call("n1", "bob", Listen{}, 2);
  lobby.call("n2", "ann", Listen{}, 3);
  CHECK(lobby.replies().empty());

  lobby.call("n1", "ann", Listen{}, 4);
  const RequestKey ticket = std::get<Relayed>(lobby.replies().at(0)).ticket;
  lobby.call("n2", "ann", Respond{ticket, "forged"}, 3);
  CHECK(lobby.replies().size() == 1);
  lobby.reception.on_client_left({"n1", ConnectionId{4}});
  lobby.call("n1", "ann", Listen{}, 5);
  CHECK(std::get<Relayed>(lobby.replies().at(0)).body == "question");
  lobby.call("n1", "ann", Respond{ticket, "answer"}, 5);
  CHECK(std::get<Relayed>(lobby.replies().at(1)).body == "answer");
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
