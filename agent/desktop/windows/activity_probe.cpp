#include "agent/desktop/activity_probe.hpp"

#include "agent/slot/windows/slot.hpp"
#include "os/windows/launch.hpp"
#include "os/windows/rights.hpp"
#include "transport/crypto.hpp"

// These headers must come after windows.h.
#include <winternl.h>
#include <wtsapi32.h>

#include <map>
#include <set>
#include <span>

namespace drover {
namespace {

/// A service cannot see input, so this starts a watcher process in each session that someone could
/// be using.
class WindowsActivityProbe final : public ActivityProbe {
 public:
  bool has_had_input() override {
    WTS_SESSION_INFOW* listed = nullptr;
    DWORD count = 0;
    // A session that cannot be watched is assumed to be in use.
    bool cannot_watch =
        ::WTSEnumerateSessionsW(WTS_CURRENT_SERVER_HANDLE, 0, 1, &listed, &count) == 0;
    const std::unique_ptr<void, decltype(&::WTSFreeMemory)> owned(listed, ::WTSFreeMemory);
    std::set<DWORD> sessions = {::WTSGetActiveConsoleSessionId()};
    // While users are being switched, there is no console session for a moment.
    sessions.erase(MAXDWORD);
    for (const WTS_SESSION_INFOW& session : std::span(listed, count)) {
      if (session.State == WTSActive) {
        sessions.insert(session.SessionId);
      }
    }
    std::map<DWORD, Watcher> present;
    for (const DWORD session : sessions) {
      Watcher& watcher = present[session] = std::move(watchers_[session]);
      if (!watcher.process || os::has_ended(watcher.process)) {
        watcher = watch(session).value_or(Watcher{});
        cannot_watch = true;
      }
    }
    watchers_ = std::move(present);
    return ::WaitForSingleObject(input_.get(), 0) != WAIT_TIMEOUT || cannot_watch;
  }

  Duration others_cpu() override {
    constexpr LONG kIdlePriority = 4;
    using Ticks = std::chrono::duration<int64_t, std::ratio<1, 10'000'000>>;
    ULONG needed = 0;
    while (::NtQuerySystemInformation(SystemProcessInformation, table_.data(),
                                      static_cast<ULONG>(table_.size() * sizeof(uint64_t)),
                                      &needed) != 0) {
      if (needed <= table_.size() * sizeof(uint64_t)) {
        return std::chrono::round<Duration>(Ticks(total_ticks_));
      }
      table_.resize(2 * size_t{needed} / sizeof(uint64_t));
    }
    std::map<HANDLE, int64_t> ticks_now;
    for (const auto* entry = reinterpret_cast<const char*>(table_.data()); entry != nullptr;) {
      const auto& process = *reinterpret_cast<const SYSTEM_PROCESS_INFORMATION*>(entry);
      const int64_t ticks = ticks_now[process.UniqueProcessId] = process.UserTime.QuadPart;
      total_ticks_ += process.BasePriority > kIdlePriority
                          ? std::max<int64_t>(ticks - ticks_[process.UniqueProcessId], 0)
                          : 0;
      entry = process.NextEntryOffset == 0 ? nullptr : entry + process.NextEntryOffset;
    }
    ticks_ = std::move(ticks_now);
    return std::chrono::round<Duration>(Ticks(total_ticks_));
  }

 private:
  struct Watcher {
    os::Handle job;
    os::Handle process;
  };

  [[nodiscard]] Result<Watcher> watch(DWORD session) const {
    HANDLE copy = nullptr;
    ::DuplicateTokenEx(os::own_token().get(), MAXIMUM_ALLOWED, nullptr, SecurityIdentification,
                       TokenPrimary, &copy);
    const os::Handle token(copy);
    if (::SetTokenInformation(copy, TokenSessionId, &session, sizeof session) == 0) {
      return os::system_failure("enter", "a session");
    }
    Watcher watcher;
    DROVER_TRY(watcher.job, os::make_job());
    os::Launch launch =
        os::Launch::of_sibling("drover-supervisor", {std::string(kWatchVerb), event_name_});
    launch.token = copy;
    launch.job = watcher.job.get();
    launch.desktop = R"(winsta0\default)";
    DROVER_TRY(watcher.process, os::start(launch));
    return watcher;
  }

  std::string event_name_ = R"(Global\drover-input-)" + make_secret();
  os::Handle input_{::CreateEventW(nullptr, FALSE, FALSE, os::wide(event_name_).c_str())};
  std::map<DWORD, Watcher> watchers_;
  std::vector<uint64_t> table_;
  std::map<HANDLE, int64_t> ticks_;
  int64_t total_ticks_ = 0;
};

}  // namespace

std::unique_ptr<ActivityProbe> ActivityProbe::open(const DesktopRules& /*rules*/) {
  return std::make_unique<WindowsActivityProbe>();
}

}  // namespace drover
