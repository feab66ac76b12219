#pragma once

#include "os/windows/win32.hpp"

namespace drover {

/// One logon of a slot's account, which lasts for one job.
struct Logon {
  os::Handle token;
  /// Names this logon and no other, so what it may touch is closed to the slot's next job.
  std::string sid;

  /// Makes the account if it is new. It gets a new password each time, which is stored nowhere, and
  /// it may log on for batch jobs alone.
  static Result<Logon> of_slot(const std::string& account);

  /// Wine has one account, whatever a program asks for.
  static Logon of_this_user();
};

/// Removes the accounts whose names are `prefix` and a number.
void remove_accounts(const std::string& prefix);

}  // namespace drover
