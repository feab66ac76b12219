#include "agent/slot/windows/account.hpp"

#include <lm.h>
#include <ntsecapi.h>
#include <userenv.h>

#include <array>
#include <optional>
#include <span>

#include "os/windows/rights.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

using Sid = std::array<uint64_t, SECURITY_MAX_SID_SIZE>;
using Policy = std::unique_ptr<void, decltype(&::LsaClose)>;

std::optional<Sid> sid_of(const std::wstring& name) {
  Sid sid{};
  std::array<wchar_t, 256> domain{};
  DWORD sid_size = sizeof sid;
  DWORD domain_size = domain.size();
  SID_NAME_USE use = SidTypeUnknown;
  return ::LookupAccountNameW(nullptr, name.c_str(), sid.data(), &sid_size, domain.data(),
                              &domain_size, &use) != 0
             ? std::optional(sid)
             : std::nullopt;
}

/// A failure is not checked here, because the first call that uses the result fails too.
Policy open_policy() {
  LSA_OBJECT_ATTRIBUTES none{};
  LSA_HANDLE opened = nullptr;
  ::LsaOpenPolicy(nullptr, &none, POLICY_CREATE_ACCOUNT | POLICY_LOOKUP_NAMES, &opened);
  return {opened, ::LsaClose};
}

/// Also removes the account's rights, and any profile that a supervisor left when it died.
bool remove_account(const std::wstring& name) {
  // The lookup would find a domain's account too. NetUserDel succeeds only for a local one, so
  // nothing else is touched.
  if (std::optional<Sid> sid = sid_of(name);
      sid && ::NetUserDel(nullptr, name.c_str()) == NERR_Success) {
    ::LsaRemoveAccountRights(open_policy().get(), sid->data(), TRUE, nullptr, 0);
    ::DeleteProfileW(os::wide(os::to_string(sid->data())).c_str(), nullptr, nullptr);
    return true;
  }
  return false;
}

Result<> add_account(std::wstring name, std::wstring password) {
  std::wstring comment = L"Runs Drover's jobs";
  USER_INFO_1 user{.usri1_name = name.data(),
                   .usri1_password = password.data(),
                   .usri1_priv = USER_PRIV_USER,
                   .usri1_comment = comment.data(),
                   .usri1_flags = UF_SCRIPT | UF_DONT_EXPIRE_PASSWD | UF_PASSWD_CANT_CHANGE};
  const NET_API_STATUS status = ::NetUserAdd(nullptr, 1, reinterpret_cast<BYTE*>(&user), nullptr);
  return status == NERR_Success
             ? Result<>{}
             : os::system_failure("set up the account", os::narrow(name), status);
}

Result<> allow_only_batch_logon(const std::wstring& name) {
  std::optional<Sid> sid = sid_of(name);
  if (!sid) {
    return os::system_failure("find the account", os::narrow(name));
  }
  const Policy policy = open_policy();
  NTSTATUS status = 0;
  for (std::wstring right : {L"SeBatchLogonRight", L"SeDenyInteractiveLogonRight",
                             L"SeDenyRemoteInteractiveLogonRight"}) {
    const auto size = static_cast<USHORT>(right.size() * sizeof(wchar_t));
    LSA_UNICODE_STRING text{size, size, right.data()};
    status = status == 0 ? ::LsaAddAccountRights(policy.get(), sid->data(), &text, 1) : status;
  }
  return status == 0 ? Result<>{}
                     : os::system_failure("give batch rights to", os::narrow(name),
                                          ::LsaNtStatusToWinError(status));
}

}  // namespace

Result<Logon> Logon::of_slot(const std::string& account) {
  const std::wstring name = os::wide(account);
  // The prefix has every kind of character that a password policy can require.
  const std::wstring password = os::wide("Aa1!" + make_secret());
  remove_account(name);
  DROVER_CHECK(add_account(name, password));
  DROVER_CHECK(allow_only_batch_logon(name));
  HANDLE token = nullptr;
  if (::LogonUserW(name.c_str(), L".", password.c_str(), LOGON32_LOGON_BATCH,
                   LOGON32_PROVIDER_DEFAULT, &token) == 0) {
    return os::system_failure("log on for a batch job as", account);
  }
  Logon logon{os::Handle(token)};
  const std::vector<uint64_t> facts = os::token_facts(token, TokenGroups);
  const auto* groups = reinterpret_cast<const TOKEN_GROUPS*>(facts.data());
  for (const SID_AND_ATTRIBUTES& group : std::span(&groups->Groups[0], groups->GroupCount)) {
    if (os::to_string(group.Sid) == os::kAdministratorsSid) {
      return fail(Fault::forbidden, "the account {} is an administrator; remove it from that group",
                  account);
    }
    if ((group.Attributes & SE_GROUP_LOGON_ID) == SE_GROUP_LOGON_ID) {
      logon.sid = os::to_string(group.Sid);
    }
  }
  return logon;
}

Logon Logon::of_this_user() {
  HANDLE token = nullptr;
  ::DuplicateTokenEx(os::own_token().get(), MAXIMUM_ALLOWED, nullptr, SecurityImpersonation,
                     TokenPrimary, &token);
  return {os::Handle(token), os::user_of(token)};
}

Result<std::unique_ptr<Profile>> Profile::load(const Logon& logon, const std::string& account) {
  std::wstring name = os::wide(account);
  PROFILEINFOW profile{.dwSize = sizeof profile, .dwFlags = PI_NOUI, .lpUserName = name.data()};
  if (::LoadUserProfileW(logon.token.get(), &profile) == 0) {
    return os::system_failure("load a profile for", account);
  }
  return std::make_unique<Profile>(logon.token.get(), profile.hProfile);
}

Profile::~Profile() {
  ::UnloadUserProfile(token_, keys_);
  ::DeleteProfileW(os::wide(os::user_of(token_)).c_str(), nullptr, nullptr);
}

void remove_accounts(const std::string& prefix) {
  size_t number = 0;
  while (remove_account(os::wide(prefix + std::to_string(number)))) {
    ++number;
  }
}

}  // namespace drover
