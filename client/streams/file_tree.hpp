#pragma once

#include <functional>
#include <string>

#include "client/streams/protocol.hpp"
#include "os/output_file.hpp"

namespace drover::frontend {

// Reads and writes a file, or a folder's whole contents, in pieces of bounded size. The path to the
// root may contain links. Below the root, links are copied as links and never followed, so a copy
// stays inside its root. Pipes, sockets and devices hold no data, and are left out.

Result<Piece> read_piece(const os::Path& root, const std::string& relative, uint64_t offset);
Result<Piece> read_piece(const os::Fd& file, const os::Path& name, uint64_t offset);

/// Reads the folder that `pattern` is in, as if it held only the names that match the pattern.
Result<Piece> read_matches(const os::Path& pattern, const std::string& relative, uint64_t offset);

/// A file gets its name only when it is complete and synced.
Result<> write_piece(const os::Path& root, const std::string& relative, const WritePiece& write);

/// How a delivered stream is put into its output file.
struct OutputDelivery {
  OutputPlan plan;
  mode_t umask = 0;
};

/// How to deliver a stream of the job's latest attempt.
OutputDelivery delivery_for(const JobView& job, Stream stream);

/// The hidden file in which the pieces of a file are gathered, called its draft.
os::Path draft_beside(const os::Path& path, const UploadKey& upload);
/// Moves or copies a complete stream from its draft into its output file.
Result<std::optional<Fingerprint>> install_output(const os::Path& draft, const os::Path& path,
                                                  const OutputDelivery& delivery);
/// Adds a piece to a stream's draft, and installs the draft after the last piece.
Result<std::optional<Fingerprint>> write_output_piece(const os::Path& path, const WritePiece& write,
                                                      const OutputDelivery& delivery);

using PieceSource = std::function<Result<Piece>(const std::string& relative, uint64_t offset)>;
using PieceSink = std::function<Result<>(const std::string& relative, WritePiece write)>;
/// Carries on past a file that cannot be copied, unless a host is unreachable. Returns the first
/// error.
Result<> copy_tree(const PieceSource& source, const PieceSink& sink,
                   const std::string& relative = "");

}  // namespace drover::frontend
