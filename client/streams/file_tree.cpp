#include "client/streams/file_tree.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kPieceSize = kibibytes(512);
constexpr size_t kNamesPerPiece = 2000;
constexpr mode_t kAccessBits = 0777;

using Kind = os::FileFacts::Kind;

Kind kind_of(const os::Path& path, bool follows_link) {
  return os::facts_of(path, follows_link).value_or(os::FileFacts{}).kind;
}

tl::unexpected<Error> failure_to_name(std::string_view verb, const os::Path& path) {
  return os::kIsWindows && errno == EILSEQ ? fail(Fault::conflict,
                                                  "cannot {} {}: another name there differs from "
                                                  "it only in letter case; rename one",
                                                  verb, printable(path.native()))
                                           : os::failure(verb, path.native());
}

Result<os::Path> path_below(os::Path root, const std::string& relative) {
  bool is_link = false;
  for (const std::string_view name :
       relative.empty() ? std::vector<std::string_view>{} : split(relative, '/')) {
    if (is_link || !os::is_entry_name(name) || relative.size() > limits::kPath.count) {
      return fail(Fault::forbidden, "{} is not a path inside the folder{}", quote(relative),
                  os::kIsWindows ? ", or has a name that Windows does not allow" : "");
    }
    root = root / name;
    is_link = kind_of(root, false) == Kind::link;
  }
  return root;
}

Result<Piece> read_folder(const os::Path& folder, uint64_t offset, mode_t mode,
                          const std::optional<std::string>& pattern = {}) {
  std::error_code error;
  std::vector<std::string> names;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const os::Path name = entry->path().filename();
    if (kind_of(entry->path(), false) != Kind::other &&
        (!pattern || os::matches_pattern(name, *pattern, true))) {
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
  return Piece{Piece::Kind::folder, offset, "", std::move(names), mode, is_last};
}

Result<> append_draft(const os::Fd& from, const os::Path& draft, const os::OpenOutput& to) {
  for (Piece piece{.is_last = false}; !piece.is_last;) {
    DROVER_TRY(piece, read_piece(from, draft, piece.offset + piece.bytes.size()));
    DROVER_CHECK(os::write_all(to.file.get(), to.path.native(), piece.bytes));
  }
  return os::sync(to.file) ? Result<>{} : os::failure("write", to.path.native());
}

Result<os::Fd> add_to_draft(const os::Path& draft, const os::Path& path, const Piece& piece) {
  os::Fd file = os::try_open(draft, O_WRONLY | O_NOFOLLOW | (piece.offset == 0 ? O_CREAT : 0));
  if (!file || ::lseek(file.get(), static_cast<off_t>(piece.offset), SEEK_SET) < 0) {
    return os::failure("write", path.native());
  }
  DROVER_CHECK(os::write_all(file.get(), path.native(), piece.bytes));
  return file;
}

Result<> put_in_place(const os::Fd& file, const os::Path& draft, const os::Path& path,
                      mode_t mode) {
  if (!os::set_mode(file, mode) || !os::sync(file) || !os::rename(draft, path)) {
    return failure_to_name("write", path);
  }
  // A failure is ignored, because a user may be able to write to a folder but not to open it.
  (void)os::sync_folder(path.parent_path());
  return {};
}

Result<> write_file(const os::Path& draft, const os::Path& path, const Piece& piece) {
  DROVER_TRY(const os::Fd file, add_to_draft(draft, path, piece));
  return piece.is_last ? put_in_place(file, draft, path, piece.mode & kAccessBits) : Result<>{};
}

}  // namespace

Result<Piece> read_piece(const os::Fd& file, const os::Path& name, uint64_t offset) {
  const auto [kind, mode, size] = os::facts_of(file);
  if (kind != Kind::file) {
    return fail(Fault::unsupported, "cannot copy {}: it is not a file, a folder or a link",
                printable(name.native()));
  }
  auto bytes = os::read_at(file, offset, std::min(size - std::min(size, offset), kPieceSize.count));
  if (!bytes) {
    return os::failure("read", name.native());
  }
  const bool is_last = bytes->empty() || offset + bytes->size() >= size;
  return Piece{.offset = offset,
               .bytes = std::move(*bytes),
               .mode = mode,
               .is_last = is_last,
               .file_size = size};
}

Result<Piece> read_piece(const os::Path& root, const std::string& relative, uint64_t offset) {
  DROVER_TRY(const os::Path path, path_below(root, relative));
  const auto facts = os::facts_of(path, relative.empty());
  if (!facts) {
    return os::failure("read", path.native());
  }
  if (facts->kind == Kind::folder) {
    return read_folder(path, offset, facts->mode);
  }
  if (facts->kind == Kind::link) {
    std::error_code error;
    const os::Path target = fs::read_symlink(path, error);
    return error ? os::failure("copy the link", path.native(), error.value())
                 : Result<Piece>({.kind = Piece::Kind::link, .bytes = target});
  }
  DROVER_TRY(const os::Fd file, os::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  return read_piece(file, path, offset);
}

Result<Piece> read_matches(const os::Path& pattern, const std::string& relative, uint64_t offset) {
  return relative.empty()
             ? read_folder(pattern.parent_path(), offset, S_IRWXU, pattern.filename().native())
             : read_piece(pattern.parent_path(), relative, offset);
}

OutputDelivery delivery_for(const JobView& job, Stream stream) {
  const auto& [id, definition, status] = job;
  const Command& command = definition.spec.command;
  return {plan_output(command, stream,
                      {{id, status.attempts},
                       definition.owner,
                       definition.first_of_submission,
                       status.is_first_run(),
                       status.checkpoints > 0}),
          static_cast<mode_t>(command.umask.value_or(0022U) & kAccessBits)};
}

os::Path draft_beside(const os::Path& path, const UploadKey& upload) {
  return path.parent_path() / fmt::format(".drover-{:016x}", upload.high);
}

Result<std::optional<Fingerprint>> install_output(const os::Path& draft, const os::Path& path,
                                                  const OutputDelivery& delivery) {
  DROVER_TRY(const os::Fd from, os::open(draft, O_RDWR | O_NOFOLLOW));
  if (delivery.plan.mode == OutputPlan::Mode::truncate && !os::facts_of(path, false)) {
    DROVER_CHECK(put_in_place(from, draft, path, 0666U & ~delivery.umask));
    return os::fingerprint(from, 0);
  }
  const os::OpenOutput to = os::open_output(path, delivery.plan, delivery.umask, O_NONBLOCK);
  if (!to.file) {
    return failure_to_name("write", path);
  }
  DROVER_CHECK(append_draft(from, draft, to));
  (void)os::sync_folder(path.parent_path());
  const os::Fd result = os::try_open(to.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return result ? os::fingerprint(result, to.begin) : std::nullopt;
}

Result<std::optional<Fingerprint>> write_output_piece(const os::Path& path, const WritePiece& write,
                                                      const OutputDelivery& delivery) {
  const Piece& piece = write.piece;
  if (piece.kind != Piece::Kind::file) {
    return fail(Fault::forbidden, "{} cannot be that kind of file", printable(path.native()));
  }
  if (!os::make_folders_above(path, delivery.umask)) {
    return os::failure("make the folder for", path.native());
  }
  const os::Path draft = draft_beside(path, write.upload);
  auto installed = add_to_draft(draft, path, piece).and_then([&](const os::Fd& /*file*/) {
    return piece.is_last ? install_output(draft, path, delivery) : std::optional<Fingerprint>();
  });
  if (!installed || piece.is_last) {
    std::error_code ignored;
    fs::remove(draft, ignored);
  }
  return installed;
}

Result<> write_piece(const os::Path& root, const std::string& relative, const WritePiece& write) {
  const Piece& piece = write.piece;
  DROVER_TRY(const os::Path path, path_below(root, relative));
  const os::Path draft = draft_beside(path, write.upload);
  std::error_code ignored;
  if (piece.kind == Piece::Kind::file) {
    Result<> written = write_file(draft, path, piece);
    if (!written || piece.is_last) {
      fs::remove(draft, ignored);
    }
    return written;
  }
  if (piece.kind == Piece::Kind::link && relative.empty()) {
    return fail(Fault::forbidden, "{} cannot be that kind of file", printable(path.native()));
  }
  if (piece.kind == Piece::Kind::folder) {
    const bool is_there = os::make_folder(path, (piece.mode & kAccessBits) | S_IRWXU) ||
                          (errno == EEXIST && fs::is_directory(path));
    return is_there ? Result<>{} : failure_to_name("create", path);
  }
  if (os::kIsWindows) {
    return fail(Fault::unsupported,
                "{} is a link, which cannot be copied to Windows; put a copy in its place",
                quote(relative));
  }
  if (!os::make_link(piece.bytes, draft) || !os::rename(draft, path)) {
    const int error = errno;
    fs::remove(draft, ignored);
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

}  // namespace drover::frontend
