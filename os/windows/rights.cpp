#include "os/windows/rights.hpp"

#include <aclapi.h>
#include <sddl.h>

#include "core/base/text.hpp"

namespace drover::os {
namespace {

HANDLE job_token = nullptr;

Result<> check_owner(const Path& folder) {
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  const DWORD error =
      ::GetNamedSecurityInfoW(folder.c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner,
                              nullptr, nullptr, nullptr, &descriptor);
  const LocalMemory owned(descriptor, ::LocalFree);
  if (error != ERROR_SUCCESS) {
    return system_failure("open", folder.native(), error);
  }
  if (const std::string sid = to_string(owner);
      sid != kSystemSid && sid != kAdministratorsSid && sid != user_of(own_token().get())) {
    return fail(Fault::forbidden, "{} belongs to another user; remove it, or choose another folder",
                printable(folder.native()));
  }
  return {};
}

}  // namespace

Result<> make_guarded_folder(const Path& folder, std::string_view entries) {
  std::error_code ignored;  // The next call then fails, and says why.
  std::filesystem::create_directories(folder.parent_path(), ignored);
  SECURITY_ATTRIBUTES attributes{.nLength = sizeof attributes};
  if (::ConvertStringSecurityDescriptorToSecurityDescriptorW(
          wide(fmt::format("D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA){}", entries)).c_str(),
          SDDL_REVISION_1, &attributes.lpSecurityDescriptor, nullptr) == 0) {
    return system_failure("set the rights of", folder.native());
  }
  const LocalMemory owned(attributes.lpSecurityDescriptor, ::LocalFree);
  if (::CreateDirectoryW(folder.c_str(), &attributes) != 0) {
    return {};
  }
  if (const DWORD error = ::GetLastError(); error != ERROR_ALREADY_EXISTS) {
    return system_failure("create", folder.native(), error);
  }
  DROVER_CHECK(check_owner(folder));
  // If an administrator made the folder by hand, it still has the rights of its parent.
  if (::SetFileSecurityW(folder.c_str(),
                         DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION,
                         owned.get()) == 0) {
    return system_failure("set the rights of", folder.native());
  }
  return {};
}

bool remove_tree(const Path& path) {
  BY_HANDLE_FILE_INFORMATION facts{};
  // While such a handle is open, nobody can rename the file or turn it into a link.
  const auto hold = [&](DWORD access) {
    Handle held(::CreateFileW(path.c_str(), access | FILE_READ_ATTRIBUTES, FILE_SHARE_READ, nullptr,
                              OPEN_EXISTING,
                              FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
    return held && ::GetFileInformationByHandle(held.get(), &facts) != 0 ? std::move(held)
                                                                         : Handle();
  };
  if (const Handle listed = hold(FILE_LIST_DIRECTORY);
      listed &&
      (facts.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) ==
          FILE_ATTRIBUTE_DIRECTORY) {
    std::error_code ignored;
    for (std::filesystem::directory_iterator entry(path, ignored);
         entry != std::filesystem::directory_iterator(); entry.increment(ignored)) {
      remove_tree(entry->path());
    }
  }
  const Handle held = hold(DELETE | FILE_WRITE_ATTRIBUTES);
  if (!held) {
    return !facts_of(path, false);
  }
  if ((facts.dwFileAttributes & FILE_ATTRIBUTE_READONLY) != 0) {
    FILE_BASIC_INFO writable{.FileAttributes = FILE_ATTRIBUTE_NORMAL};
    ::SetFileInformationByHandle(held.get(), FileBasicInfo, &writable, sizeof writable);
  }
  FILE_DISPOSITION_INFO disposition{TRUE};
  return ::SetFileInformationByHandle(held.get(), FileDispositionInfo, &disposition,
                                      sizeof disposition) != 0;
}

std::string to_string(PSID sid) {
  wchar_t* text = nullptr;
  ::ConvertSidToStringSidW(sid, &text);
  const LocalMemory owned(text, ::LocalFree);
  return text == nullptr ? "" : narrow(text);
}

std::vector<uint64_t> token_facts(HANDLE token, TOKEN_INFORMATION_CLASS kind) {
  std::vector<uint64_t> facts(
      kibibytes(8).count);  // Room for the 1,024 groups that a token may have.
  DWORD size = 0;
  ::GetTokenInformation(token, kind, facts.data(),
                        static_cast<DWORD>(facts.size() * sizeof(uint64_t)), &size);
  return facts;
}

std::string user_of(HANDLE token) {
  return to_string(
      reinterpret_cast<const TOKEN_USER*>(token_facts(token, TokenUser).data())->User.Sid);
}

Handle own_token() {
  HANDLE token = nullptr;
  ::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY | TOKEN_DUPLICATE, &token);
  return Handle(token);
}

void set_job_token(HANDLE token) { job_token = token; }

AsJob::AsJob() {
  if (job_token != nullptr && ::ImpersonateLoggedOnUser(job_token) == 0) {
    throw std::runtime_error(system_failure("act as", "the job's account").value().message);
  }
}

AsJob::~AsJob() { ::RevertToSelf(); }

}  // namespace drover::os
