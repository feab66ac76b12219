#include "agent/node/windows/self_test.hpp"

#include <thread>

#include "agent/node/windows/node.hpp"
#include "agent/node/windows/service.hpp"
#include "agent/slot/windows/account.hpp"
#include "core/base/text.hpp"
#include "core/model/job/staging.hpp"
#include "core/model/status/outcome_text.hpp"
#include "os/windows/launch.hpp"
#include "os/windows/rights.hpp"
#include "transport/curve_keys.hpp"

// This header must come after windows.h.
#include <powrprof.h>

#include "agent/desktop/activity_probe.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr const char* kAccountPrefix = "drover-test-";
constexpr std::string_view kAllPassed = "All passed.\n";
constexpr Duration kPatience = 60s;  // Making a profile can take a while.
constexpr Duration kQuietTime = 1s;

os::Path test_folder_in(const os::Path& folder) { return folder / "self-test"; }

bool comes_true(const std::function<bool()>& condition) {
  for (const auto deadline = os::steady_now() + kPatience; os::steady_now() < deadline;
       std::this_thread::sleep_for(kSlotPollInterval)) {
    if (condition()) {
      return true;
    }
  }
  return false;
}

bool is_kept_awake() {
  EXECUTION_STATE state = 0;
  return ::CallNtPowerInformation(SystemExecutionState, nullptr, 0, &state, sizeof state) == 0 &&
         (state & ES_SYSTEM_REQUIRED) != 0;
}

class Checks {
 public:
  Checks(ClusterFolder folder, HostSettings host, Supervisors& supervisors, const os::Fd& report)
      : folder_(std::move(folder)),
        host_(std::move(host)),
        supervisors_(&supervisors),
        report_(&report) {
    supervisors.renew(std::nullopt);
  }

  bool run() {
    check_text();
    check_accounts();
    check_limits();
    check_tree();
    if (host_.desktop) {
      check_activity_probe();
    }
    return has_passed_;
  }

 private:
  struct Ended {
    Outcome outcome;
    std::string output;
    bool was_sampled = false;
  };

  void say(std::string_view text) const { (void)os::write_all(report_->get(), "the report", text); }

  void expect(std::string_view what, bool holds, const std::string& seen) {
    say(holds ? fmt::format("ok      {}\n", what)
              : fmt::format("FAILED  {}: {}\n", what, printable(seen)));
    has_passed_ = has_passed_ && holds;
  }

  void expect_output(std::string_view what, LaunchOrder order, std::string_view wanted) {
    const Ended ended = finish(start(std::move(order)));
    expect(what, trim(ended.output) == wanted,
           fmt::format("it {}, and printed {}", describe(ended.outcome), quote(ended.output)));
  }

  /// Builds a job that runs `script`, or else the probe. Its output stays on the node, because
  /// there is no submit host to deliver it to.
  LaunchOrder job(std::vector<std::string> words, const std::string& script = "",
                  bool is_powershell = false) {
    if (script.empty()) {
      words.insert(words.begin(), {program_, "probe"});
    }
    return {.attempt = {{JobNumber{0}}, ++jobs_},
            .owner = os::is_wine() ? os::own_account().name : "self-test",
            .submit_host = host_.name,
            .node_role = {.shares = {{.resources = {1}, .slots = 1}}},
            .command = {.script = script.empty() ? std::nullopt : std::optional(Digest{}),
                        .arguments = std::move(words),
                        .directory = "{scratch}",
                        .output = "output",
                        .is_powershell = is_powershell},
            .script = script,
            .environment = pack(Environment{{{"PROBE", kAwkward}}})};
  }

  LaunchOrder start(LaunchOrder order) {
    supervisors_->launch(order);
    return order;
  }

  Ended finish(const LaunchOrder& order) {
    Ended ended{{.reason = Reason::lost, .detail = "it did not end"}};
    comes_true([&] {
      for (const FromSupervisor& report : supervisors_->collect()) {
        if (const auto* result = std::get_if<AttemptResult>(&report)) {
          ended.outcome = result->outcome;
          supervisors_->forget(result->attempt);
          return true;
        }
        ended.was_sampled = true;
      }
      return false;
    });
    const os::Path kept = folder_.kept() / order.owner / file_name_of(order.attempt);
    ended.output = os::read_file(kept / kKeptOutput, mebibytes(1)).value_or("");
    os::remove_tree(kept);
    return ended;
  }

  void check_text() {
    const std::string plain = "a b&c%PATH%^!";
    expect_output("arguments and variables reach a program intact", job({"echo", kAwkward, ""}),
                  fmt::format("[{0}][][{0}]", kAwkward));
    expect_output("they reach a batch file intact",
                  job({plain}, fmt::format("@\"{}\" probe echo %1\n", program_)),
                  fmt::format("[{}][{}]", plain, kAwkward));
    expect_output("they reach PowerShell intact",
                  job({kAwkward}, "Write-Output ($args[0] -ceq $env:PROBE)\n", true), "True");
    const Ended ended = finish(start(job({"exit", "C0000005"})));
    expect("an exit code keeps all 32 bits",
           ended.outcome.exit_code == static_cast<int32_t>(0xC0000005), describe(ended.outcome));
    const Outcome of_batch = finish(start(job({}, "@exit /b 7\n"))).outcome;
    expect("a batch file's exit code is the job's", of_batch.exit_code == 7, describe(of_batch));
    for (const bool is_powershell : {false, true}) {
      const std::string script =
          fmt::format("{}\"{}\" probe exit 5\n", is_powershell ? "& " : "@", program_);
      const Outcome failed = finish(start(job({}, script, is_powershell))).outcome;
      expect(fmt::format("a {} fails if its last program does",
                         is_powershell ? "PowerShell script" : "batch file"),
             failed.exit_code == 5, describe(failed));
    }
    const Outcome mistyped = finish(start(job({}, "no-such-command\n", true))).outcome;
    expect("a PowerShell script fails if its last command is not found", mistyped.exit_code == 127,
           describe(mistyped));
    expect_output("standard output is a writable file", job({"output"}), "writable");
  }

  void check_accounts() {
    expect_output("a job is neither the system nor an administrator", job({"rights"}), "ordinary");
    expect_output("a job cannot read the node's key",
                  job({"touch", connection_keys_file(folder_, Port::agent)}), "closed");
    expect_output("a job can read its own folder", job({"touch", "."}), "open");
    expect_output("a job has a profile", job({"profile"}), "fresh");
    expect_output("the slot's next job has a new profile", job({"profile"}), "fresh");
    const std::string account = finish(start(job({"account"}))).output;
    expect("the slot's next job has a new account",
           finish(start(job({"account"}))).output != account, "both ran as " + account);
  }

  void check_limits() {
    const Ended modest = finish(start(job({"hog", "100"})));
    const Usage used = modest.outcome.usage.value_or(Usage{});
    expect("memory is counted", used.peak_memory >= mebibytes(100), format_size(used.peak_memory));
    expect("processor time is counted", used.cpu >= 500ms, format_duration(used.cpu));
    expect("usage is reported while a job runs", modest.was_sampled, "no sample came");
    LaunchOrder greedy = job({"hog", "300"});
    greedy.node_role.shares.front().resources.memory = mebibytes(100);
    const Outcome outcome = finish(start(greedy)).outcome;
    expect("a job is stopped at its memory limit", outcome.reason == Reason::memory_limit,
           describe(outcome));
  }

  void check_tree() {
    const LaunchOrder order = start(job({"tree", "dots"}));
    const std::string scratch =
        OrderReader({test_folder_in(folder_.path()) / (std::string(kAccountPrefix) + "0")})
            .assignment()
            .value_or(Assignment{})
            .record.scratch;
    const os::Path dots = os::Path(scratch) / "dots";
    const auto grows = [&] {
      const uint64_t before = os::facts_of(dots, true).value_or(os::FileFacts{}).size;
      std::this_thread::sleep_for(kQuietTime);
      return os::facts_of(dots, true).value_or(os::FileFacts{}).size > before;
    };
    expect("a job's grandchild runs", comes_true(grows), "it wrote nothing");
    expect("the machine stays awake while a job runs", is_kept_awake(),
           "nothing has asked for that");
    expect_output("a job cannot read another's folder", job({"touch", scratch}), "closed");
    supervisors_->preempt({order.attempt, {.is_suspended = true}});
    expect("all of a job is suspended", comes_true([&] { return !grows(); }), "it ran on");
    supervisors_->preempt({order.attempt});
    expect("all of a job is resumed", comes_true(grows), "it stood still");
    supervisors_->stop({order.attempt});
    const Outcome outcome = finish(order).outcome;
    expect("all of a job is cancelled, and its folder removed",
           outcome.reason == Reason::cancelled && !os::facts_of(scratch, true),
           "its end or its folder is not as it should be");
  }

  void check_activity_probe() {
    const std::unique_ptr<ActivityProbe> activity = ActivityProbe::open(host_.desktop.value());
    say("Leave the keyboard and the mouse alone.\n");
    const auto is_still = [&] {
      activity->has_had_input();
      std::this_thread::sleep_for(3 * kQuietTime);
      return !activity->has_had_input();
    };
    expect("an idle desktop is seen to be idle", comes_true(is_still),
           "there was input, or a session could not be watched");
    say("Now move the mouse.\n");
    expect("the owner's return is noticed", comes_true([&] { return activity->has_had_input(); }),
           "there was no input");
  }

  static constexpr const char* kAwkward = "a \"b\" & %PATH% ^ ! \\ \xC3\xA5\xE6\x97\xA5\\";

  ClusterFolder folder_;
  HostSettings host_;
  Supervisors* supervisors_;
  const os::Fd* report_;
  std::string program_ = os::with_backslashes(os::own_program());
  uint32_t jobs_ = 0;
  bool has_passed_ = true;
};

Result<bool> check_all(const os::Path& folder_path, const os::Fd& report) {
  DROVER_TRY(const ClusterFolder folder, ClusterFolder::open(folder_path));
  DROVER_TRY(const HostSettings host, load_host_settings(folder));
  DROVER_TRY(const WindowsNode node,
             WindowsNode::open(folder, host, test_folder_in(folder_path), kAccountPrefix));
  return Checks(folder, host, *node.supervisors, report).run();
}

}  // namespace

bool run_checks(const os::Path& folder_path) {
  const os::Fd report = os::try_open(test_folder_in(folder_path) / "report", O_WRONLY | O_APPEND);
  const Result<bool> passed = check_all(folder_path, report);
  remove_accounts(kAccountPrefix);
  const std::string_view verdict = passed.value_or(false) ? kAllPassed : "Not all passed.\n";
  return os::write_all(report.get(), "the report",
                       passed ? verdict : "FAILED  " + passed.error().message + "\n")
      .has_value();
}

Result<bool> self_test(const os::Path& folder_path) {
  DROVER_CHECK(ClusterFolder::open(folder_path));
  const os::Path test_folder = test_folder_in(folder_path);
  os::remove_tree(test_folder);
  DROVER_CHECK(os::make_private_folder(test_folder));
  DROVER_TRY(const os::Fd report, os::open(test_folder / "report", O_RDWR | O_CREAT));
  DROVER_TRY(const SystemService service,
             SystemService::define("DroverSelfTest",
                                   {os::with_backslashes(os::own_program()), "--dir", folder_path,
                                    "service", "--checks"},
                                   SystemService::StartMode::once));
  const Result<> started = service.start();
  std::string said;
  for (bool is_over = false; !is_over; std::this_thread::sleep_for(kSlotPollInterval)) {
    is_over = service.is_stopped();
    const std::string more = os::read_at(report, said.size(), kibibytes(64).count).value_or("");
    std::fputs(more.c_str(), stdout);
    std::fflush(stdout);
    said += more;
  }
  DROVER_CHECK(service.remove());
  return started.map([&] { return said.ends_with(kAllPassed); });
}

}  // namespace drover
