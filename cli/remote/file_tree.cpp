#include "cli/remote/file_tree.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "transport/crypto.hpp"

namespace drover::cli {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kPieceSize = kibibytes(512);
constexpr size_t kNamesPerPiece = 2000;

Result<os::Path> path_below(os::Path root, const std::string& relative) {
  bool is_link = false;
  for (const std::string_view name :
       relative.empty() ? std::vector<std::string_view>{} : split(relative, '/')) {
    if (is_link || name.empty() || name == "." || name == ".." ||
        name.find('\0') != std::string_view::npos || relative.size() > limits::kPath.count) {
      return fail(Fault::forbidden, "{} is not a path inside the folder", quote(relative));
    }
    std::error_code ignored;
    is_link = fs::is_symlink(root /= name, ignored);
  }
  return root;
}

Result<Piece> read_folder(const os::Path& folder, uint64_t offset, mode_t mode,
                          const char* pattern = nullptr) {
  std::error_code error;
  std::vector<std::string> names;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const os::Path name = entry->path().filename();
    if (std::error_code ignored;
        !fs::is_other(entry->symlink_status(ignored)) &&
        (pattern == nullptr || ::fnmatch(pattern, name.c_str(), FNM_PERIOD) == 0)) {
      names.push_back(name);
    }
  }
  if (error) {
    return os::failure("read", folder.native(), error.value());
  }
  std::ranges::sort(names);
  names.erase(names.begin(),
              names.begin() + static_cast<ptrdiff_t>(std::min<uint64_t>(offset, names.size())));
  const bool is_last = names.size() <= kNamesPerPiece;
  names.resize(std::min(names.size(), kNamesPerPiece));
  return Piece{Piece::Kind::folder, offset, "", std::move(names), mode & ACCESSPERMS, is_last};
}

Result<> pour(const os::Path& draft, const os::Path& path, int flags, mode_t mode) {
  DROVER_TRY(const os::Fd from, os::open(draft, O_RDONLY));
  DROVER_TRY(const os::Fd to,
             os::open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_NONBLOCK | flags, mode));
  for (Piece piece{.is_last = false}; !piece.is_last;) {
    DROVER_TRY(piece, read_piece(from, draft, piece.offset + piece.bytes.size()));
    DROVER_CHECK(os::write_all(to.get(), path.native(), piece.bytes));
  }
  return ::fsync(to.get()) == 0 || errno == EINVAL ? Result<>{}
                                                   : os::failure("write", path.native());
}

Result<> write_file(const os::Path& draft, const os::Path& path, const Piece& piece,
                    Landing landing) {
  const os::Fd file(::open(draft.c_str(),
                           O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (piece.offset == 0 ? O_CREAT : 0),
                           S_IRUSR | S_IWUSR));
  if (!file || ::lseek(file.get(), static_cast<off_t>(piece.offset), SEEK_SET) < 0) {
    return os::failure("write", path.native());
  }
  DROVER_CHECK(os::write_all(file.get(), path.native(), piece.bytes));
  if (!piece.is_last) {
    return {};
  }
  const mode_t mode = piece.mode & ACCESSPERMS;
  if (std::error_code ignored;
      landing == Landing::append ||
      (landing == Landing::overwrite && fs::exists(fs::symlink_status(path, ignored)))) {
    DROVER_CHECK(pour(draft, path, landing == Landing::overwrite ? O_TRUNC : 0, mode));
  } else if (::fchmod(file.get(), mode) != 0 || ::fsync(file.get()) != 0 ||
             ::rename(draft.c_str(), path.c_str()) != 0) {
    return os::failure("write", path.native());
  }
  (void)os::sync_folder(path.parent_path());  // One may write to a folder that one cannot open.
  return {};
}

}  // namespace

Result<Piece> read_piece(const os::Fd& file, const os::Path& name, uint64_t offset) {
  struct stat facts{};
  ::fstat(file.get(), &facts);
  if (!S_ISREG(facts.st_mode)) {
    return fail(Fault::unsupported, "cannot copy {}: it is not a file, a folder or a link",
                printable(name.native()));
  }
  const auto size = static_cast<uint64_t>(facts.st_size);
  Piece piece{.offset = offset, .mode = facts.st_mode & ACCESSPERMS, .file_size = size};
  piece.bytes.resize(std::min(size - std::min(size, offset), kPieceSize.count));
  const ssize_t got =
      ::pread(file.get(), piece.bytes.data(), piece.bytes.size(), static_cast<off_t>(offset));
  if (got < 0) {
    return os::failure("read", name.native());
  }
  piece.bytes.resize(static_cast<size_t>(got));
  piece.is_last = got == 0 || offset + piece.bytes.size() >= size;
  return piece;
}

Result<Piece> read_piece(const os::Path& root, const std::string& relative, uint64_t offset) {
  DROVER_TRY(const os::Path path, path_below(root, relative));
  struct stat facts{};
  if ((relative.empty() ? ::stat : ::lstat)(path.c_str(), &facts) != 0) {
    return os::failure("read", path.native());
  }
  if (S_ISDIR(facts.st_mode)) {
    return read_folder(path, offset, facts.st_mode);
  }
  if (std::error_code ignored; S_ISLNK(facts.st_mode)) {
    return Piece{.kind = Piece::Kind::link, .bytes = fs::read_symlink(path, ignored)};
  }
  DROVER_TRY(const os::Fd file, os::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  return read_piece(file, path, offset);
}

Result<Piece> read_matches(const os::Path& pattern, const std::string& relative, uint64_t offset) {
  return relative.empty()
             ? read_folder(pattern.parent_path(), offset, S_IRWXU, pattern.filename().c_str())
             : read_piece(pattern.parent_path(), relative, offset);
}

Result<> write_piece(const os::Path& root, const std::string& relative, const WritePiece& write,
                     Landing landing) {
  const Piece& piece = write.piece;
  DROVER_TRY(const os::Path path, path_below(root, relative));
  const os::Path draft = path.parent_path() / fmt::format(".drover-{:016x}", write.upload.high);
  if (piece.kind == Piece::Kind::file) {
    Result<> written = write_file(draft, path, piece, landing);
    if (!written || piece.is_last) {
      ::unlink(draft.c_str());
    }
    return written;
  }
  if (landing != Landing::replace || (piece.kind == Piece::Kind::link && relative.empty())) {
    return fail(Fault::forbidden, "{} cannot be that kind of file", printable(path.native()));
  }
  if (piece.kind == Piece::Kind::folder) {
    const bool is_there = ::mkdir(path.c_str(), (piece.mode & ACCESSPERMS) | S_IRWXU) == 0 ||
                          (errno == EEXIST && fs::is_directory(path));
    return is_there ? Result<>{} : os::failure("create", path.native());
  }
  if (::symlink(piece.bytes.c_str(), draft.c_str()) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    const int error = errno;
    ::unlink(draft.c_str());
    return os::failure("create", path.native(), error);
  }
  return {};
}

Result<> copy_tree(const PieceSource& source, const PieceSink& sink, const std::string& relative) {
  const auto upload = random_id<UploadKey>();
  uint64_t offset = 0;
  Result<> first_failure;
  for (bool is_last = false; !is_last;) {
    DROVER_TRY(Piece piece, source(relative, offset));
    const std::vector<std::string> names = std::exchange(piece.names, {});
    offset += piece.bytes.size() + names.size();
    is_last = piece.is_last;
    DROVER_CHECK(sink(relative, {upload, std::move(piece)}));
    for (const std::string& name : names) {
      if (name.empty()) {
        return fail(Fault::malformed, "malformed message: a file has no name");
      }
      Result<> copied =
          copy_tree(source, sink, relative.empty() ? name : fmt::format("{}/{}", relative, name));
      if (!copied && copied.error().fault == Fault::unreachable) {
        return copied;
      }
      first_failure = first_failure ? std::move(copied) : std::move(first_failure);
    }
  }
  return first_failure;
}

}  // namespace drover::cli
