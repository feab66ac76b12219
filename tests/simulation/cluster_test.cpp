// Random work on the production classes, with server crashes, broken connections and reboots.

#include <algorithm>
#include <list>
#include <set>

#include "agent/agent.hpp"
#include "storage/expiry.hpp"
#include "tests/simulation/simulated_server.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

constexpr Resources kCapacity{4, {8}};
constexpr Duration kHistory = 1000h;

class World;

/// A node whose jobs end when the test says so.
struct Machine final : Executor {
  Machine(World& world, std::string name) : world(&world), name(std::move(name)) { boot(); }

  void remember(const Welcome& /*welcome*/) override {}
  void launch(LaunchOrder order) override;
  void stop(const StopOrder& /*order*/) override {}
  void forget(const AttemptId& /*attempt*/) override {}
  void boot();

  World* world;
  std::string name;
  uint64_t boots = 0;
  std::optional<Agent> agent;
  std::optional<SessionId> session;
  std::map<AttemptId, Resources> running;
};

class World {
 public:
  explicit World(uint32_t seed) : random_(seed) {
    restart();
    for (const char* name : {"node-a", "node-b"}) {
      machines_.emplace_back(*this, name);
    }
  }

  void do_something() {
    clock_ += Duration(random_.between(0, 20));
    Machine& machine = *random_.pick(machines_);
    const uint32_t roll = random_.between(0, 999);
    if (roll < 25) {
      submit();
    } else if (roll < 45) {
      control_any();
    } else if (roll < 150) {
      finish_one(machine);
    } else if (roll < 154) {
      restart();
    } else if (roll < 160) {
      disconnect(machine);
    } else if (roll < 162) {
      disconnect(machine);
      machine.boot();
    } else if (roll < 220) {
      connect(machine);
    } else {
      server_->step(random_);
    }
  }

  /// With no more faults, lets every job reach its end.
  void heal() {
    settle();
    for (uint64_t job = 1; job <= value_of(reader_.meta().value().last_job); ++job) {
      instruct({Action::release, {JobNumber{job}}});
    }
    for (int round = 0; round < 2000 && keys_in(keys::Table::live_jobs) > 0; ++round) {
      clock_ += 100ms;
      for (Machine& machine : machines_) {
        connect(machine);
        machine.agent->on_heartbeat_due();
        finish_one(machine);
      }
      settle();
    }
  }

  void check_the_end() {
    REQUIRE(keys_in(keys::Table::live_jobs) == 0);
    CHECK(keys_in(keys::Table::live_members) == 0);
    CHECK(keys_in(keys::Table::attachments) == 0);
    CHECK(server_->jobs_in_memory() == 0);
    Census counted;
    for (uint64_t job = 1; job <= value_of(reader_.meta().value().last_job); ++job) {
      counted += reader_.record({JobNumber{job}}).value().census();
    }
    CHECK(reader_.censuses().at(0).jobs == counted);
    CHECK(counted.live() == 0);
    for (const JobNumber job : acknowledged_) {
      CHECK(reader_.record({job}));
    }
  }

  void check_that_history_expires() {
    const size_t receipts_before = keys_in(keys::Table::receipts);
    clock_ += kHistory + kReceiptLifetime;
    restart();
    settle();
    CHECK(keys_in(keys::Table::receipts) == receipts_before);
    clock_ += 2 * kReceiptReprieve;
    settle();
    using enum keys::Table;
    for (const auto table : {definitions, ended_jobs, ended_members, by_user, by_queue, by_state,
                             by_end, receipts, receipts_by_age, events}) {
      CAPTURE(static_cast<char>(table));
      CHECK(keys_in(table) == 0);
    }
  }

  void on_launch(Machine& machine, const LaunchOrder& order) {
    const JobId& id = order.attempt.job;
    CAPTURE(to_string(id));
    REQUIRE(launched_.insert(order.attempt).second);
    REQUIRE(reader_.record(id).value().attempts == order.attempt.number);  // Durable first.
    const JobSpec spec = reader_.definition(id.number).value().spec;
    size_t siblings = 0;
    for (const Machine& any : machines_) {
      for (const auto& [attempt, resources] : any.running) {
        REQUIRE(attempt.job != id);
        siblings += attempt.job.number == id.number ? 1 : 0;
      }
    }
    REQUIRE((!spec.array || siblings < spec.array->max_running.value_or(UINT32_MAX)));
    REQUIRE(spec.start_after <= clock_);
    for (const auto& [condition, parent, memberwise] : spec.dependencies) {
      const JobStatus status =
          reader_.status({parent.number, memberwise ? id.index : parent.index}).value();
      REQUIRE(standing_of(status).verdict(condition) == Verdict::met);
    }
    machine.running[order.attempt] = order.resources;
    Resources used;
    for (const auto& [attempt, resources] : machine.running) {
      used += resources;
    }
    REQUIRE(used.fits_in(kCapacity));
  }

  void from_agent(const Machine& machine, const FromAgent& message) {
    if (machine.session) {
      const auto routed = Overloaded{[&](const AgentHello& hello) {
                                       return NodeMessage(AgentJoined{*machine.session, hello});
                                     },
                                     [](const auto& other) { return NodeMessage(other); }};
      server_->to_node(machine.name, std::visit(routed, message), kAtOnce);
    }
  }

 private:
  static constexpr uint32_t kMembers = 5;

  void settle() {
    while (server_->step(random_)) {
    }
  }

  [[nodiscard]] size_t keys_in(keys::Table table) const {
    size_t count = 0;
    for (Cursor cursor = reader_.view().scan(keys::Key(table)); cursor.valid(); cursor.next()) {
      ++count;
    }
    return count;
  }

  Caller next_caller() { return {RequestId{++requests_}, "ann", {requests_, 0}}; }

  /// An acknowledged job, or one of its members.
  std::pair<JobId, bool> any_job() {
    const JobNumber job = *random_.pick(acknowledged_);
    const bool is_array = reader_.record({job}).value().array.has_value();
    if (is_array && random_.one_in(2)) {
      return {{job, random_.between(1, kMembers)}, false};
    }
    return {{job}, is_array};
  }

  void submit() {
    JobSpec spec{.name = "job",
                 .queue = "batch",
                 .time_limit = Duration(random_.between(1, 5000)),
                 .hold = random_.one_in(8),
                 .retries = random_.between(0, 1),
                 .rerunnable = !random_.one_in(4)};
    spec.resources.job_wide = {{"cores", random_.between(1, 3)}, {"memory", random_.between(0, 5)}};
    if (random_.one_in(6)) {
      spec.start_after = clock_ + Duration(random_.between(0, 2000));
    }
    if (random_.one_in(2)) {
      spec.array =
          ArraySpec{{{{1, kMembers}}}, random_.one_in(2) ? std::optional(2U) : std::nullopt};
    }
    for (uint32_t n = random_.between(0, 2); n > 0 && !acknowledged_.empty(); --n) {
      const auto [parent, is_array] = any_job();
      spec.dependencies.push_back({static_cast<Condition>(random_.between(0, 3)), parent,
                                   is_array && spec.array && !random_.one_in(3)});
    }
    spec.command.environment = {random_.between(0, 2), 0};
    server_->to_queue(
        "batch",
        Submission{next_caller(), {{spec}, {{spec.command.environment, "content"}}}, {"batch"}});
  }

  void instruct(const Control& control) {
    server_->to_job(control.job.number, Instruction{next_caller(), control});
  }

  void control_any() {
    if (!acknowledged_.empty()) {
      instruct({static_cast<Action>(random_.between(0, 2)), any_job().first});
    }
  }

  void finish_one(Machine& machine) {
    if (!machine.running.empty()) {
      const AttemptId attempt = machine.running.extract(random_.pick(machine.running)).key();
      machine.agent->on_result(
          {attempt, {.reason = Reason::exited, .exit_code = random_.one_in(5) ? 1 : 0}});
    }
  }

  void connect(Machine& machine) {
    if (!machine.session) {
      machine.session = SessionId{++sessions_};
      machine.agent->on_connected();
      REQUIRE(machine.agent->on_message(Welcome{}));
    }
  }

  void disconnect(Machine& machine) {
    if (const auto session = std::exchange(machine.session, std::nullopt)) {
      machine.agent->on_disconnected();
      server_->to_node(machine.name, AgentLeft{*session}, kAtOnce);
    }
  }

  void restart() {
    for (Machine& machine : machines_) {
      disconnect(machine);
    }
    server_.emplace(store_, clock_, kHistory,
                    [this](const GatewayMessage& message) { on_gateway(message); });
  }

  void on_gateway(const GatewayMessage& message) {
    REQUIRE_FALSE(std::holds_alternative<StoreFailed>(message));
    if (const auto* answer = std::get_if<Answer>(&message)) {
      const Response response = answer->response.unpack().value();
      if (const auto* submitted = std::get_if<Submitted>(&response)) {
        REQUIRE(acknowledged_.insert(submitted->first).second);
      }
    } else if (const auto* delivery = std::get_if<Delivery>(&message)) {
      if (const auto machine = std::ranges::find(machines_, delivery->session, &Machine::session);
          machine != machines_.end()) {
        REQUIRE(machine->agent->on_message(delivery->message.unpack().value()));
      }
    }
  }

  Random random_;
  Time clock_{1h};
  TempFolder folder_;
  Store store_ = Store::open(folder_.path(), Store::Access::read_write).value();
  Reader reader_{store_.latest()};
  std::optional<SimulatedServer> server_;
  std::list<Machine> machines_;
  std::set<JobNumber> acknowledged_;
  std::set<AttemptId> launched_;
  uint64_t requests_ = 0;
  uint64_t sessions_ = 0;
};

void Machine::launch(LaunchOrder order) { world->on_launch(*this, order); }

void Machine::boot() {
  running.clear();
  agent.emplace(
      AgentHello{.node = name, .incarnation = Incarnation{++boots}, .capacity = kCapacity}, *this,
      [this](const FromAgent& message) { world->from_agent(*this, message); });
}

}  // namespace

TEST_CASE("a silent node is suspect until it is heard again") {
  const TempFolder folder;
  Store store = Store::open(folder.path(), Store::Access::read_write).value();
  Time clock;
  Random random(0);
  SimulatedServer server(store, clock, kHistory, [](const GatewayMessage& /*message*/) {});
  const auto state_after = [&](Duration pause) {
    clock += pause;
    while (server.step(random)) {
    }
    return Reader(store.latest()).nodes().at(0).state;
  };
  server.to_node("a", AgentJoined{SessionId{1}, {.node = "a", .capacity = kCapacity}}, kAtOnce);
  CHECK(state_after(0s) == NodeState::up);
  CHECK(state_after(45s) == NodeState::up);
  CHECK(state_after(45s) == NodeState::suspect);
  server.to_node("a", Heartbeat{}, kAtOnce);
  CHECK(state_after(0s) == NodeState::up);
}

TEST_CASE("under faults no attempt runs twice and every job ends") {
  const uint32_t seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  World world(seed);
  for (int i = 0; i < 3000; ++i) {
    world.do_something();
  }
  world.heal();
  world.check_the_end();
  world.check_that_history_expires();
}

}  // namespace drover::test
