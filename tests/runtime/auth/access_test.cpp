// Holds every request against every kind of key and token. The expected results are written out
// here, and are not taken from the table of requests, so that a wrong row fails this test.

#include <catch2/catch.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "runtime/gateway/call_router.hpp"
#include "transport/crypto.hpp"

namespace drover::test {
namespace {

constexpr JobId kAnnsJob{JobNumber{1}};

/// One way in which the manager ann can call. Each host's door is named after the host.
struct CallPath {
  const char* name = "";
  const char* host = "";
  bool has_job_there = false;
  bool is_file_helper = false;  ///< Someone has asked for her files on that host.
  std::optional<WebToken::Kind> token;
  bool is_read_only = false;
};

constexpr std::array<CallPath, 12> kColumns = {{
    {"an admin host", "head"},
    {"a login host", "login"},
    {"a user's key", "laptop"},
    {"a node with her job", "node", true},
    {"a node without her job", "node"},
    {"her file helper on a node without her job", "node", false, true},
    {"a desktop with her job", "desktop", true},
    {"her file helper on a desktop with her job", "desktop", true, true},
    {"an admin host's key from a backup", "restored"},
    {"a token", "head", false, false, WebToken::Kind::api},
    {"a read-only token", "head", false, false, WebToken::Kind::api, true},
    {"a link", "head", false, false, WebToken::Kind::link},
}};

/// Returns 'y' if the request is served in ann's name, '?' if it is served as a stranger's, and '-'
/// if it is refused.
char outcome_of(const Packed<Request>& request, const CallPath& way) {
  const KeyList keys{
      .hosts = {{.name = "head", .role = HostRole::admin},
                {.name = "login", .role = HostRole::login},
                {.name = "laptop", .role = HostRole::user, .holder = {"ann"}},
                {.name = "node", .role = HostRole::node},
                {.name = "desktop", .role = HostRole::desktop},
                {.name = "restored", .role = HostRole::admin, .awaits_review = true}}};
  Keyring keyring(keys, {}, "");
  CallRouter router(keyring, {.managers = {"ann"}}, "drover");
  for (const HostKeys& host : keys.hosts) {
    router.on_door_joined(host.name, host);
  }
  if (way.has_job_there) {
    router.on_occupancy({way.host, "ann", kAnnsJob, true});
  }
  if (way.is_file_helper) {
    router.on_delivery_wanted({kAnnsJob, "ann", way.host});
  }
  Call call{.tag = CallTag{1}, .key = {1, 1}, .request = request};
  if (way.token) {
    call.token = "secret";
    router.authorizer().tokens().adopt({{{.digest = digest_of("secret"),
                                          .kind = *way.token,
                                          .is_read_only = way.is_read_only,
                                          .user = "ann",
                                          .host = "head",
                                          .expires = kNever}}});
  }

  router.on_call(way.host, {.user = "ann", .call = call}, {});
  if (const std::vector<ClientRequest> served = router.tracker().take_requests(); !served.empty()) {
    return served.front().caller.user == "ann" ? 'y' : '?';
  }
  const bool is_refused = std::ranges::any_of(router.take_outgoing(), [](const auto& outgoing) {
    const auto* relayed = std::get_if<RelayedReply>(&outgoing.second);
    return relayed != nullptr &&
           std::holds_alternative<Error>(relayed->reply.response.unpack().value());
  });
  return is_refused ? '-' : 'y';
}

struct Expectation {
  Request request;
  std::string outcomes;  ///< One for each of kColumns, with spaces between the groups.
};

std::vector<Expectation> expectations() {
  // The groups are: hosts for users, nodes, desktops, a restored key, and tokens.
  // clang-format off
  return {
      {Submit{},                                   "yyy y-- -- - y--"},
      {Control{},                                  "yyy y-- -- - y--"},
      {ListJobs{},                                 "yyy y?y ?y ? yy-"},
      {ListMembers{},                              "yyy y?? ?y ? yy-"},
      {DescribeCluster{},                          "yyy y?? ?y ? yy-"},
      {Explain{},                                  "yyy y?? ?y ? yy-"},
      {Await{{kAnnsJob}},                          "yyy y?? ?? ? ---"},
      {ManageNode{},                               "yyy y-- -- - y--"},
      {ManageKeys{},                               "y-- --- -- - ---"},
      {Ask{{Service::files, kAnnsJob, "login"}},   "yyy y-- yy - y--"},
      {Listen{},                                   "yyy yyy yy y ---"},
      {Respond{},                                  "yyy yyy yy y ---"},
      {Reserve{},                                  "yyy y-- -- - y--"},
      {ListReservations{},                         "yyy y?? ?y ? yy-"},
      {ListShares{},                               "yyy y?? ?y ? yy-"},
      {ListBackfillWindows{},                      "yyy y?? ?y ? yy-"},
      {Reload{},                                   "yyy y-- -- - y--"},
      {Alteration{},                               "yyy y-- -- - y--"},
      {Swap{},                                     "yyy y-- -- - y--"},
      {Configure{},                                "yyy y-- -- - y--"},
      {ListSettings{},                             "yyy y?? ?y ? yy-"},
      {ListRanking{},                              "yyy y?? ?y ? yy-"},
      {ListEvents{},                               "yyy y?? ?y ? yy-"},
      {ReadAttachment{},                           "yyy --- -- ? y--"},
      {ImportPastJobs{},                           "yyy y-- -- - ---"},
      {ReadEvents{},                               "yyy y?? ?y ? yy-"},
      {ReadAuditLog{},                             "yyy y?? ?y ? yy-"},
      {ReadMetrics{},                              "yyy y?? ?y ? yy-"},
      {DescribePlan{},                             "yyy y?? ?y ? yy-"},
      {TakeSnapshot{},                             "yyy y-- -- - ---"},
      {IssueToken{},                               "yyy --- -- - y-y"},
      {RevokeTokens{},                             "yyy y-- -- - y--"},
      {ListTokens{},                               "yyy y?? ?y ? yy-"},
      {DescribeCaller{},                           "yyy y?? ?y ? yy-"},
      {ManageUser{},                               "yyy y-- -- - y--"},
      {SumUsage{},                                 "yyy y?? ?y ? yy-"},
      {ReportDelivery{},                           "yyy y-y -- - y--"},
      {CheckSubmission{},                          "yyy y-- -- - y--"},
      {ForecastJob{},                              "yyy y?? ?y ? yy-"},
      {ListWaitReasons{},                          "yyy y?? ?y ? yy-"},
      {ListSteps{},                                "yyy y?? ?y ? yy-"},
      {ControlJobs{},                              "yyy y-- -- - y--"},
      {Retry{},                                    "yyy y-- -- - y--"},
      {Summarise{},                                "yyy y?? ?y ? yy-"},
      {SwitchLeader{},                             "yyy --- -- - ---"},
      {MakeDeposit{},                              "yyy y-- -- - y--"},
      {Withdraw{},                                 "yyy y-- -- - y--"},
      {Refund{},                                   "yyy y-- -- - y--"},
      {ListBudgets{},                              "yyy y?? ?y ? yy-"},
      {ReadLedger{},                               "yyy y?? ?y ? yy-"},
      {TryHook{},                                  "yyy --- -- - ---"},
      {ListBlocked{},                              "yyy y?? ?y ? yy-"},
      {ReadUse{},                                  "yyy y?? ?y ? yy-"},
  };
  // clang-format on
}

}  // namespace

TEST_CASE("every request is allowed to exactly the expected keys and tokens") {
  std::vector<Expectation> all = expectations();
  REQUIRE(all.size() == std::variant_size_v<Request>);
  for (size_t position = 0; position < all.size(); ++position) {
    Expectation& expected = all[position];
    // This also pins the position by which each request is sent.
    REQUIRE(expected.request.index() == position);
    std::erase(expected.outcomes, ' ');
    REQUIRE(expected.outcomes.size() == kColumns.size());
    for (size_t column = 0; column < kColumns.size(); ++column) {
      INFO("request " << position << " from " << kColumns.at(column).name);
      CHECK(outcome_of(pack(expected.request), kColumns.at(column)) == expected.outcomes[column]);
    }
  }
}

TEST_CASE("a request of no known kind is refused for every key and token") {
  Packed<Request> unknown = pack(Request(DescribeCluster{}));
  unknown.bytes.at(1) = static_cast<char>(std::variant_size_v<Request>);
  for (const CallPath& way : kColumns) {
    CHECK(outcome_of(unknown, way) == '-');
    CHECK(outcome_of({"junk"}, way) == '-');
  }
}

}  // namespace drover::test
