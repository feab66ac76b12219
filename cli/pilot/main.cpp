// drover-pilot is the start, stop and check program of a pool of pilots, and what each of them
// runs:
//   start SCHEDULER FOLDER SECONDS ARGUMENT... -- NODE...
//   stop|check SCHEDULER FOLDER NODE...
//   run NODE SECONDS GPUS

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <thread>

#include "cli/pilot/host_scheduler.hpp"
#include "cli/pilot/pilot_job.hpp"
#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "config/server/config.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"
#include "transport/crypto.hpp"
#include "transport/enrolment.hpp"

namespace drover::pilot {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

/// The name of a pilot's job, which no other cluster of the user's has. PBS allows 15 characters.
std::string job_name_of(const std::string& node) {
  const Digest digest = digest_of(
      fmt::format("{} {} {}", os::host_name(), ClusterFolder::default_path().native(), node));
  return fmt::format("drover-{:08x}", digest.low >> 32U);
}

Words job_names_of(const Words& nodes) {
  Words names(nodes.size());
  std::ranges::transform(nodes, names.begin(), job_name_of);
  return names;
}

os::Path log_of(const std::string& node) {
  return ClusterFolder::default_path() / "pilots" / (node + ".log");
}

Result<> start(const HostScheduler& scheduler, const std::string& seconds, const Words& arguments,
               const Words& nodes) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(ClusterFolder::default_path()));
  DROVER_TRY(const ServerConfig config, load_config(folder.server_config()));
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  if (!host.server && !config.pilot_address) {
    return fail(Fault::invalid,
                "pilots need an address; set pilot_address and port in drover.toml");
  }
  DROVER_CHECK(os::make_private_folder(log_of("").parent_path()));
  DROVER_TRY(Client client, frontend::connect());
  for (const std::string& node : nodes) {
    // The last pilot of this name has been stopped. There was none if this fails.
    std::ignore = client.call<KeyList>(ManageKeys{.revoke = node});
    const KeyPair key = make_key_pair();
    const Invitation invitation{.key = key.public_key, .runs_jobs = true, .nodes = node};
    DROVER_TRY(const KeyList keys,
               client.call<KeyList>(ManageKeys{invitation, limits::kInvitationLifetime}));
    const JoinToken token{host.server ? *host.server : *config.pilot_address,
                          {key, keys.server_key, keys.next_server_key},
                          std::nullopt,
                          keys.server_addresses()};
    std::filesystem::remove(log_of(node));
    DROVER_CHECK(scheduler.submit(
        job_name_of(node), log_of(node), arguments,
        fmt::format("#!/bin/sh\nexec {} run {} {} {} <<'END'\n{}\nEND\n",
                    shell_word(os::sibling_program("drover-pilot").native()), shell_word(node),
                    shell_word(seconds), config.policy.node(node).own.gpus, to_string(token))));
  }
  return {};
}

/// Returns only once the jobs are gone, since the server then runs their jobs elsewhere.
Result<> stop(const HostScheduler& scheduler, const Words& nodes) {
  const os::SteadyTime deadline = os::steady_now() + 10min;
  for (Duration pause = 100ms; os::steady_now() < deadline;
       pause = std::min<Duration>(pause * 2, 10s)) {
    DROVER_TRY(const auto jobs, scheduler.find(job_names_of(nodes)));
    if (jobs.empty()) {
      return {};
    }
    const auto ids = jobs | std::views::values;
    std::ignore = scheduler.cancel({ids.begin(), ids.end()});  // A job may just have ended.
    std::this_thread::sleep_for(pause);
  }
  return fail(Fault::system, "the other scheduler does not end the pilots");
}

Result<> check(const HostScheduler& scheduler, const Words& nodes) {
  DROVER_TRY(const auto jobs, scheduler.find(job_names_of(nodes)));
  for (const std::string& node : nodes) {
    if (!jobs.contains(job_name_of(node))) {
      const std::string log = os::read_file(log_of(node), mebibytes(16)).value_or("");
      const std::string_view last = split(trim(log), '\n').back();
      frontend::print(fmt::format("{} its pilot ended early{}{}\n", node, last.empty() ? "" : ": ",
                                  printable(last)));
    }
  }
  return {};
}

Result<> run_verb(const Words& words) {
  if (words.size() < 4) {
    return fail(Fault::invalid, "it is started by the server, not by hand; see 'drover pool'");
  }
  if (words[0] == "run") {
    return run_pilot(words[1], std::chrono::seconds(parse_integer<uint32_t>(words[2]).value_or(0)),
                     parse_integer<uint32_t>(words[3]).value_or(0));
  }
  const HostScheduler scheduler(words[1] == "slurm", words[2]);
  const auto dashes = std::find(words.begin() + 4, words.end(), "--");
  if (words[0] == "start" && dashes != words.end()) {
    return start(scheduler, words[3], {words.begin() + 4, dashes}, {dashes + 1, words.end()});
  }
  return (words[0] == "stop" ? stop : check)(scheduler, {words.begin() + 3, words.end()});
}

}  // namespace
}  // namespace drover::pilot

int main(int argc, char** argv) {
  using namespace drover::frontend;
  return run_program([&] {
    return exit_code_or_report(
        drover::pilot::run_verb({argv + 1, argv + argc}).map([] { return 0; }));
  });
}
