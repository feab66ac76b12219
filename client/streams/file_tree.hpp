#pragma once

#include <functional>
#include <span>
#include <string>

#include "client/streams/protocol.hpp"
#include "os/output_file.hpp"

namespace drover::frontend {

// Reads and writes a file, or a folder's whole contents, in pieces of bounded size. The path to the
// root may contain links. Below the root, links are copied as links and never followed, so a copy
// stays inside its root. Pipes, sockets and devices hold no data, and are left out.

inline constexpr Bytes kPieceSize = kibibytes(512);
/// The most entries in one request. Their files are all open at once while they are written.
inline constexpr size_t kEntriesPerBatch = 256;

/// About how many bytes a piece takes in a message.
size_t size_of(const Piece& piece);

Result<Piece> read_piece(const os::Path& root, const std::string& relative, uint64_t offset);
Result<Piece> read_piece(const os::Fd& file, const os::Path& name, uint64_t offset);

/// Reads the folder that `pattern` is in, as if it held only the names that match the pattern.
Result<Piece> read_matches(const os::Path& pattern, const std::string& relative, uint64_t offset);

/// Reads the first piece of each path, until they fill an answer.
Pieces read_entries(const os::Path& root, std::span<const std::string> paths);

/// Files need no sync in a folder that a crash would end anyway, such as a job's scratch folder.
enum class Durability : uint8_t { synced, unsynced };

/// A file gets its name only when it is complete and synced. A piece that comes before an earlier
/// one is refused with Fault::wrong_state, and may be written again later.
Result<> write_piece(const os::Path& root, const std::string& relative, const WritePiece& write,
                     Durability durability = Durability::synced);
/// The same for many entries, whose files are synced together. Returns the first error.
Result<> write_entries(const os::Path& root, const WriteEntries& write,
                       Durability durability = Durability::synced);
void discard_draft(const os::Path& root, const std::string& relative, const UploadKey& upload);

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

/// The path of a folder's entry. It fails for an empty name, which would be the folder itself.
Result<std::string> path_of_entry(const std::string& folder, const std::string& name);

using PieceSource = std::function<Result<Piece>(const std::string& relative, uint64_t offset)>;
using PieceSink = std::function<Result<>(const std::string& relative, WritePiece write)>;
/// Carries on past a file that cannot be copied, unless a host is unreachable. Returns the first
/// error.
Result<> copy_tree(const PieceSource& source, const PieceSink& sink,
                   const std::string& relative = "");

}  // namespace drover::frontend
