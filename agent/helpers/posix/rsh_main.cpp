// drover-rsh NODE WORD... stands in for rsh or ssh inside a job. It runs a shell command on one of
// the job's nodes, as a part of the job. Open MPI and MPICH are told to launch through it.

#include <algorithm>
#include <filesystem>

#include "client/streams/posix/launcher.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

constexpr int kCouldNotRun = 255;

Result<int> run_remotely(const std::vector<std::string>& words) {
  if (words.size() < 2 || words.front().starts_with('-')) {
    return fail(Fault::invalid,
                "usage: drover-rsh NODE COMMAND..., inside a job; it takes no options");
  }
  DROVER_TRY(const std::vector<std::string> slots, own_slots());
  const auto slot = std::ranges::find(slots, words.front());
  if (slot == slots.end()) {
    return fail(Fault::invalid, "{} is not one of this job's nodes; $DROVER_NODE_FILE lists them",
                quote(words.front()));
  }
  int status = kCouldNotRun;
  DROVER_CHECK(launch({.tasks = {{static_cast<uint32_t>(slot - slots.begin()), *slot}},
                       .arguments = {"/bin/sh", "-c", join({words.begin() + 1, words.end()}, " ")},
                       .directory = std::filesystem::current_path(),
                       .has_input = true,
                       .on_end = [&](uint32_t /*task*/, int32_t code) { status = code; }}));
  return status;
}

}  // namespace
}  // namespace drover::frontend

int main(int argc, char** argv) {
  using namespace drover::frontend;
  return run_program(
      [&] { return exit_code_or_report(run_remotely({argv + 1, argv + argc}), kCouldNotRun); });
}
