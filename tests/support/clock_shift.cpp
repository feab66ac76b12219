// Preloaded into a daemon, this moves its wall clock by the seconds in the file $CLOCK_SHIFT_FILE.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

extern "C" int clock_gettime(clockid_t clock_id, timespec* tp) {
  const auto status = static_cast<int>(::syscall(SYS_clock_gettime, clock_id, tp));
  if (const char* path = std::getenv("CLOCK_SHIFT_FILE");
      clock_id == CLOCK_REALTIME && path != nullptr) {
    std::array<char, 32> text{};
    const int file = ::open(path, O_RDONLY | O_CLOEXEC);
    tp->tv_sec +=
        ::read(file, text.data(), text.size() - 1) > 0 ? std::strtol(text.data(), nullptr, 10) : 0;
    ::close(file);
  }
  return status;
}
