#pragma once

#include <functional>
#include <string>

#include "cli/remote/protocol.hpp"
#include "os/files.hpp"

namespace drover::cli {

// A file or a folder's whole contents, in pieces of bounded size. The root may be reached through
// links. Below it links are copied as links and never followed, so a copy stays inside its root.
// Pipes, sockets and devices hold no data, and are left out.

Result<Piece> read_piece(const os::Path& root, const std::string& relative, uint64_t offset);
Result<Piece> read_piece(const os::Fd& file, const os::Path& name, uint64_t offset);

/// The folder of `pattern`, as if it held only the names that match its last part.
Result<Piece> read_matches(const os::Path& pattern, const std::string& relative, uint64_t offset);

/// What becomes of a file that is there already, once all of the new one has come.
enum class Landing : uint8_t { replace, overwrite, append };

/// A file takes its name only when it is whole and synced.
Result<> write_piece(const os::Path& root, const std::string& relative, const WritePiece& write,
                     Landing landing = Landing::replace);

using PieceSource = std::function<Result<Piece>(const std::string& relative, uint64_t offset)>;
using PieceSink = std::function<Result<>(const std::string& relative, WritePiece write)>;
/// Goes on past a file that cannot be copied, unless a host is unreachable. Returns the first
/// error.
Result<> copy_tree(const PieceSource& source, const PieceSink& sink,
                   const std::string& relative = "");

}  // namespace drover::cli
