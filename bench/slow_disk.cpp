// Preloaded into a scratch cluster's server, this adds DROVER_SYNC_DELAY_MS to every sync.

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

int slowly(long call, int file) {
  static const std::chrono::milliseconds kDelay(std::stol(std::getenv("DROVER_SYNC_DELAY_MS")));
  std::this_thread::sleep_for(kDelay);
  return static_cast<int>(::syscall(call, file));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's are reserved.
extern "C" int fsync(int file) { return slowly(SYS_fsync, file); }
extern "C" int fdatasync(int file) { return slowly(SYS_fdatasync, file); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
