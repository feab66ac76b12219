#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

// Facts about this machine and this process's user.
namespace drover::os {

using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

Time now();
SteadyTime steady_now();

/// Unlike steady_now(), this keeps counting while the machine sleeps.
Duration since_boot();
/// Returns the time until the deadline as a timeout for poll(). SteadyTime::max() gives -1, which
/// means no timeout.
int poll_timeout_ms(SteadyTime deadline);

/// Returns a value that changes each time the machine boots, and only then.
Result<std::string> boot_id();

/// This host's name, without its domain.
std::string host_name();

/// Returns an environment variable, or nothing if it is unset or empty.
std::optional<std::string> variable(const char* name);

/// Returns the user's name, or the number if there is no such account.
std::string user_name(uint32_t uid);

struct Account {
  std::string name;
  std::string home;
  std::string shell;
};

/// Returns this process's user. HOME and SHELL take precedence over the account database.
Account own_account();

/// Returns this process's user id and group id. On Windows, it returns those of the user "nobody".
std::pair<uint32_t, uint32_t> own_ids();

/// Sets the umask and returns the previous one. Windows has no umask, and always returns 022.
uint32_t exchange_umask(uint32_t mask);

}  // namespace drover::os
