#include <CLI/CLI.hpp>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "agent/node/windows/node.hpp"
#include "agent/node/windows/probe.hpp"
#include "agent/node/windows/self_test.hpp"
#include "agent/node/windows/service.hpp"
#include "agent/slot/windows/account.hpp"
#include "core/base/text.hpp"
#include "os/windows/launch.hpp"
#include "transport/enrolment.hpp"

namespace drover {
namespace {

constexpr const char* kServiceName = "Drover";

struct Arguments {
  std::string folder =
      os::variable("DROVER_DIR")
          .value_or(os::Path(os::variable("ProgramData").value_or("C:/ProgramData")) / "Drover");
  std::string word;
  std::optional<std::string> name;
  bool allows_root = false;
  bool runs_checks = false;

  [[nodiscard]] os::Path path() const { return std::filesystem::absolute(os::Path(folder)); }
};

Result<bool> say(std::string_view text) {
  std::puts(printable(text).c_str());
  return true;
}

constexpr Bytes kLargestLog = mebibytes(16);
constexpr size_t kOldLogs = 4;

bool run_and_log(const os::Path& folder, spdlog::sink_ptr log, const std::atomic<bool>& stop) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("log", std::move(log)));
  spdlog::flush_on(spdlog::level::info);
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e %l: %v");
  const Result<> served = run_agent(folder, stop);
  served ? spdlog::info("stopped") : spdlog::error("{}", served.error().message);
  return served.has_value();
}

Result<bool> join(const Arguments& given) {
  DROVER_TRY(const JoinToken token, read_join_token(given.word));
  if (token.user) {
    return fail(Fault::invalid, "that token is for a user's key; give it to drover.exe");
  }
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::create(given.path()));
  DROVER_TRY(const HostSettings before, load_host_settings(folder));
  DROVER_TRY(const Enrolled enrolled,
             join_by_token(folder, token, given.name.value_or(before.name), given.allows_root));
  if (enrolled.host.agent_key.empty()) {
    return fail(Fault::invalid,
                "that token was for a host that runs no jobs; revoke {}, and get one for a node or "
                "a desktop",
                enrolled.host.name);
  }
  return say(
      fmt::format("Node {} has joined; 'drover-agent install' starts it.", enrolled.host.name));
}

/// If the agent could not start, the error is the one that it wrote to its log.
Result<> start_agent(const SystemService& service, const ClusterFolder& folder) {
  constexpr std::string_view kMarker = " error: ";
  DROVER_TRY(const os::Fd log, os::open(folder.log_file(Daemon::agent), O_RDONLY | O_CREAT));
  const uint64_t before = os::facts_of(log).size;
  const Result<> started = service.start();
  for (;; std::this_thread::sleep_for(kSlotPollInterval)) {
    const bool is_stopped = service.is_stopped();
    const std::string said = os::read_at(log, before, kibibytes(4).count).value_or("");
    if (const size_t at = said.find(kMarker); at != std::string::npos) {
      return fail(Fault::system, "the agent could not start: {}",
                  trim(said.substr(at + kMarker.size())));
    }
    if (is_stopped) {
      return started ? fail(Fault::system, "the agent stopped at once, and did not say why")
                     : started;
    }
    if (said.ends_with('\n')) {
      return {};
    }
  }
}

Result<bool> install(const Arguments& given) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(given.path()));
  DROVER_CHECK(load_host_settings(folder));
  if (const Result<SystemService> old = SystemService::open(kServiceName)) {
    DROVER_CHECK(old->stop());
  }
  DROVER_TRY(const os::Path programs, install_programs());
  DROVER_TRY(const SystemService service,
             SystemService::define(kServiceName,
                                   {os::with_backslashes(programs / "drover-agent.exe"), "--dir",
                                    folder.path(), "service"},
                                   SystemService::StartMode::always));
  DROVER_CHECK(start_agent(service, folder));
  return say(fmt::format("The service {} runs from {}, and logs to {}.", kServiceName,
                         os::with_backslashes(programs),
                         os::with_backslashes(folder.log_file(Daemon::agent))));
}

Result<bool> uninstall(const Arguments& given) {
  for (const std::string& slot : os::paths_matching(given.path() / "spool" / "*")) {
    if (os::facts_of(SlotFolder{slot}.orders(), true) && !SlotFolder{slot}.claim()) {
      return fail(Fault::wrong_state,
                  "jobs are running here; drain the node, and wait for them or cancel them");
    }
  }
  DROVER_TRY(const SystemService service, SystemService::open(kServiceName));
  DROVER_CHECK(service.remove());
  remove_accounts(kSlotAccountPrefix);
  return say(fmt::format("The service and its accounts are removed. Its keys are still in {}.",
                         os::with_backslashes(given.path())));
}

Result<bool> trust(const Arguments& given) {
  DROVER_TRY(const std::string key, key_from_word(trim(given.word)));
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(given.path()));
  DROVER_CHECK(trust_server(folder, key));
  return say("This node knows the server by its new key; 'drover-agent install' starts it afresh.");
}

Result<bool> be_service(const Arguments& given) {
  DROVER_CHECK(SystemService::serve([&](const std::atomic<bool>& stop) {
    if (given.runs_checks) {
      return run_checks(given.path());
    }
    return run_and_log(given.path(),
                       std::make_shared<spdlog::sinks::rotating_file_sink_mt>(
                           (given.path() / "agent.log").wstring(), kLargestLog.count, kOldLogs),
                       stop);
  }));
  return true;
}

Result<bool> run_in_foreground(const Arguments& given) {
  static std::atomic<bool> stop = false;
  ::SetConsoleCtrlHandler(
      [](DWORD /*event*/) -> BOOL {
        stop = true;
        return TRUE;
      },
      TRUE);
  return run_and_log(given.path(), std::make_shared<spdlog::sinks::stderr_sink_mt>(), stop);
}

int run(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "probe") {
    return probe(std::span(words).subspan(1));
  }
  Arguments given;
  Result<bool> (*action)(const Arguments&) = run_in_foreground;
  CLI::App app(
      "Drover's agent, which runs jobs on this node. With no command it stays in the foreground, "
      "which is for Wine.",
      "drover-agent");
  app.set_version_flag("--version", DROVER_VERSION);
  app.add_option("--dir", given.folder,
                 R"(The node's folder (default: DROVER_DIR, else %ProgramData%\Drover))");
  app.require_subcommand(0, 1)->fallthrough();
  const auto add = [&](const char* name, const char* what, decltype(action) chosen) {
    return app.add_subcommand(name, what)->callback([&action, chosen] { action = chosen; });
  };
  CLI::App* joining = add("join", "Join this host to a cluster", join);
  joining->add_option("TOKEN", given.word, "From 'drover token'; - reads it from standard input")
      ->required();
  joining->add_option("--name", given.name, "This host's name in the cluster (default: its own)");
  joining->add_flag("--allow-root", given.allows_root, "Let root's jobs run");
  add("install", "Install or upgrade the service, and start it; running jobs go on", install);
  add("uninstall", "Remove the service and the jobs' accounts", uninstall);
  add("self-test", "Check accounts, rights, limits and PowerShell on this machine",
      [](const Arguments& of) { return self_test(of.path()); });
  add("trust", "Know the server by a new key", trust)
      ->add_option("KEY", given.word, "From 'drover keys rotate --server'")
      ->required();
  add("service", "", be_service)->group("")->add_flag("--checks", given.runs_checks);
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  const Result<bool> done = action(given);
  if (!done) {
    std::fprintf(stderr, "drover-agent: %s\n", printable(done.error().message).c_str());
  }
  return done.value_or(false) ? 0 : 1;
}

}  // namespace
}  // namespace drover

int wmain(int argc, wchar_t** argv) try {  // NOLINT(misc-use-internal-linkage)
  const drover::os::Console console;
  return drover::run(drover::os::arguments_of(argc, argv));
} catch (const std::exception& error) {
  std::fprintf(stderr, "drover-agent: %s\n", error.what());
  return 1;
}
