#include "os/host.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <vector>

#include "core/text.hpp"

namespace drover::os {
namespace {

Account look_up(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(kibibytes(64).count);
  if (::getpwuid_r(uid, &entry, strings.data(), strings.size(), &found) != 0 || found == nullptr) {
    return {std::to_string(uid), "/", "/bin/sh"};
  }
  return {entry.pw_name, entry.pw_dir, entry.pw_shell};
}

}  // namespace

Time now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

SteadyTime steady_now() { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

Duration since_boot() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::floor<Duration>(std::chrono::seconds(time.tv_sec) +
                                      std::chrono::nanoseconds(time.tv_nsec));
}

int poll_timeout_ms(SteadyTime deadline) {
  if (deadline == SteadyTime::max()) {
    return -1;
  }
  return static_cast<int>(std::clamp<int64_t>((deadline - steady_now()).count(), 0, INT_MAX));
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return std::string(cut(name.data(), '.').first);
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

std::string user_name(uid_t uid) { return look_up(uid).name; }

Account own_account() {
  const Account listed = look_up(::geteuid());
  return {listed.name, variable("HOME").value_or(listed.home),
          variable("SHELL").value_or(listed.shell)};
}

}  // namespace drover::os
