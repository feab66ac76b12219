#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/job/staging.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover::frontend {

// The messages between clients and helpers, which the server relays. A helper is a `drover-courier`
// process that runs as a job's owner on some host. Any request may arrive twice, so each one says
// which position in its stream it refers to.

// Requests to a helper that runs tasks or a terminal.

using SessionKey = Id128<struct SessionKeyTag>;

struct WindowSize {
  uint16_t rows = 0;
  uint16_t columns = 0;
  DROVER_FIELDS(rows, columns)
};

/// Opens a session. The answer is Started.
struct StartTasks {
  std::vector<uint32_t> tasks;  ///< One copy of the program is started for each of these numbers.
  std::vector<std::string> arguments;
  /// The caller's variables. The helper replaces those that describe a node.
  std::vector<std::string> environment;
  std::string directory;
  std::optional<WindowSize> terminal;
  bool has_input = false;
  DROVER_FIELDS(tasks, arguments, environment, directory, terminal, has_input)
};

/// Input for every task of the session. It is answered once one of the tasks has read all of it.
struct TaskInput {
  uint64_t offset = 0;
  std::string bytes;  ///< An empty string means that the input has ended.
  DROVER_FIELDS(offset, bytes)
};

/// Acknowledges the events before `from`, and asks for more. The answer is TaskEvents, once there
/// are any.
struct ReadTaskEvents {
  uint64_t from = 0;
  DROVER_FIELDS(from)
};

struct SignalTasks {
  int32_t signal = 0;
  DROVER_FIELDS(signal)
};

/// Tells the helper that the client is still there.
struct Ping {};

/// Has the node start the job's step manager, which then calls the first node. It needs no session.
struct OpenSteps {};

struct TaskRequest {
  SessionKey session;
  std::variant<StartTasks, TaskInput, ReadTaskEvents, SignalTasks, WindowSize, Ping, OpenSteps>
      operation;
  DROVER_FIELDS(session, operation)
};

struct Started {
  std::optional<Duration> ping_interval;
  DROVER_FIELDS(ping_interval)
};

struct TaskEvent {
  uint32_t task = 0;
  std::string bytes;
  bool is_error = false;
  std::optional<int32_t> exit_code;  ///< If it is set, this is the task's last event.
  DROVER_FIELDS(task, bytes, is_error, exit_code)
};

struct TaskEvents {
  std::vector<TaskEvent> events;
  DROVER_FIELDS(events)
};

// Requests to a helper that serves files. A request never holds a full path. The helper takes the
// path from the job, so a node can reach nothing on a submit host that the job's owner did not
// name.
//
// An empty request asks the helper on a job's submit host to deliver the output that nodes have
// kept.

enum class JobFile : uint8_t { output, error, stage_in, stage_out, kept, kCount };

/// Names one of a job's files or folders, which is the root of what a request can reach.
struct JobFileRef {
  JobFile item = JobFile::output;
  uint32_t index = 0;  ///< The position in the job's list of files to stage in or out.
  uint32_t attempt = 0;
  DROVER_FIELDS(item, index, attempt)
};

/// A part of a file or of a folder's listing, or a whole link.
struct Piece {
  enum class Kind : uint8_t { file, folder, link, kCount };
  Kind kind = Kind::file;
  uint64_t offset = 0;
  std::string bytes;               ///< A part of a file, or the target of a link.
  std::vector<std::string> names;  ///< The entries of a folder.
  uint32_t mode = 0;
  bool is_last = true;
  uint64_t file_size = 0;
  DROVER_FIELDS(kind, offset, bytes, names, mode, is_last, file_size)
};

using UploadKey = Id128<struct UploadKeyTag>;

/// The answer is a Piece.
struct ReadPiece {
  uint64_t offset = 0;
  /// For a stream, this fails if nothing is spooled, instead of reading the output file.
  bool is_spooled_only = false;
  /// For a stream, this reads no spool file. It reads the output file, or the file that holds this
  /// part if the output file has been renamed.
  std::optional<Fingerprint> part;
  DROVER_FIELDS(offset, is_spooled_only, part)
};

struct WritePiece {
  UploadKey upload;
  Piece piece;
  /// It is set for a stream. The last piece is then answered by a Fingerprint, if the file has one.
  std::optional<AttemptEnd> end;
  DROVER_FIELDS(upload, piece, end)
};

struct DiscardFiles {};

// A helper of release 0.1.0 refuses the following requests as malformed.

/// Asks for the first piece of each of these paths below the root. The answer is Pieces.
struct ReadEntries {
  std::vector<std::string> paths;
  DROVER_FIELDS(paths)
};

/// A piece or an error for as many of the paths as fit in one answer, which is at least one.
struct Pieces {
  std::vector<std::variant<Error, Piece>> pieces;
  DROVER_FIELDS(pieces)
};

/// A folder, a link, or a file that fits in one piece.
struct Entry {
  std::string relative;
  Piece piece;
  DROVER_FIELDS(relative, piece)
};

/// The answer is the first error, if there is one. The other entries are written all the same.
struct WriteEntries {
  UploadKey upload;
  std::vector<Entry> entries;
  DROVER_FIELDS(upload, entries)
};

/// Removes what has arrived of a file that will not be completed.
struct DiscardDraft {
  UploadKey upload;
  DROVER_FIELDS(upload)
};

struct FileRequest {
  JobFileRef tree;
  std::string relative;  ///< The path below the root. It is empty for the root itself.
  std::variant<ReadPiece, WritePiece, DiscardFiles, ReadEntries, WriteEntries, DiscardDraft>
      operation;
  DROVER_FIELDS(tree, relative, operation)
};

using HelperReply = std::variant<Error, Done, Started, TaskEvents, Piece, Fingerprint, Pieces>;

/// Returns the helper's reply, or why the server could not pass the request to the helper.
Result<HelperReply> helper_reply_in(Response response);

template <class Expected>
Result<Expected> expect_reply(HelperReply reply) {
  auto* expected = std::get_if<Expected>(&reply);
  return expected != nullptr ? Result<Expected>(std::move(*expected))
                             : fail(Fault::malformed, "a helper's answer is of the wrong kind");
}

template <class Expected>
Result<Expected> expect_from_helper(Response response) {
  return helper_reply_in(std::move(response)).and_then(expect_reply<Expected>);
}

}  // namespace drover::frontend
