#include "agent/pmi/pmi_server.hpp"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "agent/pmi/fences.hpp"
#include "tests/support/random.hpp"

namespace drover::pmi {
namespace {

using Catch::Matchers::Contains;

PmiLayout layout_of(std::vector<uint32_t> node_of_task, uint32_t node) {
  std::vector<std::string> nodes(std::ranges::max(node_of_task) + 1, "host");
  return {"7.0", std::move(nodes), std::move(node_of_task), node};
}

/// The servers of a step's nodes, with their messages under way.
class Step {
 public:
  explicit Step(const std::vector<uint32_t>& node_of_task) : node_of_task_(node_of_task) {
    for (uint32_t node = 0; node <= std::ranges::max(node_of_task); ++node) {
      servers_.emplace_back(layout_of(node_of_task, node));
    }
    under_way_.resize(servers_.size());
  }

  /// Returns what the task has been told since it last looked.
  std::string say(uint32_t task, const std::string& bytes) {
    const uint32_t node = node_of_task_[task];
    servers_[node].on_input(task, bytes);
    collect(node);
    return std::exchange(servers_[node].output_for(task), "");
  }
  std::string heard_by(uint32_t task) { return say(task, ""); }

  /// The same for PMI-2, without the columns for the length.
  std::string say_2(uint32_t task, const std::string& body) {
    const std::string reply =
        say(task, body.empty() ? "" : fmt::format("{:<6}{}", body.size(), body));
    if (!reply.empty()) {
      CHECK(std::stoul(reply.substr(0, 6)) == reply.size() - 6);
    }
    return reply.empty() ? "" : reply.substr(6);
  }
  void begin_version_2() {
    for (uint32_t task = 0; task < node_of_task_.size(); ++task) {
      say(task, "cmd=init pmi_version=2 pmi_subversion=0\n");
    }
  }

  void deliver_one_to(uint32_t node) {
    if (!under_way_[node].empty()) {
      servers_[node].receive(std::move(under_way_[node].front()));
      under_way_[node].pop_front();
      collect(node);
    }
  }
  void deliver_all() {
    for (uint32_t node = 0; node < servers_.size(); ++node) {
      while (!under_way_[node].empty()) {
        deliver_one_to(node);
      }
    }
  }

  std::vector<PmiAbort> aborts;
  std::vector<TaskState> states;

 private:
  void collect(uint32_t node) {
    for (const Message& message : servers_[node].take_messages()) {
      if (const auto* abort = std::get_if<PmiAbort>(&message)) {
        aborts.push_back(*abort);
      } else if (const auto* state = std::get_if<TaskState>(&message)) {
        states.push_back(*state);
      } else {
        broadcast(std::get<BarrierShare>(message));
      }
    }
  }
  void broadcast(const BarrierShare& share) {
    for (uint32_t other = 0; other < servers_.size(); ++other) {
      if (other != share.node) {
        under_way_[other].push_back(share);
      }
    }
  }

  std::vector<uint32_t> node_of_task_;
  std::vector<Server> servers_;
  std::vector<std::deque<BarrierShare>> under_way_;
};

std::string abort_for(const std::string& input) {
  Step step({0, 0});
  step.say(1, input);
  REQUIRE(step.aborts.size() == 1);
  CHECK(step.aborts[0].task == 1);
  CHECK(step.aborts[0].exit_code == 1);
  CHECK(step.say(1, "cmd=get_appnum\n").empty());
  return step.aborts[0].message;
}

}  // namespace

TEST_CASE("PMI-1 answers what MPICH asks as it starts and ends", "[pmi]") {
  Step step({0, 0, 1});
  CHECK(step.say(2, "cmd=init pmi_version=1 pmi_sub").empty());
  CHECK(step.say(2, "version=1\n") == "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1\n");
  CHECK(step.say(2, "cmd=get_my_kvsname\ncmd=get_universe_size\n") ==
        "cmd=my_kvsname rc=0 kvsname=7.0\ncmd=universe_size rc=0 size=3\n");
  CHECK(step.say(2, "cmd=get kvsname=7.0 key=PMI_process_mapping\n") ==
        "cmd=get_result rc=0 value=(vector,(0,1,2),(1,1,1))\n");
  step.say(2, "cmd=put kvsname=7.0 key=k value=a=b c\n");
  CHECK(step.say(2, "cmd=get key=k\n") == "cmd=get_result rc=0 value=a=b c\n");
  CHECK(step.say(0, "cmd=get key=k\n") == "cmd=get_result rc=-1 msg=key_not_found\n");
  CHECK(step.say(2, "cmd=finalize\n") == "cmd=finalize_ack rc=0\n");
  REQUIRE(step.states.size() == 2);
  CHECK_FALSE(step.states[0].has_finalized);
  CHECK(step.states[1].has_finalized);
  CHECK(step.aborts.empty());
}

TEST_CASE("no task leaves a PMI barrier before all have entered and each then has every key",
          "[pmi]") {
  const uint64_t seed = GENERATE(range(0, 30));
  CAPTURE(seed);
  test::Random random(seed);
  const std::vector<uint32_t> node_of_task = {0, 1, 1, 2, 0, 1};
  constexpr uint32_t kBarriers = 4;
  Step step(node_of_task);
  std::vector<uint32_t> entered(node_of_task.size());
  std::vector<uint32_t> left(node_of_task.size());
  for (int turn = 0; turn < 5000 && std::ranges::min(left) < kBarriers; ++turn) {
    step.deliver_one_to(random.between(0, 2));
    const uint32_t task = random.between(0, 5);
    std::string heard;
    if (entered[task] == left[task] && entered[task] < kBarriers) {
      step.say(task, fmt::format("cmd=put key={0}-{1} value=v{0}\n", task, ++entered[task]));
      heard = step.say(task, "cmd=barrier_in\n");
    }
    if (heard += step.heard_by(task); heard.empty()) {
      continue;
    }
    REQUIRE(heard == "cmd=barrier_out rc=0\n");
    REQUIRE(std::ranges::min(entered) >= ++left[task]);
    for (uint32_t other = 0; other < node_of_task.size(); ++other) {
      REQUIRE(step.say(task, fmt::format("cmd=get key={}-{}\n", other, left[task])) ==
              fmt::format("cmd=get_result rc=0 value=v{}\n", other));
    }
  }
  CHECK(std::ranges::min(left) == kBarriers);
}

TEST_CASE("PMI-2 shares keys between nodes and attributes within one", "[pmi]") {
  Step step({0, 0, 1});
  step.begin_version_2();
  CHECK_THAT(step.say_2(1, "cmd=fullinit;pmirank=1;"), Contains(";rank=1;size=3;"));
  CHECK(step.say_2(0, "cmd=kvs-put;thrid=9;key=k;value=a;;b;") ==
        "cmd=kvs-put-response;thrid=9;rc=0;");

  CHECK(step.say_2(1, "cmd=info-getnodeattr;key=k;wait=TRUE;").empty());
  step.say_2(0, "cmd=info-putnodeattr;key=k;value=c;d;");
  CHECK(step.say_2(1, "") == "cmd=info-getnodeattr-response;rc=0;found=TRUE;value=c;;d;");

  for (const uint32_t task : {0U, 1U, 2U}) {
    CHECK(step.say_2(task, "cmd=kvs-fence;").empty());
  }
  step.deliver_all();
  CHECK(step.say_2(2, "") == "cmd=kvs-fence-response;rc=0;");
  CHECK(step.say_2(2, "cmd=kvs-get;key=k;") == "cmd=kvs-get-response;rc=0;found=TRUE;value=a;;b;");
  CHECK(step.say_2(2, "cmd=info-getnodeattr;key=k;wait=FALSE;") ==
        "cmd=info-getnodeattr-response;rc=0;found=FALSE;");
}

TEST_CASE("PMI-2's ring gives each rank what its neighbours meant for it", "[pmi]") {
  Step step({0, 1, 0});
  step.begin_version_2();
  for (const uint32_t task : {0U, 1U, 2U}) {
    step.say_2(task, fmt::format("cmd=ring;ring-count=1;ring-left=l{0};ring-right=r{0};", task));
  }
  step.deliver_all();
  CHECK(step.say_2(0, "") == "cmd=ring-response;rc=0;ring-count=0;ring-left=r2;ring-right=l1;");
  CHECK(step.say_2(2, "") == "cmd=ring-response;rc=0;ring-count=2;ring-left=r1;ring-right=l0;");
}

TEST_CASE("an MPI abort keeps its code and cannot pass for a success or write to the terminal",
          "[pmi]") {
  Step step({0, 0, 0});
  step.say(0, "cmd=abort exitcode=7\n");
  step.say(1, "cmd=abort exitcode=256\n");
  step.say(2, "cmd=abort exitcode=-1 message=no \x1b[2J\n");
  REQUIRE(step.aborts.size() == 3);
  CHECK(step.aborts[0].message == "task 0 called MPI_Abort with code 7");
  CHECK(step.aborts[0].exit_code == 7);
  CHECK(step.aborts[1].exit_code == 1);
  CHECK(step.aborts[2].exit_code == 255);
  CHECK_THAT(step.aborts[2].message, Contains("'no ") && !Contains("\x1b"));
}

TEST_CASE("what PMI cannot serve ends the step and says why", "[pmi]") {
  const std::string two = "cmd=init pmi_version=2\n";
  CHECK(abort_for("hello\n") == "task 1 wrote 'hello' to $PMI_FD, which is not a PMI command");
  CHECK_THAT(abort_for(two + "cmd=get\n"), Contains("not a PMI command"));
  CHECK_THAT(abort_for("mcmd=spawn\n"), Contains("'spawn'") && Contains("with mpirun"));
  CHECK_THAT(abort_for("cmd=barrier_in\ncmd=barrier_in\n"), Contains("one MPI program at a time"));
  CHECK_THAT(abort_for(std::string(kLongestCommand + 1, 'x')), Contains("more than 8192 bytes"));
  CHECK_THAT(abort_for(two + "999999"), Contains("more than 8192 bytes"));
  CHECK_THAT(abort_for("cmd=put key=k value=" + std::string(kLongestValue + 1, 'v') + "\n"),
             Contains("the limits are 256 and 1024"));
}

TEST_CASE("a step's PMI keys have a limit in all", "[pmi]") {
  KeySpace keys(layout_of({0}, 0));
  const std::string value(kLongestValue, 'v');
  uint64_t count = 0;
  while (count < 100'000 && keys.put({std::to_string(count), value})) {
    ++count;
  }
  CHECK(count > 50'000);
  CHECK(count * kLongestValue < kMostKeyBytes.count);
}

TEST_CASE("the PMI process mapping describes any layout or is left out", "[pmi]") {
  CHECK(process_mapping({0, 0, 1, 1, 2}) == "(vector,(0,2,2),(2,1,1))");
  CHECK(process_mapping({0, 1, 2, 0, 1}) == "(vector,(0,3,1),(0,2,1))");
  CHECK(process_mapping({1, 0, 0}) == "(vector,(0,1,1),(1,1,2))");
  std::vector<uint32_t> cyclic;
  cyclic.reserve(512);
  for (uint32_t task = 0; task < 512; ++task) {
    cyclic.push_back(task % 2);
  }
  CHECK_FALSE(process_mapping(cyclic));
}

TEST_CASE("PMIx fences end in order for each set of tasks and apart from other sets", "[pmi]") {
  Fences fences(layout_of({0, 1, 2, 0}, 0));
  CHECK_FALSE(fences.add({1, {}, "b1"}));
  CHECK_FALSE(fences.add({1, {}, "b2"}));
  CHECK_FALSE(fences.add({0, {}, "a1"}));
  CHECK_FALSE(fences.add({1, {1, 2}, "not"}));
  CHECK_FALSE(fences.add({2, {1, 2}, "ours"}));
  CHECK_FALSE(fences.add({2, {2, 3}, "y"}));
  CHECK(fences.add({0, {2, 3}, "x"}) == "xy");
  CHECK(fences.add({2, {}, "c1"}) == "a1b1c1");
  CHECK_FALSE(fences.add({2, {}, "c2"}));
  CHECK(fences.add({0, {}, "a2"}) == "a2b2c2");
}

}  // namespace drover::pmi
