#include "os/windows/launch.hpp"

#include <userenv.h>

#include <set>

#include "core/base/text.hpp"
#include "os/process.hpp"

namespace drover::os {
namespace {

std::vector<std::string> entries_in(const wchar_t* block) {
  std::vector<std::string> entries;
  for (; block != nullptr && *block != L'\0'; block += std::wcslen(block) + 1) {
    entries.push_back(narrow(block));
  }
  return entries;
}

/// Backslashes need escaping only where they come before a quote.
std::string quoted_word(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos) {
    return word;
  }
  std::string text = "\"";
  size_t backslashes = 0;
  for (const char c : word) {
    text.append(c == '"' ? backslashes + 1 : 0, '\\') += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return text.append(backslashes, '\\') += '"';
}

/// The list of handles that a new process inherits.
class Inheritance {
 public:
  explicit Inheritance(const Launch& what) {
    std::set<HANDLE> handles(what.inherited.begin(), what.inherited.end());
    handles.insert({what.input, what.output, what.error});
    handles.erase(nullptr);
    handles_.assign(handles.begin(), handles.end());
    for (HANDLE handle : handles_) {
      ::SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    SIZE_T size = storage_.size() * sizeof(uint64_t);
    ::InitializeProcThreadAttributeList(list(), 1, 0, &size);
    if (!is_empty()) {
      ::UpdateProcThreadAttribute(list(), 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  static_cast<void*>(handles_.data()),
                                  handles_.size() * sizeof(HANDLE), nullptr, nullptr);
    }
  }
  Inheritance(const Inheritance&) = delete;
  Inheritance& operator=(const Inheritance&) = delete;
  ~Inheritance() { ::DeleteProcThreadAttributeList(list()); }

  LPPROC_THREAD_ATTRIBUTE_LIST list() {
    return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage_.data());
  }
  [[nodiscard]] bool is_empty() const { return handles_.empty(); }

 private:
  std::vector<HANDLE> handles_;
  std::vector<uint64_t> storage_ = std::vector<uint64_t>(64);
};

}  // namespace

Path own_program() {
  std::wstring path(kibibytes(32).count, L'\0');
  path.resize(::GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  return path;
}

Path sibling_program(std::string_view name) {
  return own_program().parent_path() / fmt::format("{}.exe", name);
}

std::vector<std::string> own_environment() {
  const std::unique_ptr<wchar_t, decltype(&::FreeEnvironmentStringsW)> block(
      ::GetEnvironmentStringsW(), ::FreeEnvironmentStringsW);
  return entries_in(block.get());
}

Variables Variables::of_user(HANDLE token) {
  void* block = nullptr;
  ::CreateEnvironmentBlock(&block, token, FALSE);
  const std::unique_ptr<void, decltype(&::DestroyEnvironmentBlock)> owned(
      block, ::DestroyEnvironmentBlock);
  Variables variables;
  for (const std::string& entry : entries_in(static_cast<const wchar_t*>(block))) {
    const auto [name, value] = cut(entry, '=');
    variables.set(name, std::string(value.value_or("")));
  }
  return variables;
}

void Variables::set(std::string_view name, std::string value) {
  by_upper_case_name_[uppercase(name)] = {std::string(name), std::move(value)};
}

void Variables::unset(std::string_view name) { by_upper_case_name_.erase(uppercase(name)); }

std::string Variables::get(std::string_view name) const {
  const auto found = by_upper_case_name_.find(uppercase(name));
  return found == by_upper_case_name_.end() ? "" : found->second.second;
}

std::wstring Variables::block() const {
  std::string text;
  for (const auto& [capitals, variable] : by_upper_case_name_) {
    text += fmt::format("{}={}", variable.first, variable.second) + '\0';
  }
  return wide(text + '\0');
}

std::string command_line_of(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  std::ranges::transform(words, std::back_inserter(quoted), quoted_word);
  return join(quoted, " ");
}

Launch Launch::of_sibling(std::string_view name, std::vector<std::string> arguments) {
  const Path program = sibling_program(name);
  arguments.insert(arguments.begin(), with_backslashes(program));
  // It runs in the root of its drive, because Windows cannot remove a process's working directory.
  return {.program = program,
          .command_line = command_line_of(arguments),
          .directory = program.root_path()};
}

Result<Handle> start(const Launch& what) {
  Inheritance inheritance(what);
  std::wstring desktop = wide(what.desktop.value_or(""));
  STARTUPINFOEXW startup{.StartupInfo = {.cb = sizeof startup,
                                         .lpDesktop = what.desktop ? desktop.data() : nullptr,
                                         .dwFlags = STARTF_USESTDHANDLES,
                                         .hStdInput = what.input,
                                         .hStdOutput = what.output,
                                         .hStdError = what.error},
                         .lpAttributeList = inheritance.list()};
  const DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | CREATE_NEW_PROCESS_GROUP |
                      EXTENDED_STARTUPINFO_PRESENT |
                      (what.has_console ? CREATE_NO_WINDOW : DETACHED_PROCESS);
  const std::wstring program = wide(with_backslashes(what.program));
  const std::wstring directory = wide(with_backslashes(what.directory.value_or(".")));
  std::wstring command_line = wide(what.command_line);
  std::wstring block = what.variables ? what.variables->block() : L"";
  const auto create = [&](const auto& function, auto... token) {
    PROCESS_INFORMATION started{};
    // Wine sometimes fails with ERROR_INTERNAL_ERROR when it is busy. No process has run in that
    // case, so it is safe to try again.
    constexpr int kMostTries = 3;
    for (int tries = 0; tries == 0 || (tries < kMostTries && started.hProcess == nullptr &&
                                       ::GetLastError() == ERROR_INTERNAL_ERROR);
         ++tries) {
      function(token..., program.c_str(), command_line.data(), nullptr, nullptr,
               inheritance.is_empty() ? FALSE : TRUE, flags,
               what.variables ? block.data() : nullptr,
               what.directory ? directory.c_str() : nullptr, &startup.StartupInfo, &started);
    }
    return std::pair(Handle(started.hProcess), Handle(started.hThread));
  };
  auto [process, thread] =
      what.token == nullptr ? create(::CreateProcessW) : create(::CreateProcessAsUserW, what.token);
  if (!process ||
      (what.job != nullptr && ::AssignProcessToJobObject(what.job, process.get()) == 0)) {
    const DWORD error = ::GetLastError();
    ::TerminateProcess(process.get(), 1);
    return system_failure("run", quote(what.program.native()), error);
  }
  ::ResumeThread(thread.get());
  return std::move(process);
}

bool has_ended(const Handle& process) {
  return ::WaitForSingleObject(process.get(), 0) != WAIT_TIMEOUT;
}

Result<Handle> make_job(JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits) {
  Handle job(::CreateJobObjectW(nullptr, nullptr));
  // A program that crashes must end, rather than wait for someone to close an error dialog.
  limits.BasicLimitInformation.LimitFlags |=
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  if (!job || ::SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                        sizeof limits) == 0) {
    return system_failure("make", "a Job Object");
  }
  return job;
}

}  // namespace drover::os
