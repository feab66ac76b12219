#include "runtime/switchboard.hpp"

#include <catch2/catch.hpp>

namespace drover::test {
namespace {

RelayedCall call(uint64_t connection, const std::string& user, uint64_t key,
                 const Request& request = DescribeCluster{}) {
  return {ConnectionId{connection}, user, {kProtocolVersion, CallTag{1}, {key, 0}, pack(request)}};
}

}  // namespace

TEST_CASE("a call repeated while under way is served once and answered on the new connection") {
  Switchboard board({});
  const Inquiry inquiry = board.accept("door", call(1, "ann", 7)).value();
  CHECK_FALSE(board.accept("door", call(2, "ann", 7)));
  CHECK(board.accept("door", call(3, "bob", 7)));
  board.answer({inquiry.caller.request, pack(Response(Done{}))});
  const auto replies = board.take_replies();
  REQUIRE(replies.size() == 1);
  CHECK(replies[0].to.second == ConnectionId{2});
}

TEST_CASE("one user at the cap is told to retry and others are served") {
  Switchboard board({.requests_per_user = 1});
  CHECK(board.accept("door", call(1, "ann", 1, Await{{{JobNumber{1}}}})));
  CHECK_FALSE(board.accept("door", call(2, "ann", 2)));
  CHECK(std::get<Error>(board.take_replies().at(0).reply.response.unpack().value()).fault ==
        Fault::busy);
  CHECK(board.accept("door", call(3, "bob", 3)));

  board.on_left({"door", ConnectionId{1}});
  CHECK(board.accept("door", call(2, "ann", 2)));
}

TEST_CASE("a wait is answered when its last job ends") {
  Switchboard board({});
  REQUIRE(board.accept("door", call(1, "ann", 1, Await{{{JobNumber{1}}, {JobNumber{2}, 5}}})));
  board.on_ended({JobNumber{1}, 0});
  board.on_ended({JobNumber{2}});
  CHECK(board.take_replies().empty());
  board.on_ended({JobNumber{1}});
  CHECK(board.take_replies().size() == 1);
}

}  // namespace drover::test
