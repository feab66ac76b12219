#include "runtime/gateway/request_tracker.hpp"

#include <catch2/catch.hpp>

namespace drover::test {
namespace {

ClientId client(uint64_t connection) { return {"door", ConnectionId{connection}}; }

std::vector<ClientRequest> call(RequestTracker& tracker, uint64_t connection,
                                const std::string& user, uint64_t key,
                                const Request& request = DescribeCluster{}) {
  tracker.accept({client(connection)}, {.user = user, .key = {key, 0}}, pack(request));
  return tracker.take_requests();
}

}  // namespace

TEST_CASE("a call repeated while under way is served once and answered on the new connection") {
  RequestTracker tracker({});
  const ClientRequest request = call(tracker, 1, "ann", 7).at(0);
  CHECK(call(tracker, 2, "ann", 7).empty());
  CHECK(call(tracker, 3, "bob", 7).size() == 1);
  tracker.answer({request.caller.request, pack(Response(Done{}))});
  const auto replies = tracker.take_replies();
  REQUIRE(replies.size() == 1);
  CHECK(replies[0].to.client == client(2));
}

TEST_CASE("one user at the cap is told to retry and others are served") {
  RequestTracker tracker({.requests_per_user = 1});
  CHECK(call(tracker, 1, "ann", 1, Await{{{JobNumber{1}}}}).size() == 1);
  CHECK(call(tracker, 2, "ann", 2).empty());
  CHECK(std::get<Error>(tracker.take_replies().at(0).response.unpack().value()).fault ==
        Fault::busy);
  CHECK(call(tracker, 3, "bob", 3).size() == 1);
  tracker.on_client_left(client(1));
  CHECK(call(tracker, 2, "ann", 2).size() == 1);
}

TEST_CASE("a flood of queries waits its turn and goes when its client does") {
  RequestTracker tracker({});
  const ClientRequest first = call(tracker, 1, "ann", 0).at(0);
  size_t served = 1;
  for (uint64_t key = 1; key < 1000; ++key) {
    served += call(tracker, 1, "ann", key).size();
  }
  CHECK(served == 2);
  CHECK(call(tracker, 2, "bob", 1).size() == 1);
  tracker.answer({first.caller.request, pack(Response(Done{}))});
  const ClientRequest third = tracker.take_requests().at(0);
  tracker.on_client_left(client(1));
  tracker.answer({third.caller.request, pack(Response(Done{}))});
  CHECK(tracker.take_requests().empty());
}

TEST_CASE("a wait is answered when its last job ends") {
  RequestTracker tracker({});
  REQUIRE(call(tracker, 1, "ann", 1, Await{{{JobNumber{1}}, {JobNumber{2}, 5}}}).size() == 1);
  tracker.on_ended(JobsEnded{{{JobNumber{1}, 0}, {JobNumber{2}}}});
  CHECK(tracker.take_replies().empty());
  tracker.on_ended(JobsEnded{{{JobNumber{1}}}});
  CHECK(tracker.take_replies().size() == 1);
}

TEST_CASE("an interactive job is cancelled when its client goes but not when the door does") {
  RequestTracker tracker({});
  const Await await{{{JobNumber{1}}}, true};
  call(tracker, 1, "ann", 1, await);
  tracker.on_door_left("door");
  CHECK(tracker.take_requests().empty());
  call(tracker, 2, "ann", 1, await);
  tracker.on_client_left(client(2));
  CHECK(std::get<Control>(tracker.take_requests().at(0).request.unpack().value()).action ==
        Action::cancel);
}

TEST_CASE("a look at one job does not wait behind its user's listings") {
  RequestTracker tracker({});
  size_t listings = 0;
  for (uint64_t key = 0; key < 10; ++key) {
    listings += call(tracker, 1, "ann", key, ListJobs{}).size();
  }
  CHECK(listings == 2);
  CHECK(call(tracker, 2, "ann", 10, ListJobs{.ids = {{JobNumber{1}}}}).size() == 1);
}

}  // namespace drover::test
