#include "runtime/switchboard.hpp"

#include <catch2/catch.hpp>

namespace drover::test {
namespace {

Origin client(uint64_t connection) { return {"door", ConnectionId{connection}}; }

std::vector<Inquiry> call(Switchboard& board, uint64_t connection, const std::string& user,
                          uint64_t key, const Request& request = DescribeCluster{}) {
  board.accept({client(connection)}, {.user = user, .key = {key, 0}}, pack(request));
  return board.take_inquiries();
}

}  // namespace

TEST_CASE("a call repeated while under way is served once and answered on the new connection") {
  Switchboard board({});
  const Inquiry inquiry = call(board, 1, "ann", 7).at(0);
  CHECK(call(board, 2, "ann", 7).empty());
  CHECK(call(board, 3, "bob", 7).size() == 1);
  board.answer({inquiry.caller.request, pack(Response(Done{}))});
  const auto replies = board.take_replies();
  REQUIRE(replies.size() == 1);
  CHECK(replies[0].to.origin == client(2));
}

TEST_CASE("one user at the cap is told to retry and others are served") {
  Switchboard board({.requests_per_user = 1});
  CHECK(call(board, 1, "ann", 1, Await{{{JobNumber{1}}}}).size() == 1);
  CHECK(call(board, 2, "ann", 2).empty());
  CHECK(std::get<Error>(board.take_replies().at(0).response.unpack().value()).fault == Fault::busy);
  CHECK(call(board, 3, "bob", 3).size() == 1);
  board.on_client_left(client(1));
  CHECK(call(board, 2, "ann", 2).size() == 1);
}

TEST_CASE("a flood of queries waits its turn and goes when its client does") {
  Switchboard board({});
  const Inquiry first = call(board, 1, "ann", 0).at(0);
  size_t served = 1;
  for (uint64_t key = 1; key < 1000; ++key) {
    served += call(board, 1, "ann", key).size();
  }
  CHECK(served == 2);
  CHECK(call(board, 2, "bob", 1).size() == 1);
  board.answer({first.caller.request, pack(Response(Done{}))});
  const Inquiry third = board.take_inquiries().at(0);
  board.on_client_left(client(1));
  board.answer({third.caller.request, pack(Response(Done{}))});
  CHECK(board.take_inquiries().empty());
}

TEST_CASE("a wait is answered when its last job ends") {
  Switchboard board({});
  REQUIRE(call(board, 1, "ann", 1, Await{{{JobNumber{1}}, {JobNumber{2}, 5}}}).size() == 1);
  board.on_ended(JobsEnded{{{JobNumber{1}, 0}, {JobNumber{2}}}});
  CHECK(board.take_replies().empty());
  board.on_ended(JobsEnded{{{JobNumber{1}}}});
  CHECK(board.take_replies().size() == 1);
}

TEST_CASE("an interactive job is cancelled when its client goes but not when the door does") {
  Switchboard board({});
  const Await await{{{JobNumber{1}}}, true};
  call(board, 1, "ann", 1, await);
  board.on_door_left("door");
  CHECK(board.take_inquiries().empty());
  call(board, 2, "ann", 1, await);
  board.on_client_left(client(2));
  CHECK(std::get<Control>(board.take_inquiries().at(0).request.unpack().value()).action ==
        Action::cancel);
}

TEST_CASE("a look at one job does not wait behind its user's listings") {
  Switchboard board({});
  size_t listings = 0;
  for (uint64_t key = 0; key < 10; ++key) {
    listings += call(board, 1, "ann", key, ListJobs{}).size();
  }
  CHECK(listings == 2);
  CHECK(call(board, 2, "ann", 10, ListJobs{.ids = {{JobNumber{1}}}}).size() == 1);
}

}  // namespace drover::test
