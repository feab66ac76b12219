#include "agent/slot/devices.hpp"

#include <catch2/catch.hpp>

#include <cstdlib>
#include <set>

#include "agent/node/inventory.hpp"

namespace drover::test {
namespace {

using Numbers = std::vector<uint32_t>;

Numbers take(DevicePool& pool, uint32_t slots) {
  const Devices devices = pool.choose({slots}).value();
  pool.hold(devices);
  return devices.cpus;
}

/// 2 sockets of 16 cores with 2 threads each. As on Linux, thread N + 32 is the sibling of thread
/// N.
DevicePool described_pool(std::optional<uint32_t> slots) {
  ::setenv("HWLOC_SYNTHETIC", "package:2 core:16 pu:2(indexes=2*32:1*2)", 1);
  Hardware machine = discover_hardware().value();
  ::unsetenv("HWLOC_SYNTHETIC");
  REQUIRE(machine.cpus.size() == 64);
  machine.is_this_machine = true;
  return NodeInventory::of({.server = ServerAddress{}, .slots = slots}, machine,
                           {.binds_cores = true})
      .devices;
}

size_t cores_among(const Numbers& threads) {
  std::set<uint32_t> cores;
  for (const uint32_t thread : threads) {
    cores.insert(thread % 32);
  }
  return cores.size();
}

}  // namespace

TEST_CASE("a job gets its own processors on as few sockets as will do") {
  DevicePool pool({{0, 0, 0}, {1, 0, 1}, {2, 0, 2}, {3, 1, 3}, {4, 1, 4}, {5, 1, 5}}, {});
  CHECK(take(pool, 1) == Numbers{0});
  CHECK(take(pool, 3) == Numbers{3, 4, 5});
  CHECK_FALSE(pool.choose({3}));
  pool.give_back({.cpus = {3, 4, 5}});
  CHECK(take(pool, 4) == Numbers{1, 3, 4, 5});
}

TEST_CASE("a slot is a whole core where slots do not outnumber cores") {
  DevicePool pool = described_pool(32);
  CHECK(pool.choose({32})->cpus.size() == 64);
  CHECK(take(pool, 1) == Numbers{0, 32});
  CHECK(take(pool, 2) == Numbers{1, 2, 33, 34});
  const Numbers socket = take(pool, 16);
  CHECK(socket.size() == 32);
  CHECK(socket.front() == 16);
  CHECK(cores_among(take(pool, 13)) == 13);
  CHECK_FALSE(pool.choose({1}));
}

TEST_CASE("jobs get unused cores before any core is shared") {
  DevicePool pool = described_pool(std::nullopt);
  CHECK(cores_among(pool.choose({32})->cpus) == 32);
  CHECK(take(pool, 1) == Numbers{0});
  CHECK(take(pool, 1) == Numbers{1});
  const Numbers wide = take(pool, 60);
  CHECK(wide.size() == 60);
  CHECK(cores_among(wide) == 30);  // It shares its own cores, and leaves the others' alone.
  CHECK(take(pool, 2) == Numbers{32, 33});
  CHECK_FALSE(pool.choose({1}));
}

}  // namespace drover::test
