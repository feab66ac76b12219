#include "cli/pilot/pilot_job.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "config/server/nodes_config.hpp"
#include "config/toml_reader.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/process.hpp"
#include "transport/enrolment.hpp"

namespace drover::pilot {
namespace {

std::optional<uint64_t> first_number_among(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    if (const auto number = parse_integer<uint32_t>(os::variable(name).value_or("")); number > 0) {
      return number;
    }
  }
  return std::nullopt;
}

/// The node has only what the other scheduler has given this job.
SettingList settings_of_pilot(const os::Path& scratch, Time leaves_at, uint32_t gpus) {
  const uint64_t cores =
      first_number_among({"SLURM_CPUS_ON_NODE", "PBS_NUM_PPN", "NCPUS"}).value_or(1);
  SettingList settings = {
      {"slots", std::to_string(cores)},
      {"gpus", toml_list(std::vector<std::string>(gpus, "gpu"))},
      {"cgroup", R"("off")"},
      {"bind_cores", "false"},
      {"tmpdir", toml_text(scratch.native())},
      {"leaves_at", std::to_string(whole_seconds(leaves_at.time_since_epoch()))}};
  const auto for_each_core = first_number_among({"SLURM_MEM_PER_CPU"});
  if (const auto memory =
          for_each_core ? *for_each_core * cores : first_number_among({"SLURM_MEM_PER_NODE"})) {
    settings.emplace_back("memory", fmt::format(R"("{}M")", *memory));
  }
  return settings;
}

/// As a subreaper, this process inherits whatever the children that it kills leave behind.
void end_all_children() {
  const std::string list = fmt::format("/proc/self/task/{}/children", ::getpid());
  for (bool has_any = true; has_any;) {
    const std::string text = os::read_file(list, mebibytes(16)).value_or("");
    has_any = false;
    for (const std::string_view word : words_of(text)) {
      if (const auto child = parse_integer<pid_t>(word); child > 0) {
        ::kill(*child, SIGKILL);
        os::reap(*child, true);
        has_any = true;
      }
    }
  }
}

Result<> serve_as_node(const os::Path& scratch, const std::string& node, Time ends, Time leaves_at,
                       uint32_t gpus) {
  const os::Fd signals = os::signal_descriptor({SIGTERM, SIGINT, SIGCHLD});
  DROVER_TRY(const JoinToken token, read_join_token("-"));
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(scratch / "node"));
  DROVER_CHECK(join_by_token(folder, token, node, ::geteuid() == 0));
  DROVER_CHECK(change_host_settings(folder, settings_of_pilot(scratch, leaves_at, gpus), false));
  std::vector<pid_t> daemons;
  for (const char* program : {"drover-door", "drover-agent"}) {
    DROVER_TRY(daemons.emplace_back(),
               os::spawn({{os::sibling_program(program), "--dir", folder.path()},
                          {-1, -1, STDERR_FILENO}}));
  }
  for (pollfd item{signals.get(), POLLIN, 0}; os::now() < ends;) {
    if (::poll(&item, 1,
               static_cast<int>(
                   std::min<Duration>(ends - os::now(), std::chrono::minutes(1)).count()) +
                   1) > 0 &&
        os::next_signal(signals) != SIGCHLD) {
      return {};
    }
    while (const auto child = os::reap_any()) {
      if (std::ranges::count(daemons, child->first) > 0) {
        return {};  // It has said why in the log.
      }
    }
  }
  return {};
}

}  // namespace

Result<> run_pilot(const std::string& node, Duration time_limit, uint32_t gpus) {
  const Time ends = os::now() + time_limit;
  std::string scratch = os::variable("TMPDIR").value_or("/tmp") + "/drover-pilot.XXXXXX";
  if (::mkdtemp(scratch.data()) == nullptr) {
    return os::failure("create", scratch);
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  Result<> served = serve_as_node(scratch, node, ends - (pilot_margin(time_limit) / 4),
                                  ends - pilot_margin(time_limit), gpus);
  end_all_children();
  std::error_code ignored;
  std::filesystem::remove_all(scratch, ignored);
  return served;
}

}  // namespace drover::pilot
