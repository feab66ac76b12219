#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "core/resources.hpp"

// Facts about this machine and this process's user.
namespace drover::os {

using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

Time now();
SteadyTime steady_now();

/// Unlike steady_now(), this goes on while the machine sleeps.
Duration since_boot();
/// A timeout for poll(): the time left, or -1 for a deadline of SteadyTime::max().
int poll_timeout_ms(SteadyTime deadline);

/// Without its domain.
std::string host_name();

/// A set and non-empty variable.
std::optional<std::string> variable(const char* name);

/// The user's name or, for one with no account, the number.
std::string user_name(uid_t uid);

struct Account {
  std::string name;
  std::string home;
  std::string shell;
};

/// This process's user. HOME and SHELL count for more than the account database.
Account own_account();

}  // namespace drover::os
