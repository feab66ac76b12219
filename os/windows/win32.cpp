#include "os/windows/win32.hpp"

#include <io.h>

#include <bit>

#include "core/base/text.hpp"

namespace drover::os {

HANDLE handle_of(const Fd& file) { return std::bit_cast<HANDLE>(::_get_osfhandle(file.get())); }

std::wstring wide(std::string_view text) {
  std::wstring converted(text.size(), L'\0');
  converted.resize(static_cast<size_t>(
      ::MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                            converted.data(), static_cast<int>(converted.size()))));
  return converted;
}

std::string narrow(std::wstring_view text) {
  constexpr size_t kMostBytesEach = 3;
  std::string converted(text.size() * kMostBytesEach, '\0');
  converted.resize(static_cast<size_t>(::WideCharToMultiByte(
      CP_UTF8, 0, text.data(), static_cast<int>(text.size()), converted.data(),
      static_cast<int>(converted.size()), nullptr, nullptr)));
  return converted;
}

std::string with_backslashes(const Path& path) { return replace_all(path.native(), "/", "\\"); }

tl::unexpected<Error> system_failure(std::string_view verb, std::string_view object, DWORD error) {
  std::wstring reason(kibibytes(1).count, L'\0');
  reason.resize(::FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
                                 nullptr, error, 0, reason.data(),
                                 static_cast<DWORD>(reason.size()), nullptr));
  reason.erase(reason.find_last_not_of(L".\r\n ") + 1);
  return fail(error == ERROR_DISK_FULL ? Fault::disk_full : Fault::system,
              "cannot {} {}: {} (error {})", verb, printable(object), printable(narrow(reason)),
              error);
}

bool is_wine() { return system_function<const char*()>("wine_get_version") != nullptr; }

std::vector<std::string> arguments_of(int argc, wchar_t** argv) {
  std::vector<std::string> arguments;
  std::transform(argv + 1, argv + argc, std::back_inserter(arguments), narrow);
  return arguments;
}

}  // namespace drover::os
