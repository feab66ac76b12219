#include "os/files.hpp"

#include <io.h>

#include "core/base/text.hpp"
#include "os/windows/rights.hpp"

// This must come after windows.h.
#include <shlwapi.h>

namespace drover::os {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Sets errno if the call has failed.
bool worked(BOOL result) {
  if (result == 0) {
    errno =
        std::system_category().default_error_condition(static_cast<int>(::GetLastError())).value();
  }
  return result != 0;
}

DWORD access_for(int flags) {
  if ((flags & O_APPEND) != 0 && (flags & O_TRUNC) == 0) {
    return FILE_GENERIC_WRITE & ~FILE_WRITE_DATA;
  }
  return ((flags & O_WRONLY) == 0 ? GENERIC_READ : 0) |
         ((flags & (O_WRONLY | O_RDWR)) != 0 ? GENERIC_WRITE : 0);
}

DWORD disposition_for(int flags) {
  if ((flags & O_CREAT) == 0) {
    return (flags & O_TRUNC) != 0 ? TRUNCATE_EXISTING : OPEN_EXISTING;
  }
  const DWORD if_there = (flags & O_TRUNC) != 0 ? CREATE_ALWAYS : OPEN_ALWAYS;
  return (flags & O_EXCL) != 0 ? CREATE_NEW : if_there;
}

FileFacts facts_in(HANDLE opened) {
  using enum FileFacts::Kind;
  BY_HANDLE_FILE_INFORMATION facts{};
  if (::GetFileType(opened) != FILE_TYPE_DISK ||
      ::GetFileInformationByHandle(opened, &facts) == 0) {
    return {};
  }
  // Cloud placeholders and deduplicated files are reparse points too, but they are not links.
  FILE_ATTRIBUTE_TAG_INFO tag{};
  const bool is_link =
      (facts.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
      ::GetFileInformationByHandleEx(opened, FileAttributeTagInfo, &tag, sizeof tag) != 0 &&
      IsReparseTagNameSurrogate(tag.ReparseTag);
  const FileFacts::Kind plain =
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? folder : file;
  return {is_link ? link : plain, S_IRWXU,
          (uint64_t{facts.nFileSizeHigh} << 32U) | facts.nFileSizeLow};
}

OVERLAPPED at_offset(uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  return place;
}

/// Whether the folder already has this name in another letter case, which Windows treats as the
/// same name. If so, it sets errno.
bool has_case_variant(const Path& path) {
  WIN32_FIND_DATAW found{};
  HANDLE search = ::FindFirstFileW(path.c_str(), &found);
  const bool has_one = search != INVALID_HANDLE_VALUE && ::FindClose(search) != 0 &&
                       path.filename().wstring() != &found.cFileName[0];
  errno = has_one ? EILSEQ : errno;
  return has_one;
}

/// Locks a byte far past the pid, so that the pid stays readable.
bool lock(const Fd& file, DWORD flags) {
  OVERLAPPED place = at_offset(kibibytes(1024).count);
  return ::LockFileEx(handle_of(file), flags | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place) != 0;
}

}  // namespace

Fd try_open(const Path& path, int flags, mode_t /*mode*/) {
  Handle file(::CreateFileW(path.c_str(), access_for(flags), kShareAll, nullptr,
                            disposition_for(flags),
                            (flags & O_NOFOLLOW) != 0 ? FILE_FLAG_OPEN_REPARSE_POINT : 0, nullptr));
  return worked(file ? TRUE : FALSE)
             ? Fd(::_open_osfhandle(reinterpret_cast<intptr_t>(file.release()),
                                    O_BINARY | O_NOINHERIT))
             : Fd();
}

std::optional<FileFacts> facts_of(const Path& path, bool follows_link) {
  const Handle file(::CreateFileW(
      path.c_str(), FILE_READ_ATTRIBUTES, kShareAll, nullptr, OPEN_EXISTING,
      FILE_FLAG_BACKUP_SEMANTICS | (follows_link ? 0 : FILE_FLAG_OPEN_REPARSE_POINT), nullptr));
  return worked(file ? TRUE : FALSE) ? std::optional(facts_in(file.get())) : std::nullopt;
}

FileFacts facts_of(const Fd& file) { return facts_in(handle_of(file)); }

std::optional<std::string> read_at(const Fd& file, uint64_t offset, size_t most_bytes) {
  std::string bytes(most_bytes, '\0');
  OVERLAPPED place = at_offset(offset);
  DWORD got = 0;
  if (!worked(::ReadFile(handle_of(file), bytes.data(), static_cast<DWORD>(bytes.size()), &got,
                         &place)) &&
      ::GetLastError() != ERROR_HANDLE_EOF) {
    return std::nullopt;
  }
  bytes.resize(got);
  return bytes;
}

bool sync(const Fd& file) {
  return ::GetFileType(handle_of(file)) != FILE_TYPE_DISK ||
         worked(::FlushFileBuffers(handle_of(file)));
}

// These have nothing to do: a file inherits the rights of its folder, and rename() writes through.
bool set_mode(const Fd& /*file*/, mode_t /*mode*/) { return true; }
Result<> set_mode(const Path& /*path*/, mode_t /*mode*/) { return {}; }
Result<> sync_folder(const Path& /*folder*/) { return {}; }

bool rename(const Path& from, const Path& to) {
  return !has_case_variant(to) &&
         worked(::MoveFileExW(from.c_str(), to.c_str(),
                              MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
}

bool make_folder(const Path& folder, mode_t /*mode*/) {
  return !has_case_variant(folder) && worked(::CreateDirectoryW(folder.c_str(), nullptr));
}

Result<> make_private_folder(const Path& folder) {
  return make_guarded_folder(folder, kOwnerRights);
}

bool make_link(const std::string& /*target*/, const Path& /*link*/) {
  errno = ENOTSUP;
  return false;
}

bool is_entry_name(std::string_view name) {
  const std::string stem = lowercase(trim(cut(name, '.').first));
  const bool is_device = is_one_of(stem, "con prn aux nul conin$ conout$") ||
                         (stem.size() == 4 && is_one_of(stem.substr(0, 3), "com lpt") &&
                          starts_with_digit(stem.substr(3)));
  // Windows drops dots and blanks from the end of a name.
  return !name.empty() && !is_device && !name.ends_with('.') && !name.ends_with(' ') &&
         std::ranges::none_of(name, [](unsigned char c) {
           return c < ' ' || std::string_view(R"(\/:*?"<>|)").find(static_cast<char>(c)) !=
                                 std::string_view::npos;
         });
}

bool matches_pattern(const std::string& name, const std::string& pattern, bool hides_dot_files) {
  return (!hides_dot_files || !name.starts_with('.') || pattern.starts_with('.')) &&
         ::PathMatchSpecW(wide(name).c_str(), wide(pattern).c_str()) != 0;
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  const Path folder = Path(pattern).parent_path();
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? Path(".") : folder, ignored)) {
    if (const Path name = entry.path().filename();
        matches_pattern(name, Path(pattern).filename(), true)) {
      paths.push_back(folder / name);
    }
  }
  std::ranges::sort(paths);
  return paths;
}

Result<PidFile> PidFile::acquire(const Path& path) {
  DROVER_TRY(Fd file, open(path, O_RDWR | O_CREAT));
  if (!lock(file, LOCKFILE_EXCLUSIVE_LOCK)) {
    return fail(Fault::busy, "another {} is already running in {}", path.stem().string(),
                path.parent_path().native());
  }
  DROVER_CHECK(
      write_all(file.get(), path.native(), fmt::format("{:<10}\n", ::GetCurrentProcessId())));
  return PidFile(std::move(file));
}

std::optional<pid_t> PidFile::holder(const Path& path) {
  const Fd file = try_open(path, O_RDONLY);
  if (!file || lock(file, 0)) {
    return std::nullopt;
  }
  return parse_integer<pid_t>(trim(read_at(file, 0, 16).value_or(""))).value_or(0);
}

}  // namespace drover::os
