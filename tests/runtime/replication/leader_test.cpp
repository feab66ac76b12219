#include "runtime/replication/leader.hpp"

#include <catch2/catch.hpp>

#include <algorithm>

namespace drover::replication {
namespace {

/// A leader "a" with a standby "b" in step, whose messages arrive at once.
class Pair {
 public:
  Pair() {
    leader_.set_peers({"b"});
    standby_.set_peers({"a"});
    run(5);
    REQUIRE(record.in_step.size() == 2);
  }

  void run(int ticks) {
    for (int tick = 0; tick < ticks && !standby_.election(); ++tick) {
      leader_.tick(of_leader_);
      standby_.tick(of_standby_);
      while (!of_leader_.empty() || !of_standby_.empty() ||
             (is_writing_ && does_standby_disk_work)) {
        deliver();
      }
    }
  }

  Leader::Ticket propose() { return leader_.propose("change", of_leader_); }
  void finish_write() {
    REQUIRE(std::exchange(is_writing_, false));
    standby_.on_written(of_standby_);
    run(1);
  }
  Leader& leader() { return leader_; }
  bool has_standby_taken_over() { return standby_.election().has_value(); }

  LeaderRecord record{2, Term{1}, {{0, 1}}};
  bool does_standby_disk_work = true;

 private:
  RecordReply ask_etcd(const RecordRequest& request) {
    const bool replaces = request.replacement && request.expected == record;
    record = replaces ? *request.replacement : record;
    return {record, replaces};
  }

  void deliver() {
    for (Action& action : std::exchange(of_leader_, {})) {
      if (const auto* request = std::get_if<RecordRequest>(&action)) {
        leader_.on_record(ask_etcd(*request), of_leader_);
      } else {
        std::visit(Overloaded{[](StandbyReport& /*never sent*/) {},
                              [&](auto& message) { standby_.on(std::move(message), of_standby_); }},
                   std::get<Send>(action).message);
      }
    }
    for (const Action& action : std::exchange(of_standby_, {})) {
      if (const auto* request = std::get_if<RecordRequest>(&action)) {
        standby_.on_record(ask_etcd(*request), of_standby_);
      } else if (const auto* send = std::get_if<Send>(&action)) {
        leader_.on(std::get<StandbyReport>(send->message), of_leader_);
      } else {
        is_writing_ = true;
      }
    }
    if (does_standby_disk_work && std::exchange(is_writing_, false)) {
      standby_.on_written(of_standby_);
    }
  }

  static constexpr Position kStart{Term{1}, 1};
  Leader leader_{"a", {record, CommitLog(kStart)}, {.kept_log = {0}}};
  Standby standby_{"b", CopyState{{0, 2}, kStart}, 0};
  Actions of_leader_;
  Actions of_standby_;
  bool is_writing_ = false;
};

}  // namespace

TEST_CASE("a standby with a slow disk holds commits up once, and is back when it is quick again") {
  Pair pair;
  int waits = 0;
  for (int round = 0; round < 5; ++round) {
    pair.does_standby_disk_work = false;
    const Leader::Ticket ticket = pair.propose();
    pair.run(1);
    waits += pair.leader().is_confirmed(ticket) ? 0 : 1;
    pair.run(18);
    REQUIRE(pair.leader().is_confirmed(ticket));
    pair.leader().on_written();
    pair.run(10);
    pair.finish_write();
  }
  CHECK(waits == 1);
  CHECK(pair.leader().view().servers.at(1).state == ServerState::slow);
  pair.does_standby_disk_work = true;
  pair.run(20);
  CHECK(pair.record.in_step.size() == 2);
}

TEST_CASE("a report that arrives late does not have a copy that is in step replaced") {
  constexpr Position kFirst{Term{1}, 1};
  Pair pair;
  for (int commit = 0; commit < 3; ++commit) {
    pair.propose();
    pair.run(1);
    pair.leader().on_written();
  }
  pair.run(1);
  Actions actions;
  pair.leader().on({"b", Term{1}, 99, CopyId{0, 2}, kFirst, kFirst}, actions);
  CHECK(pair.leader().view().servers.at(1).state == ServerState::in_step);

  // A fresh report from that far back shows that the standby's disk was set back.
  pair.leader().on({"b", Term{1}, 100, CopyId{0, 2}, kFirst, kFirst, 0, 1000}, actions);
  CHECK(pair.leader().view().servers.at(1).state == ServerState::copying);
}

TEST_CASE("a standby that has stood for election obeys no earlier order to replace its copy") {
  Standby standby("b", CopyState{{0, 2}, {Term{1}, 1}}, 0);
  Actions actions;
  standby.on(Ping{.sender = "a", .term = Term{1}, .hands_over = true}, actions);
  const uint64_t session = std::get<StandbyReport>(std::get<Send>(actions.back()).message).session;
  standby.on_record(RecordReply{LeaderRecord{2, Term{1}, {{0, 1}, {0, 2}}}}, actions);
  REQUIRE(std::get<RecordRequest>(actions.back()).replacement);
  standby.on_record(fail(Fault::system, "no reply"), actions);

  standby.on(Ping{.sender = "a", .term = Term{1}, .session = session, .must_copy = true}, actions);
  CHECK(std::ranges::none_of(
      actions, [](const Action& action) { return std::holds_alternative<FetchCopy>(action); }));
}

TEST_CASE("a leader whose own write never ends hands over") {
  Pair pair;
  pair.propose();
  pair.run(290);
  CHECK_FALSE(pair.has_standby_taken_over());
  pair.run(50);
  CHECK(pair.has_standby_taken_over());
}

}  // namespace drover::replication
