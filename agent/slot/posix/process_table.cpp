#include "agent/slot/posix/process_table.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "core/base/text.hpp"
#include "os/files.hpp"

namespace drover {
namespace {

using CpuSets = std::array<cpu_set_t, 8>;  // Room for 8,192 processors, the most that Linux allows.

/// Returns an empty string if the process has gone, or if it is another user's.
std::string read_proc(pid_t pid, std::string_view file) {
  return os::read_file(fmt::format("/proc/{}/{}", pid, file), mebibytes(4)).value_or("");
}

std::optional<ProcessFacts> facts_of(pid_t pid) {
  // These count from the end of the program's name in /proc/PID/stat, because the name may contain
  // spaces or anything else.
  enum Field : uint8_t {
    kState = 1,
    kParent = 2,
    kSession = 4,
    kFirstCpu = 12,
    kThreads = 18,
    kCaughtSignals = 32
  };
  const std::string stat = read_proc(pid, "stat");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() <= kCaughtSignals) {
    return std::nullopt;
  }
  const auto number = [&](size_t at) { return parse_integer<int64_t>(fields[at]).value_or(0); };
  const int64_t ticks =
      number(kFirstCpu) + number(kFirstCpu + 1) + number(kFirstCpu + 2) + number(kFirstCpu + 3);
  return ProcessFacts{.pid = pid,
                      .parent = static_cast<pid_t>(number(kParent)),
                      .session = static_cast<pid_t>(number(kSession)),
                      .is_zombie = fields[kState] == "Z",
                      .cpu = Duration(std::chrono::seconds(ticks)) / ::sysconf(_SC_CLK_TCK),
                      .threads = static_cast<uint32_t>(number(kThreads)),
                      .caught_signals = static_cast<uint64_t>(number(kCaughtSignals))};
}

/// Adds up the lines such as "Pss: 12 kB" that have one of these names. Returns nothing if none
/// has.
std::optional<Bytes> sum_in(std::string_view text, std::string_view names) {
  std::optional<Bytes> sum;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto [name, value] = cut(line, ':'); value && is_one_of(name, names)) {
      const Bytes size =
          kibibytes(parse_integer<uint64_t>(cut(trim(*value), ' ').first).value_or(0));
      sum = Bytes{sum.value_or(Bytes{}).count + size.count};
    }
  }
  return sum;
}

/// The processes that `is_root` picks, and their descendants.
template <class Test>
std::vector<ProcessFacts> process_trees(Test is_root) {
  std::vector<ProcessFacts> found;
  std::multimap<pid_t, ProcessFacts> others_by_parent;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = parse_integer<pid_t>(entry.path().filename().native());
    if (const auto facts = pid ? facts_of(*pid) : std::nullopt) {
      if (is_root(*facts)) {
        found.push_back(*facts);
      } else {
        others_by_parent.emplace(facts->parent, *facts);
      }
    }
  }
  for (size_t i = 0; i < found.size(); ++i) {
    while (const auto child = others_by_parent.extract(found[i].pid)) {
      found.push_back(child.mapped());
    }
  }
  return found;
}

}  // namespace

std::vector<ProcessFacts> own_descendants() {
  return process_trees(
      [self = ::getpid()](const ProcessFacts& facts) { return facts.parent == self; });
}

std::vector<ProcessFacts> listed_descendants() {
  if (::access("/proc/thread-self/children", R_OK) != 0) {
    return own_descendants();  // The kernel was built without those lists.
  }
  std::vector<ProcessFacts> found;
  const auto add_children = [&](pid_t parent) {
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", parent), gone),
         end;
         !gone && thread != end; thread.increment(gone)) {
      const std::string list =
          os::read_file(thread->path() / "children", mebibytes(4)).value_or("");
      for (const std::string_view word : words_of(list)) {
        if (const auto facts = facts_of(parse_integer<pid_t>(word).value_or(0))) {
          found.push_back(*facts);
        }
      }
    }
  };
  add_children(::getpid());
  for (size_t next = 0; next < found.size();) {
    add_children(found[next++].pid);
  }
  return found;
}

Duration as_duration(const timeval& time) {
  return std::chrono::round<Duration>(std::chrono::seconds(time.tv_sec) +
                                      std::chrono::microseconds(time.tv_usec));
}

Bytes proportional_memory(pid_t pid) {
  return proportional_memory(read_proc(pid, "smaps_rollup"), read_proc(pid, "status"));
}

Bytes proportional_memory(std::string_view rollup, std::string_view status) {
  if (const auto exact = sum_in(rollup, "Pss_Anon Pss_Shmem")) {
    return *exact;
  }
  // Both figures are too high, so the smaller one is used. The resident size counts shared pages in
  // full, and Pss counts mapped files too.
  const Bytes resident = sum_in(status, "RssAnon RssShmem").value_or(Bytes{});
  return std::min(resident, sum_in(rollup, "Pss").value_or(resident));
}

void make_first_oom_victim(pid_t pid) {
  constexpr std::string_view kHighest = "1000";
  std::array<char, 32> path{};  // A child that must not allocate calls this too.
  fmt::format_to(path.data(), "/proc/{}/oom_score_adj", pid);
  if (const os::Fd score{::open(path.data(), O_WRONLY | O_CLOEXEC)}) {
    // It fails only if the process has gone.
    std::ignore = ::write(score.get(), kHighest.data(), kHighest.size());
  }
}

void stop_descendants() {
  // The rounds are limited, because a process that cannot be signalled, such as one under sudo,
  // could go on forking for ever.
  constexpr int kRounds = 100;
  std::set<pid_t> stopped;
  bool found_more = true;
  for (int round = 0; round < kRounds && std::exchange(found_more, false); ++round) {
    for (const ProcessFacts& process : own_descendants()) {
      ::kill(process.pid, SIGSTOP);
      found_more = stopped.insert(process.pid).second || found_more;
    }
  }
}

void kill_descendants() {
  stop_descendants();
  for (const ProcessFacts& process : own_descendants()) {
    ::kill(process.pid, SIGKILL);
  }
}

void kill_marked_processes(std::string_view mark, std::optional<pid_t> session) {
  constexpr int kRounds = 200;
  constexpr Duration kPause{10};
  const auto is_marked = [&](const ProcessFacts& facts) {
    const std::string environment = read_proc(facts.pid, "environ");
    return !facts.is_zombie &&
           (facts.session == session || std::ranges::count(split(environment, '\0'), mark) > 0);
  };
  // Each round catches what the last round's processes forked before they died.
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<ProcessFacts> marked = process_trees(is_marked);
    if (marked.empty()) {
      return;
    }
    for (const ProcessFacts& process : marked) {
      ::kill(process.pid, SIGKILL);
    }
    std::this_thread::sleep_for(kPause);
  }
}

bool bind_to(pid_t thread, const std::vector<uint32_t>& cpus) {
  CpuSets sets{};
  for (const uint32_t cpu : cpus) {
    CPU_SET_S(cpu, sizeof sets, sets.data());
  }
  return ::sched_setaffinity(thread, sizeof sets, sets.data()) == 0;
}

std::vector<uint32_t> allowed_cpus() {
  CpuSets sets{};
  ::sched_getaffinity(0, sizeof sets, sets.data());
  std::vector<uint32_t> cpus;
  const auto count = static_cast<size_t>(CPU_COUNT_S(sizeof sets, sets.data()));
  for (uint32_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets.data())) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

void bind_descendants(const std::vector<uint32_t>& cpus) {
  for (const ProcessFacts& process : own_descendants()) {
    std::error_code gone;
    for (const auto& thread :
         std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process.pid), gone)) {
      bind_to(parse_integer<pid_t>(thread.path().filename().native()).value_or(process.pid), cpus);
    }
  }
}

}  // namespace drover
