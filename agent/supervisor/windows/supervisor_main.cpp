// drover-supervisor.exe runs one attempt. It starts the attempt, enforces its limits and its lease,
// and writes its result to the spool. It does not need the agent to be running.

#include <thread>

#include "agent/slot/windows/slot.hpp"
#include "agent/supervisor/windows/power_request.hpp"
#include "agent/supervisor/windows/supervision.hpp"

namespace drover {
namespace {

class AgentFile final : public AgentConnection {
 public:
  explicit AgentFile(const SlotFolder& slot) : orders_(slot), sample_(slot.sample()) {
    begin(orders_.assignment().value());
    obey_orders();
  }

  void wait_until(os::SteadyTime deadline) override {
    std::this_thread::sleep_until(std::min(deadline, os::steady_now() + kSlotPollInterval));
    obey_orders();
  }

  void report_sample(const UsageSample& sample) override {
    (void)os::replace_file(sample_, encode(FromSupervisor(sample)));
  }

 private:
  void obey_orders() {
    while (const auto order = orders_.next()) {
      obey(*order);
    }
    power_.set(!must_freeze());
  }

  OrderReader orders_;
  os::Path sample_;
  PowerRequest power_;
};

int serve(const SlotFolder& slot) {
  AgentFile connection(slot);
  const std::string result = encode(FromSupervisor(supervise(slot.path, connection)));
  while (!os::replace_file(slot.result(), result)) {
    // It keeps trying, so that a full disk does not lose the result.
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  return 0;
}

/// This runs inside a user's session, because only a process there can tell when the last input
/// was.
[[noreturn]] void watch_input(const std::string& event_name) {
  const os::Handle event(::OpenEventW(EVENT_MODIFY_STATE, FALSE, os::wide(event_name).c_str()));
  for (std::optional<DWORD> last;; std::this_thread::sleep_for(2 * kSlotPollInterval)) {
    LASTINPUTINFO input{.cbSize = sizeof input};
    if (::GetLastInputInfo(&input) == 0 || std::exchange(last, input.dwTime) != input.dwTime) {
      ::SetEvent(event.get());
    }
  }
}

}  // namespace
}  // namespace drover

int wmain(int argc, wchar_t** argv) try {  // NOLINT(misc-use-internal-linkage)
  const std::vector<std::string> words = drover::os::arguments_of(argc, argv);
  if (words.size() == 2 && words.front() == drover::kWatchVerb) {
    drover::watch_input(words.back());
  }
  if (words.size() != 1 ||
      !drover::os::facts_of(drover::SlotFolder{words.front()}.orders(), true)) {
    std::fputs("drover-supervisor is started by drover-agent, not by hand\n", stderr);
    return 2;
  }
  return drover::serve({words.front()});
} catch (const std::exception& error) {
  std::fprintf(stderr, "drover-supervisor: %s\n", error.what());
  return 1;
}
