#include "client/streams/file_tree.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "os/file_systems.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

namespace fs = std::filesystem;

/// What msgpack adds to a name.
constexpr size_t kNameOverhead = 3;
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
    // On POSIX the listing itself shows a plain file, which saves a system call.
    std::error_code ignored;
    const bool is_file = !os::kIsWindows && entry->is_regular_file(ignored);
    if ((is_file || kind_of(entry->path(), false) != Kind::other) &&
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
  size_t fitting = 0;
  for (size_t bytes = 0; fitting < names.size() && bytes < kPieceSize.count; ++fitting) {
    bytes += names[fitting].size() + kNameOverhead;
  }
  const bool is_last = fitting == names.size();
  names.resize(fitting);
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
  if (piece.offset > 0 && piece.offset > os::facts_of(file).size) {
    return fail(Fault::wrong_state, "cannot write {}: a part of it has not arrived",
                printable(path.native()));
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

void remove_draft(const os::Path& draft) {
  std::error_code ignored;
  fs::remove(draft, ignored);
}

/// Writes a folder or a link.
Result<> write_other(const os::Path& path, const std::string& relative, const Piece& piece,
                     const UploadKey& upload) {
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
  const os::Path draft = draft_beside(path, upload);
  if (!os::make_link(piece.bytes, draft) || !os::rename(draft, path)) {
    const int error = errno;
    remove_draft(draft);
    return os::failure("create", path.native(), error);
  }
  return {};
}

/// Writes pieces below one root, and then gives all the files that are complete their names.
class TreeWriter {
 public:
  TreeWriter(const os::Path& root, Durability durability) : root_(&root), durability_(durability) {}

  void add(const std::string& relative, const Piece& piece, const UploadKey& upload) {
    note(path_below(*root_, relative).and_then([&](const os::Path& path) {
      return piece.kind == Piece::Kind::file ? add_file(path, piece, upload)
                                             : write_other(path, relative, piece, upload);
    }));
  }

  /// Returns the first error of all that was added.
  Result<> finish() {
    const bool syncs = durability_ == Durability::synced;
    const std::vector<int> errors = syncs ? os::sync_all(files_) : std::vector<int>(files_.size());
    std::set<std::string> folders;
    for (size_t i = 0; i < files_.size(); ++i) {
      const auto& [draft, path] = names_[i];
      if (errors[i] != 0 || !os::rename(draft, path)) {
        note(errors[i] != 0 ? os::failure("write", path.native(), errors[i])
                            : failure_to_name("write", path));
        remove_draft(draft);
      } else if (syncs) {
        folders.insert(os::Path(path.parent_path()).native());
      }
    }
    files_.clear();
    sync_folders(folders);
    return first_failure_;
  }

 private:
  Result<> add_file(const os::Path& path, const Piece& piece, const UploadKey& upload) {
    os::Path draft = draft_beside(path, upload);
    Result<os::Fd> file = add_to_draft(draft, path, piece);
    if (file && piece.is_last && !os::set_mode(*file, piece.mode & kAccessBits)) {
      file = os::failure("write", path.native());
    }
    if (!file) {
      if (file.error().fault != Fault::wrong_state) {
        remove_draft(draft);
      }
      return tl::unexpected(file.error());
    }
    if (piece.is_last) {
      files_.push_back(std::move(*file));
      names_.emplace_back(std::move(draft), path);
    } else if (durability_ == Durability::synced) {
      os::start_sync(*file);
    }
    return {};
  }

  /// A failure is ignored, because a user may be able to write to a folder but not to open it.
  static void sync_folders(const std::set<std::string>& folders) {
    std::vector<os::Fd> opened;
    for (const std::string& folder : os::kIsWindows ? std::set<std::string>{} : folders) {
      if (os::Fd one = os::try_open(folder.empty() ? "." : folder, O_RDONLY)) {
        opened.push_back(std::move(one));
      }
    }
    os::sync_all(opened);
  }

  void note(Result<> result) {
    if (first_failure_) {
      first_failure_ = std::move(result);
    }
  }

  const os::Path* root_;
  Durability durability_;
  std::vector<os::Fd> files_;
  std::vector<std::pair<os::Path, os::Path>> names_;  ///< The draft and the path of each file.
  Result<> first_failure_;
};

}  // namespace

size_t size_of(const Piece& piece) {
  size_t bytes = piece.bytes.size();
  for (const std::string& name : piece.names) {
    bytes += name.size() + kNameOverhead;
  }
  return bytes;
}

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

Pieces read_entries(const os::Path& root, std::span<const std::string> paths) {
  Pieces read;
  size_t bytes = 0;
  for (const std::string& path : paths.first(std::min(paths.size(), kEntriesPerBatch))) {
    if (Result<Piece> piece = read_piece(root, path, 0)) {
      bytes += size_of(*piece);
      read.pieces.emplace_back(std::move(*piece));
    } else {
      bytes += piece.error().message.size();
      read.pieces.emplace_back(std::move(piece.error()));
    }
    if (bytes >= kPieceSize.count) {
      break;
    }
  }
  return read;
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
    remove_draft(draft);
  }
  return installed;
}

Result<> write_piece(const os::Path& root, const std::string& relative, const WritePiece& write,
                     Durability durability) {
  TreeWriter writer(root, durability);
  writer.add(relative, write.piece, write.upload);
  return writer.finish();
}

Result<> write_entries(const os::Path& root, const WriteEntries& write, Durability durability) {
  if (write.entries.size() > kEntriesPerBatch) {
    return fail(Fault::over_limit, "a request may hold {} files", kEntriesPerBatch);
  }
  TreeWriter writer(root, durability);
  for (UploadKey upload = write.upload; const auto& [relative, piece] : write.entries) {
    writer.add(relative, piece, upload);
    ++upload.high;
  }
  return writer.finish();
}

void discard_draft(const os::Path& root, const std::string& relative, const UploadKey& upload) {
  if (const auto path = path_below(root, relative)) {
    remove_draft(draft_beside(*path, upload));
  }
}

Result<std::string> path_of_entry(const std::string& folder, const std::string& name) {
  if (name.empty()) {
    return fail(Fault::malformed, "malformed message: a file has no name");
  }
  return folder.empty() ? name : fmt::format("{}/{}", folder, name);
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
      DROVER_TRY(const std::string path, path_of_entry(relative, name));
      Result<> copied = copy_tree(source, sink, path);
      if (!copied && copied.error().fault == Fault::unreachable) {
        return copied;
      }
      first_failure = first_failure ? std::move(copied) : std::move(first_failure);
    }
  }
  return first_failure;
}

}  // namespace drover::frontend
