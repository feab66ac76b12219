#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/model/common/resources.hpp"

// Facts about this machine and this process's user.
namespace drover::os {

using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

Time now();
SteadyTime steady_now();

/// Unlike steady_now(), this goes on while the machine sleeps.
Duration since_boot();
/// A timeout for poll(): the time left, or -1 for a deadline of SteadyTime::max().
int poll_timeout_ms(SteadyTime deadline);

/// Changes when the machine starts, and only then.
Result<std::string> boot_id();

/// Without its domain.
std::string host_name();

/// A set and non-empty variable.
std::optional<std::string> variable(const char* name);

/// The user's name or, for one with no account, the number.
std::string user_name(uint32_t uid);

struct Account {
  std::string name;
  std::string home;
  std::string shell;
};

/// This process's user. HOME and SHELL count for more than the account database.
Account own_account();

/// The numbers of this process's user and group. On Windows they are those of nobody.
std::pair<uint32_t, uint32_t> own_ids();

/// Returns the mask that was in force. Windows has none, and counts as having 022.
uint32_t exchange_umask(uint32_t mask);

}  // namespace drover::os
