#include "os/accounts.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/text.hpp"

namespace drover::os {
namespace {

/// An entry for a group lists all its members, so it can be large.
constexpr Bytes kLargestEntry = mebibytes(1);

template <class Key, class LookUp>
Result<std::optional<Identity>> find_by(Key key, LookUp look_up) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings;
  int error = ERANGE;
  for (size_t size = kibibytes(16).count; error == ERANGE && size <= kLargestEntry.count;
       size *= 4) {
    strings.resize(size);
    error = look_up(key, &entry, strings.data(), strings.size(), &found);
  }
  // getpwnam(3) lists ENOENT and ESRCH among the ways in which a name service says "not found".
  if (error != 0 && error != ENOENT && error != ESRCH) {
    return fail(Fault::system, "the lookup of the account {} failed: {}",
                quote(fmt::format("{}", key)), std::generic_category().message(error));
  }
  if (found == nullptr) {
    return std::nullopt;
  }
  Identity identity{
      {entry.pw_name, entry.pw_dir, *entry.pw_shell == '\0' ? "/bin/sh" : entry.pw_shell},
      entry.pw_uid,
      entry.pw_gid};
  int count = 64;
  do {
    identity.groups.resize(static_cast<size_t>(count));
  } while (::getgrouplist(entry.pw_name, entry.pw_gid, identity.groups.data(), &count) < 0);
  identity.groups.resize(static_cast<size_t>(count));
  return identity;
}

}  // namespace

Result<std::optional<Identity>> look_up_identity(const std::string& name) {
  return find_by(name.c_str(), ::getpwnam_r);
}

Result<std::optional<Identity>> look_up_identity(uid_t uid) { return find_by(uid, ::getpwuid_r); }

std::optional<Identity> find_identity(const std::string& name) {
  return look_up_identity(name).value_or(std::nullopt);
}

std::optional<Identity> find_identity(uid_t uid) {
  return look_up_identity(uid).value_or(std::nullopt);
}

std::string group_name(gid_t gid) {
  group entry{};
  group* found = nullptr;
  static thread_local std::vector<char> strings(kLargestEntry.count);
  ::getgrgid_r(gid, &entry, strings.data(), strings.size(), &found);
  return found == nullptr ? std::to_string(gid) : entry.gr_name;
}

Result<std::optional<Identity>> identity_to_assume(const std::string& user, bool allows_root) {
  static const std::string kOwnName = user_name(::geteuid());
  const bool is_root = ::geteuid() == 0;
  if (user == kOwnName && (!is_root || allows_root)) {
    return std::nullopt;
  }
  if (!is_root) {
    return fail(Fault::forbidden, "Drover was not started as root there, so it can act only as {}",
                kOwnName);
  }
  DROVER_TRY(std::optional<Identity> identity, look_up_identity(user));
  if (!identity) {
    return fail(Fault::forbidden, "there is no account {} there", quote(user));
  }
  if (identity->uid == 0 && !allows_root) {
    return fail(Fault::forbidden, "its host.toml does not have allow_root = true");
  }
  return identity;
}

bool become(const Identity& identity) {
  return ::setgroups(identity.groups.size(), identity.groups.data()) == 0 &&
         ::setresgid(identity.gid, identity.gid, identity.gid) == 0 &&
         ::setresuid(identity.uid, identity.uid, identity.uid) == 0;
}

}  // namespace drover::os
