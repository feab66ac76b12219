#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <vector>

#include "os/files.hpp"

// What all that calls Windows itself has in common.
namespace drover::os {

/// Owns a handle. Windows has two values for none, and this takes both.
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

/// Owns what Windows has allocated for its caller.
using LocalMemory = std::unique_ptr<void, decltype(&::LocalFree)>;

std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);
/// With backslashes, which cmd.exe and many other programs insist on.
std::string with_backslashes(const Path& path);

/// As failure(), for a code of Windows's.
tl::unexpected<Error> system_failure(std::string_view verb, std::string_view object,
                                     DWORD error = ::GetLastError());

/// A function that a library of the system's has, and its headers do not declare. Null if it has
/// not.
template <class Function>
Function* system_function(const char* name) {
  return reinterpret_cast<Function*>(
      reinterpret_cast<void (*)()>(::GetProcAddress(::GetModuleHandleW(L"ntdll"), name)));
}

bool is_wine();

/// Makes the standard streams speak UTF-8, byte for byte, for as long as it lives.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

 private:
  UINT code_page_ = ::GetConsoleOutputCP();
};

/// The arguments after the program's name.
std::vector<std::string> arguments_of(int argc, wchar_t** argv);

}  // namespace drover::os
