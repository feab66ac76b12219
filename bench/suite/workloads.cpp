#include "bench/suite/workloads.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <iterator>
#include <thread>

#include "bench/harness/cleanup.hpp"
#include "bench/harness/cluster_under_test.hpp"
#include "bench/harness/measurement.hpp"
#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestWaitForJob = 10min;

/// A named pipe on which jobs say that they have begun.
class StartPipe {
 public:
  static Result<StartPipe> create(const ScratchFolder& scratch, const std::string& name) {
    const os::Path path = scratch.path() / name;
    if (::mkfifo(path.c_str(), S_IRUSR | S_IWUSR) != 0) {
      return os::failure("create", path.native());
    }
    DROVER_TRY(os::Fd pipe, os::open(path, O_RDWR));
    return StartPipe(path, std::move(pipe));
  }

  /// Returns a script that writes to the pipe and then runs `then`. It opens the pipe for reading
  /// too, so that the open never blocks.
  [[nodiscard]] std::string script(std::string_view then = "") const {
    return fmt::format("#!/bin/sh\necho 1<> {}\n{}", shell_word(path_.native()), then);
  }

  void notify() const { (void)os::write_all(pipe_.get(), path_.native(), "\n"); }

  [[nodiscard]] Result<> await() const {
    constexpr Duration kBetweenChecks = 100ms;
    pollfd ready{.fd = pipe_.get(), .events = POLLIN};
    for (Duration waited{}; waited < kLongestWaitForJob; waited += kBetweenChecks) {
      DROVER_CHECK(check_not_interrupted());
      if (char byte = 0;
          ::poll(&ready, 1, kBetweenChecks.count()) == 1 && ::read(pipe_.get(), &byte, 1) == 1) {
        return {};
      }
    }
    return fail(Fault::system, "no job began within {}", format_duration(kLongestWaitForJob));
  }

 private:
  StartPipe(os::Path path, os::Fd pipe) : path_(std::move(path)), pipe_(std::move(pipe)) {}
  os::Path path_;
  os::Fd pipe_;
};

/// Runs qsub repeatedly from a loop in bash, in the same way as the peers' commands are run.
Result<Seconds> time_qsub(ClusterUnderTest& target, const os::Path& script) {
  const Stopwatch watch;
  DROVER_TRY(
      const std::string lines,
      run_program(target.scratch().path() / "stdout",
                  {"bash", "-ec",
                   R"(for ((i = 0; i < $1; i++)); do "$0" -o /dev/null -e /dev/null "$2"; done)",
                   os::sibling_program("qsub"), std::to_string(kCommands), script},
                  target.environment()));
  const Seconds took = watch.elapsed();
  std::vector<std::string> cancel = {"cancel"};
  std::ranges::transform(words_of(lines), std::back_inserter(cancel),
                         [](std::string_view id) { return std::string(id); });
  DROVER_CHECK(target.drover_quietly(cancel));
  return took;
}

Result<std::chrono::nanoseconds> daemons_cpu(const ClusterUnderTest& target) {
  std::chrono::nanoseconds total{};
  for (const Daemon daemon : {Daemon::server, Daemon::door, Daemon::agent}) {
    DROVER_TRY(const pid_t pid, target.pid_of(daemon));
    clockid_t clock = 0;
    timespec used{};
    if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &used) != 0) {
      return os::failure("read the CPU time of", to_string(daemon));
    }
    total += std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  }
  return total;
}

/// Returns whether the child succeeded.
bool reap_one() {
  int status = 0;
  return TEMP_FAILURE_RETRY(::wait(&status)) > 0 && status == 0;
}

}  // namespace

Result<Seconds> spawn_floor(const ScratchFolder& scratch, uint32_t jobs) {
  DROVER_TRY(const os::Path script, scratch.write("trivial.sh", kTrivialScript));
  const std::vector<std::string> words = {script};
  const std::vector<char*> arguments = os::c_strings(words);
  std::array<char*, 1> no_variables{};
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, ::posix_spawn_file_actions_destroy);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);

  const Stopwatch watch;
  for (uint32_t started = 0, ended = 0; ended < jobs;) {
    if (started < jobs && started - ended < kSlots) {
      if (const int error = ::posix_spawn(nullptr, arguments[0], &actions, nullptr,
                                          arguments.data(), no_variables.data())) {
        return os::failure("start", script.native(), error);
      }
      ++started;
    } else if (reap_one()) {
      ++ended;
    } else {
      return fail(Fault::system, "{} failed", script.string());
    }
  }
  return watch.elapsed();
}

Result<Seconds> run_jobs(ClusterUnderTest& target, uint32_t jobs, Packaging packaging) {
  DROVER_TRY(const os::Path script, target.scratch().write("trivial.sh", kTrivialScript));
  DROVER_TRY(
      const os::Path list,
      target.scratch().write(
          "jobs.jsonl", join(std::vector<std::string>(jobs, R"({"script":"trivial.sh"})"), "\n")));
  DROVER_TRY(Client client, target.connect());
  using Words = std::vector<std::string>;
  const Stopwatch watch;
  DROVER_TRY(const auto ids, target.submit(packaging == Packaging::array
                                               ? Words{"--array", fmt::format("1-{}", jobs), script}
                                               : Words{"--from", list}));
  DROVER_CHECK(await_ends(client, ids));
  const Seconds took = watch.elapsed();
  DROVER_CHECK(check_ran_once(client, ids));
  return took;
}

Result<std::vector<Seconds>> start_latencies(ClusterUnderTest& target, uint32_t samples) {
  constexpr Duration kSettling = 200ms;
  DROVER_TRY(const StartPipe start_pipe, StartPipe::create(target.scratch(), "latency.fifo"));
  DROVER_TRY(const os::Path script, target.scratch().write("ring.sh", start_pipe.script()));
  DROVER_TRY(Client client, target.connect());
  std::vector<Seconds> latencies;
  for (uint32_t i = 0; i < samples; ++i) {
    std::this_thread::sleep_for(kSettling);
    const Stopwatch watch;
    // The wait has a thread of its own, since the job may begin before `drover submit` has exited.
    auto started = std::async(std::launch::async, [&] {
      return start_pipe.await().map([&] { return watch.elapsed(); });
    });
    const auto submitted = target.submit({script});
    if (!submitted) {
      start_pipe.notify();
    }
    DROVER_TRY(latencies.emplace_back(), started.get());
    DROVER_TRY(const auto ids, submitted);
    DROVER_CHECK(await_ends(client, ids));
  }
  return latencies;
}

Result<double> idle_core_share(const ClusterUnderTest& target, Duration window) {
  DROVER_TRY(const auto before, daemons_cpu(target));
  const Stopwatch watch;
  ::poll(nullptr, 0, static_cast<int>(window.count()));  // A sleep that an interruption ends.
  DROVER_TRY(const auto after, daemons_cpu(target));
  return (after - before) / watch.elapsed();
}

Result<Queued> queue_jobs(ClusterUnderTest& target, uint32_t depth, std::string_view script,
                          InitialState initial_state) {
  std::string lines;
  for (uint32_t i = 0; i < depth; ++i) {
    lines += initial_state == InitialState::held
                 ? R"({"script":"queued.sh","hold":true})"
                 : fmt::format(R"({{"script":"queued.sh","cores":{},"time":{}}})", 1 + (i % 10),
                               600 * (1 + (i / 10 % 10)));
    lines += '\n';
  }
  DROVER_CHECK(target.scratch().write("queued.sh", script));
  DROVER_TRY(const os::Path list, target.scratch().write("jobs.jsonl", lines));
  const Stopwatch watch;
  DROVER_TRY(std::vector<JobId> ids, target.submit({"--from", list}));
  return Queued{std::move(ids), watch.elapsed()};
}

Result<Seconds> list_jobs(const ClusterUnderTest& target, size_t rows) {
  std::vector<Seconds> times;
  for (int i = 0; i < kRepeats; ++i) {
    const Stopwatch watch;
    DROVER_TRY(const std::string table, target.drover({"jobs"}));
    times.push_back(watch.elapsed());
    if (const auto lines = static_cast<size_t>(std::ranges::count(table, '\n')); lines < rows + 1) {
      return fail(Fault::system, "the listing has {} lines for {} jobs", lines, rows);
    }
  }
  return percentile(times, 50);
}

Result<DeepQueue> deep_queue(ClusterUnderTest& target, uint32_t depth) {
  constexpr std::string_view kSleep = "exec sleep 3600\n";
  DROVER_TRY(const StartPipe start_pipe, StartPipe::create(target.scratch(), "deep.fifo"));
  DROVER_TRY(const os::Path blocker,
             target.scratch().write("blocker.sh", start_pipe.script(kSleep)));
  DROVER_TRY(const auto blockers, target.submit({"--array", fmt::format("1-{}", kSlots), blocker}));
  for (uint32_t i = 0; i < kSlots; ++i) {
    DROVER_CHECK(start_pipe.await());
  }

  DeepQueue figures;
  DROVER_TRY(figures.commands, time_qsub(target, blocker));
  DROVER_TRY(const Queued queued,
             queue_jobs(target, depth, start_pipe.script(kSleep), InitialState::eligible));
  figures.queue = queued.took;
  DROVER_TRY(const pid_t server, target.pid_of(Daemon::server));
  DROVER_TRY(const Memory memory, memory_of(server));
  figures.resident = memory.resident;
  DROVER_TRY(figures.list, list_jobs(target, depth));

  const Stopwatch watch;
  DROVER_CHECK(target.restart_server());
  figures.restart_answer = watch.elapsed();
  DROVER_CHECK(target.drover({"cancel", to_string(blockers.front())}));
  DROVER_CHECK(start_pipe.await());
  figures.restart = watch.elapsed();
  DROVER_CHECK(list_jobs(target, depth));
  return figures;
}

}  // namespace drover::bench
