#pragma once

#include <memory>
#include <string>

#include "os/windows/win32.hpp"

namespace drover {

/// One logon of a slot's account, which lasts for one job.
struct Logon {
  os::Handle token;
  /// Names this logon and no other, so what it may touch is closed to the slot's next job.
  std::string sid;

  /// Makes the account afresh, so that it owns nothing that the slot's last job left. Its password
  /// is stored nowhere, and it may log on for batch jobs alone.
  static Result<Logon> of_slot(const std::string& account);

  /// Wine has one account, whatever a program asks for.
  static Logon of_this_user();
};

/// The folders and registry keys of a slot's account. They are deleted with this object.
class Profile {
 public:
  /// `logon` must outlive it.
  static Result<std::unique_ptr<Profile>> load(const Logon& logon, const std::string& account);
  Profile(HANDLE token, HANDLE keys) : token_(token), keys_(keys) {}
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

 private:
  HANDLE token_;
  HANDLE keys_;
};

/// Removes the accounts whose names are `prefix` and a number.
void remove_accounts(const std::string& prefix);

}  // namespace drover
