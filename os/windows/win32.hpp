#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <vector>

#include "os/files.hpp"

// Helpers for all the code that calls the Windows API.
namespace drover::os {

/// Owns a handle. Windows has two values that mean "no handle", and this accepts both.
class Handle {
 public:
  Handle() = default;
  explicit Handle(HANDLE handle) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}

  [[nodiscard]] HANDLE get() const { return handle_.get(); }
  HANDLE release() { return handle_.release(); }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  struct Close {
    void operator()(HANDLE handle) const { ::CloseHandle(handle); }
  };
  std::unique_ptr<void, Close> handle_;
};

HANDLE handle_of(const Fd& file);

/// Owns memory that Windows has allocated for its caller.
using LocalMemory = std::unique_ptr<void, decltype(&::LocalFree)>;

std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);
/// Returns the path with backslashes, which cmd.exe and many other programs need.
std::string with_backslashes(const Path& path);

/// Like failure(), but for a Windows error code.
tl::unexpected<Error> system_failure(std::string_view verb, std::string_view object,
                                     DWORD error = ::GetLastError());

/// Looks up a function in ntdll that the system's headers do not declare. Returns null if there is
/// none.
template <class Function>
Function* system_function(const char* name) {
  return reinterpret_cast<Function*>(
      reinterpret_cast<void (*)()>(::GetProcAddress(::GetModuleHandleW(L"ntdll"), name)));
}

bool is_wine();

/// While this object lives, the standard streams carry UTF-8, with no translation of line ends.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

 private:
  UINT code_page_ = ::GetConsoleOutputCP();
};

/// Returns the arguments that follow the program's name.
std::vector<std::string> arguments_of(int argc, wchar_t** argv);

}  // namespace drover::os
