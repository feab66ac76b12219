#include "agent/slot/posix/device_filter.hpp"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "os/files.hpp"

namespace drover {
namespace {

bpf_insn instruction(unsigned code, unsigned target, unsigned source, int offset, uint32_t value) {
  bpf_insn made{.code = static_cast<uint8_t>(code),
                .off = static_cast<int16_t>(offset),
                .imm = static_cast<int32_t>(value)};
  made.dst_reg = target & 0xFU;
  made.src_reg = source & 0xFU;
  return made;
}

/// In cgroup v2, a filter is a program for the kernel's BPF machine. It returns 0 to refuse.
std::vector<bpf_insn> filter_for(const std::vector<DeviceNumber>& devices) {
  constexpr uint32_t kKindBits = 0xFFFF;
  const auto load = [](unsigned target, size_t offset) {
    return instruction(BPF_LDX | BPF_MEM, target, BPF_REG_1, static_cast<int>(offset), 0);
  };
  const auto skip_unless = [](unsigned holder, uint32_t value, int count) {
    return instruction(BPF_JMP | BPF_JNE, holder, 0, count, value);
  };
  const auto set_result = [](uint32_t result) {
    return instruction(BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, result);
  };
  const bpf_insn leave = instruction(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
  std::vector program = {load(BPF_REG_2, offsetof(bpf_cgroup_dev_ctx, access_type)),
                         instruction(BPF_ALU64 | BPF_AND, BPF_REG_2, 0, 0, kKindBits),
                         load(BPF_REG_3, offsetof(bpf_cgroup_dev_ctx, major)),
                         load(BPF_REG_4, offsetof(bpf_cgroup_dev_ctx, minor))};
  for (const auto& [driver, unit] : devices) {
    program.insert(program.end(), {skip_unless(BPF_REG_2, BPF_DEVCG_DEV_CHAR, 4),
                                   skip_unless(BPF_REG_3, driver, 3),
                                   skip_unless(BPF_REG_4, unit, 2), set_result(0), leave});
  }
  program.insert(program.end(), {set_result(1), leave});
  return program;
}

}  // namespace

Result<> deny_devices(int cgroup, const std::vector<DeviceNumber>& devices) {
  const std::vector<bpf_insn> program = filter_for(devices);
  bpf_attr loading{};
  std::memset(&loading, 0, sizeof loading);  // The braces clear only the first of its unions.
  loading.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  loading.insns = reinterpret_cast<uintptr_t>(program.data());
  loading.insn_cnt = static_cast<uint32_t>(program.size());
  loading.license = reinterpret_cast<uintptr_t>("Apache-2.0");
  const os::Fd filter(
      static_cast<int>(::syscall(SYS_bpf, BPF_PROG_LOAD, &loading, sizeof loading)));
  bpf_attr attaching{};
  std::memset(&attaching, 0, sizeof attaching);
  attaching.target_fd = static_cast<uint32_t>(cgroup);
  attaching.attach_bpf_fd = static_cast<uint32_t>(filter.get());
  attaching.attach_type = BPF_CGROUP_DEVICE;
  attaching.attach_flags = BPF_F_ALLOW_MULTI;
  if (!filter || ::syscall(SYS_bpf, BPF_PROG_ATTACH, &attaching, sizeof attaching) != 0) {
    return os::failure("set up", "the cgroup's filter for devices");
  }
  return {};
}

}  // namespace drover
