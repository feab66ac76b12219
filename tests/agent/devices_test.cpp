#include "agent/devices.hpp"

#include <catch2/catch.hpp>

#include "agent/hardware.hpp"

namespace drover::test {

using Numbers = std::vector<uint32_t>;

TEST_CASE("a job gets its own processors on as few sockets as will do") {
  DevicePool pool({{0, 0}, {1, 0}, {2, 0}, {3, 1}, {4, 1}, {5, 1}}, {});
  const auto take = [&](uint32_t cores) {
    const Devices devices = pool.choose({cores}).value();
    pool.hold(devices);
    return devices.cpus;
  };
  CHECK(take(1) == Numbers{0});
  CHECK(take(3) == Numbers{3, 4, 5});
  CHECK_FALSE(pool.choose({3}));
  pool.give_back({.cpus = {3, 4, 5}});
  CHECK(take(4) == Numbers{1, 3, 4, 5});
}

TEST_CASE("a GPU's type is the short name of its model") {
  CHECK(gpu_type_of("GA100 [A100 SXM4 80GB]") == "a100");
  CHECK(gpu_type_of(" \t NVIDIA H100 80GB HBM3") == "h100");
  CHECK(gpu_type_of("Tesla V100-SXM2-32GB") == "v100");
  CHECK(gpu_type_of("NVIDIA GeForce RTX 4090") == "rtx4090");
  CHECK(gpu_type_of("") == "gpu");
}

}  // namespace drover::test
