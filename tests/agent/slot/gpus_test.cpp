#include "agent/slot/gpus.hpp"

#include "agent/node/posix/gpu_drivers.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

using enum Gpu::Vendor;
using Gpus = std::vector<Gpu>;

PciDevices mixed_machine() {
  return {{"0000:01:00.0", {0x1002, 0x515E, 0x03, "ES1000"}},
          {"0000:05:00.0", {0x1002, 0x164E, 0x03, "Raphael"}},
          {"0000:21:00.0", {0x10DE, 0x1EB8, 0x03, "TU104GL [Tesla T4]"}},
          {"0000:41:00.0", {0x10DE, 0x20B2, 0x03, "GA100 [A100 SXM4 80GB]"}},
          {"0000:42:00.0", {0x10DE, 0x1AF1, 0x06, "GA100 [A100 NVSwitch]"}},
          {"0000:c1:00.0", {0x1002, 0x740F, 0x03, "Aldebaran/MI200 [Instinct MI210]"}}};
}

Fields variables_of(const Gpus& gpus, const std::vector<uint32_t>& own) {
  Fields variables;
  for (const auto& [name, value] : gpu_variables(gpus, own)) {
    variables[std::string(name)] = value;
  }
  variables.erase("CUDA_DEVICE_ORDER");
  return variables;
}

}  // namespace

TEST_CASE("a GPU's type is the short name of its model") {
  CHECK(gpu_type_of("GA100 [A100 SXM4 80GB]") == "a100");
  CHECK(gpu_type_of(" \t NVIDIA H100 80GB HBM3") == "h100");
  CHECK(gpu_type_of("Tesla V100-SXM2-32GB") == "v100");
  CHECK(gpu_type_of("NVIDIA GeForce RTX 4090") == "rtx4090");
  CHECK(gpu_type_of("") == "gpu");
}

TEST_CASE("GPUs are numbered as their vendors' drivers number them") {
  const Sandbox box;
  CHECK(compute_gpus(mixed_machine(), read_gpu_drivers(box.work())) ==
        Gpus{{"t4", nvidia, 0}, {"a100", nvidia, 1}, {"mi210", amd, 0}});

  // The T4 is passed through to a virtual machine, and ROCm counts the integrated GPU.
  box.write("proc/driver/nvidia/gpus/0000:41:00.0/information", "Model: \t NVIDIA A800\nIRQ: 1\n");
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  box.write(nodes + "0/properties", "cpu_cores_count 16\nsimd_count 0\nlocation_id 0\n");
  box.write(nodes + "1/properties", "simd_count 4\nlocation_id 1280\ndomain 0\n");
  box.write(nodes + "2/properties", "simd_count 416\nlocation_id 49408\ndomain 0\n");
  CHECK(compute_gpus(mixed_machine(), read_gpu_drivers(box.work())) ==
        Gpus{{"a800", nvidia, 0}, {"mi210", amd, 1}});
}

TEST_CASE("GPUs that host.toml lists keep the vendors and numbers of those that were found") {
  const Gpus found = {{"gpu", amd, 1}, {"a100", nvidia, 0}};
  CHECK(listed_gpus({"Big", "small"}, found) == Gpus{{"big", amd, 1}, {"small", nvidia, 0}});
  CHECK(listed_gpus({"a100"}, found) == Gpus{{"a100", nvidia, 0}});
  CHECK(listed_gpus({"mi300x", "t4", "mi300x"}, {}) ==
        Gpus{{"mi300x", amd, 0}, {"t4", nvidia, 0}, {"mi300x", amd, 1}});
}

TEST_CASE("a job is shown its GPUs in the variables of their vendors") {
  // HIP would apply CUDA's variable on top of ROCm's.
  CHECK(variables_of({{"a", amd, 0}, {"a", amd, 1}}, {1}) == Fields{{"ROCR_VISIBLE_DEVICES", "1"}});
  CHECK(variables_of({{"a", amd, 0}}, {}) == Fields{{"ROCR_VISIBLE_DEVICES", ""}});
  CHECK(variables_of({{"n", nvidia, 0}, {"a", amd, 0}, {"a", amd, 1}}, {2}) ==
        Fields{{"CUDA_VISIBLE_DEVICES", ""},
               {"HIP_VISIBLE_DEVICES", "0"},
               {"ROCR_VISIBLE_DEVICES", "1"}});
  CHECK(variables_of({}, {}).empty());
}

}  // namespace drover::test
