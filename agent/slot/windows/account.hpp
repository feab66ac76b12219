#pragma once

#include <memory>
#include <string>

#include "os/windows/win32.hpp"

namespace drover {

/// One logon of a slot's account, which lasts for one job.
struct Logon {
  os::Handle token;
  /// It identifies this logon alone, so the slot's next job cannot use what is granted to it.
  std::string sid;

  /// Creates the account anew, so that it owns nothing that the slot's last job left. Its password
  /// is not stored, and it may log on only for batch jobs.
  static Result<Logon> of_slot(const std::string& account);

  /// This is for Wine, which has a single account whatever a program asks for.
  static Logon of_this_user();
};

/// The folders and registry keys of a slot's account. They are deleted with this object.
class Profile {
 public:
  /// `logon` must outlive the profile.
  static Result<std::unique_ptr<Profile>> load(const Logon& logon, const std::string& account);
  Profile(HANDLE token, HANDLE keys) : token_(token), keys_(keys) {}
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

 private:
  HANDLE token_;
  HANDLE keys_;
};

/// Removes the accounts whose names are `prefix` followed by a number.
void remove_accounts(const std::string& prefix);

}  // namespace drover
