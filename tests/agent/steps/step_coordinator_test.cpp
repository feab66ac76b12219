#include "agent/steps/step_coordinator.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <csignal>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "agent/steps/parcel_queue.hpp"

namespace drover::steps {
namespace {

using namespace std::chrono_literals;

JobDescription job_of(const std::vector<uint32_t>& cores, uint64_t gpus = 0) {
  JobDescription job{.grace = 5s};
  for (const uint32_t count : cores) {
    NodeShare& share =
        job.nodes.emplace_back(NodeShare{.node = fmt::format("n{}", job.nodes.size()),
                                         .resources = {count, mebibytes(100)},
                                         .slots = count});
    share.resources.add(kGpus, gpus);
  }
  return job;
}

std::vector<uint32_t> spread(const std::vector<uint32_t>& cores, const StepShape& shape) {
  std::vector<uint32_t> tasks(cores.size());
  const auto grants = StepAllocator(job_of(cores).nodes).take(shape);
  for (const NodeGrant& grant : grants.value()) {
    tasks[grant.node] = grant.tasks;
  }
  return tasks;
}

/// Plays the clients and the runners of a coordinator.
struct StepWorld final : Outbox {
  struct Runner {
    NodeLaunch launch;
    std::vector<int32_t> signals;
  };

  explicit StepWorld(const JobDescription& job) : coordinator(job, 0, *this) {}

  void send(PeerId peer, const Message& message) override {
    if (const auto* grant = std::get_if<StepGrant>(&message)) {
      grants[peer] = *grant;
      unlaunched.insert(peer);
    } else if (const auto* launch = std::get_if<NodeLaunch>(&message)) {
      runners.at(peer).launch = *launch;
    } else if (const auto* signal = std::get_if<SendSignal>(&message);
               signal != nullptr && runners.contains(peer)) {
      runners[peer].signals.push_back(signal->signal);
    } else if (const auto* ended = std::get_if<StepEnded>(&message)) {
      exit_codes[peer] = ended->exit_code;
      grants.erase(peer);
      unlaunched.erase(peer);
    } else if (const auto* error = std::get_if<Error>(&message)) {
      errors[peer] = error->fault;
    }
  }
  PeerId start_runner(uint32_t /*node*/) override {
    return runners.try_emplace(PeerId{++peers}).first->first;
  }
  void record(const StepRecord& step) override { records[step.number] = step; }

  void tell(PeerId peer, Message message) { coordinator.on_message(peer, std::move(message), now); }
  PeerId ask(const StepRequest& request) {
    const PeerId client{++peers};
    shapes[client] = request.shape;
    tell(client, request);
    return client;
  }
  void launch(PeerId client) {
    StepLaunch plans;
    for (uint32_t task = 0; const NodeGrant& node : grants.at(client).nodes) {
      for (NodePlan& plan = plans.nodes.emplace_back(); plan.tasks.size() < node.tasks;) {
        plan.tasks.push_back({task++});
      }
    }
    unlaunched.erase(client);
    tell(client, plans);
  }
  void end(PeerId runner, TaskEnd how = {}) {
    TasksEnded ended;
    for (const TaskPlan& task : runners.at(runner).launch.plan.tasks) {
      how.task = task.number;
      ended.tasks.push_back(how);
    }
    runners.erase(runner);
    tell(runner, ended);
    tell(runner, NodeUsage{.cpu = 1s, .is_last = true});
    coordinator.on_left(runner, now);
  }
  void pass(Duration time) {
    now.run_time += time;
    coordinator.on_time(now);
  }
  [[nodiscard]] PeerId first_runner() const { return runners.begin()->first; }

  Moment now;
  uint64_t peers = 0;
  std::map<PeerId, StepShape> shapes;
  std::map<PeerId, StepGrant> grants;
  std::set<PeerId> unlaunched;
  std::map<PeerId, Runner> runners;
  std::map<PeerId, int32_t> exit_codes;
  std::map<PeerId, Fault> errors;
  std::map<uint32_t, StepRecord> records;
  StepCoordinator coordinator;
};

/// Returns what is wrong with the running steps' grants, if anything is.
std::string fault_in_grants(const StepWorld& world, const JobDescription& job) {
  std::set<std::tuple<bool, uint32_t, uint32_t>> devices;
  std::map<uint32_t, uint64_t> memory;
  for (const auto& [client, grant] : world.grants) {
    const StepShape& shape = world.shapes.at(client);
    uint32_t tasks = 0;
    for (const NodeGrant& node : grant.nodes) {
      tasks += node.tasks;
      const auto is_shared = [&](bool is_gpu, const std::vector<uint32_t>& places) {
        return std::ranges::any_of(places, [&](uint32_t place) {
          return !devices.emplace(is_gpu, node.node, place).second;
        });
      };
      memory[node.node] += shape.overlaps ? 0 : node.memory.count;
      if (!shape.overlaps && (is_shared(false, node.cores) || is_shared(true, node.gpus) ||
                              memory[node.node] > job.nodes[node.node].resources.memory.count)) {
        return "two steps share a resource";
      }
      if (node.gpus.size() != size_t{node.tasks} * shape.gpus_per_task ||
          (!shape.overcommits && node.cores.size() != size_t{node.tasks} * shape.cores_per_task)) {
        return "a step has the wrong number of cores or GPUs";
      }
    }
    if (tasks != shape.tasks || grant.nodes.size() < shape.least_nodes ||
        grant.nodes.size() > shape.most_nodes) {
      return "a step has the wrong number of tasks or nodes";
    }
  }
  return "";
}

}  // namespace

// The expected values are those of Slurm 22.05 on three nodes of four cores.
TEST_CASE("a step's tasks are spread over its nodes as under Slurm") {
  using Counts = std::vector<uint32_t>;
  const Counts cores = {4, 4, 4};
  CHECK(spread(cores, {.tasks = 4, .least_nodes = 3}) == Counts{2, 1, 1});
  CHECK(spread(cores, {.tasks = 7, .least_nodes = 3}) == Counts{3, 2, 2});
  CHECK(spread(cores, {.tasks = 5, .least_nodes = 2, .most_nodes = 2}) == Counts{3, 2, 0});
  CHECK(spread(cores, {.tasks = 4, .most_nodes = 2}) == Counts{2, 2, 0});
  CHECK(spread(cores, {.tasks = 2, .least_nodes = 2, .required_nodes = {2}}) == Counts{1, 0, 1});
  CHECK(spread(cores, {.tasks = 2, .least_nodes = 2, .excluded_nodes = {0}}) == Counts{0, 1, 1});
  CHECK(spread(cores, {.tasks = 13, .least_nodes = 3, .overcommits = true}) == Counts{5, 4, 4});
  CHECK(spread(cores, {.tasks = 8, .least_nodes = 3, .plane_size = 2}) == Counts{4, 2, 2});
  CHECK(spread(cores, {.tasks = 4, .packs = true}) == Counts{4, 0, 0});
}

TEST_CASE("no more tasks run at once than the job asked for, unless they keep to their own cores") {
  JobDescription job = job_of({8});
  job.nodes.front().slots = 2;
  for (const auto& [is_exact, expected] : {std::pair(false, 2), {true, 8}}) {
    StepAllocator allocator(job.nodes);
    int running = 0;
    while (allocator.take({.is_exact = is_exact})) {
      ++running;
    }
    CHECK(running == expected);
  }
  CHECK(StepAllocator(job.nodes).take({.tasks = 8}));
}

TEST_CASE("a step that could never fit is refused for what it lacks") {
  const StepAllocator allocator(job_of({2, 2}, 1).nodes);
  CHECK(allocator.check({.tasks = 5}).error().fault == Fault::over_limit);
  CHECK(allocator.check({.gpus_per_task = 2}).error().fault == Fault::unknown_resource);
  CHECK(allocator.check({.memory_per_node = mebibytes(101)}).error().fault == Fault::bad_resource);
  CHECK(allocator.check({.required_nodes = {2}}).error().fault == Fault::invalid);
  CHECK(allocator.check({.tasks = 2, .most_nodes = 1}));
}

TEST_CASE("a step gets TERM at its time limit and KILL after the grace period") {
  StepWorld world(job_of({1}));
  const PeerId client = world.ask({.time_limit = 60s});
  const PeerId impatient = world.ask({.longest_wait = 10s});
  world.launch(client);
  const std::vector<int32_t>& signals = world.runners.at(world.first_runner()).signals;
  world.pass(59s);
  CHECK(signals.empty());
  CHECK(world.errors.at(impatient) == Fault::busy);
  world.pass(1s);
  CHECK(signals == std::vector{SIGTERM});
  world.pass(5s);
  CHECK(signals == std::vector{SIGTERM, SIGKILL});
  world.end(world.first_runner(), {.exit_code = 137, .signal = SIGKILL});
  CHECK(world.records.at(0).reason == Reason::time_limit);
}

TEST_CASE("a failed task ends a step only once some task has begun MPI") {
  StepWorld world(job_of({1, 1}));
  const PeerId client = world.ask({.shape = {.tasks = 2}});
  world.launch(client);
  world.end(world.first_runner(), {.exit_code = 3});
  const PeerId other = world.first_runner();
  CHECK(world.runners.at(other).signals.empty());
  world.tell(other, MpiBegun{});
  CHECK(world.runners.at(other).signals == std::vector{SIGKILL});
  world.end(other, {.exit_code = 137, .signal = SIGKILL});
  CHECK(world.exit_codes.at(client) == 3);
}

TEST_CASE("a task that fails after MPI_Finalize ends a step only if the others begin again") {
  StepWorld world(job_of({1, 1}));
  world.launch(world.ask({.shape = {.tasks = 2}}));
  world.tell(world.first_runner(), MpiBegun{});
  world.end(world.first_runner(), {.exit_code = 5, .has_left_mpi = true});
  const PeerId other = world.first_runner();
  CHECK(world.runners.at(other).signals.empty());
  world.tell(other, MpiBegun{.is_again = true});
  CHECK(world.runners.at(other).signals == std::vector{SIGKILL});
}

TEST_CASE("a step gets no more GPUs than its total") {
  const auto grants = StepAllocator(job_of({1, 1}, 2).nodes)
                          .take({.tasks = 2, .gpus_per_node = 2, .most_gpus = 3})
                          .value();
  CHECK(grants.at(0).gpus.size() == 2);
  CHECK(grants.at(1).gpus.size() == 1);
}

TEST_CASE("steps share nothing and all end, whatever their clients and runners do") {
  const uint32_t seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](size_t bound) { return static_cast<uint32_t>(random() % bound); };
  const auto any_of = [&](const auto& items) {
    return *std::next(items.begin(), below(items.size()));
  };
  const JobDescription job = job_of({1 + below(6), 1 + below(6), 1 + below(6)}, below(3));
  StepWorld world(job);
  std::set<PeerId> gone;
  for (int event = 0; event < 300; ++event) {
    const uint32_t kind = below(10);
    if (kind < 3) {
      world.ask({.shape = {.tasks = 1 + below(5),
                           .least_nodes = 1 + below(2),
                           .most_nodes = 2 + below(2),
                           .cores_per_task = 1 + below(2),
                           .gpus_per_task = below(4) / 3,
                           .memory_per_task = mebibytes(below(40)),
                           .overlaps = below(8) == 0,
                           .overcommits = below(8) == 0,
                           .packs = below(4) == 0,
                           .plane_size = 1 + below(2)}});
    } else if (kind < 5 && !world.unlaunched.empty()) {
      world.launch(any_of(world.unlaunched));
    } else if (kind < 8 && !world.runners.empty()) {
      world.end(any_of(world.runners).first);
    } else if (kind == 8 && !world.shapes.empty()) {
      world.coordinator.on_left(*gone.insert(any_of(world.shapes).first).first, world.now);
    } else if (kind == 9 && !world.runners.empty()) {
      world.coordinator.on_left(world.runners.extract(any_of(world.runners).first).key(),
                                world.now);
    }
    REQUIRE(fault_in_grants(world, job).empty());
  }
  while (!world.unlaunched.empty() || !world.runners.empty()) {
    world.runners.empty() ? world.launch(*world.unlaunched.begin())
                          : world.end(world.first_runner());
  }
  CHECK(world.coordinator.is_idle());
  CHECK(std::ranges::all_of(world.shapes, [&](const auto& asked) {
    return world.exit_codes.contains(asked.first) || world.errors.contains(asked.first) ||
           gone.contains(asked.first);
  }));
  CHECK(world.records.size() == world.exit_codes.size());
  CHECK(std::ranges::all_of(
      world.records, [](const auto& step) { return step.second.ended && validate(step.second); }));
}

TEST_CASE("a tunnel's segments arrive once and in order, though parcels are lost and repeated") {
  std::mt19937 random(GENERATE(range(0U, 20U)));
  ParcelQueue sender;
  ParcelQueue receiver;
  std::vector<Parcel> parcels;
  std::vector<Parcel> receipts;
  uint32_t sent = 0;
  uint32_t received = 0;
  const auto recent = [&](const std::vector<Parcel>& all) {
    return all[all.size() - 1 - (random() % std::min<size_t>(all.size(), 4))];
  };
  while (sent < 100 || sender.has_unconfirmed()) {
    for (auto more = random() % 4; more > 0 && sent < 100; --more) {
      sender.add({.link = sent++, .bytes = std::string(random() % 50'000, 'x')});
    }
    parcels.push_back(sender.parcel());
    for (const Segment& segment : receiver.receive(recent(parcels))) {
      REQUIRE(segment.link == received++);
    }
    receipts.push_back(receiver.receipt());
    sender.receive(recent(receipts));
  }
  CHECK(received == 100);
}

}  // namespace drover::steps
