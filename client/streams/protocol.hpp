#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/job/staging.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover::cli {

// What clients and helpers say to each other through the server's relay. Any request may arrive
// twice, so each says where in its stream it stands.

// To a helper for tasks, or for a terminal.

using SessionKey = Id128<struct SessionKeyTag>;

struct WindowSize {
  uint16_t rows = 0;
  uint16_t columns = 0;
  DROVER_FIELDS(rows, columns)
};

/// Opens a session. Answered by Started.
struct StartTasks {
  std::vector<uint32_t> tasks;  ///< One copy of the program is started for each of these numbers.
  std::vector<std::string> arguments;
  std::vector<std::string> environment;  ///< The caller's. The node keeps what is particular to it.
  std::string directory;
  std::optional<WindowSize> terminal;
  bool has_input = false;
  DROVER_FIELDS(tasks, arguments, environment, directory, terminal, has_input)
};

/// Input for each of the tasks of the session. Answered once one of them has taken it all.
struct TaskInput {
  uint64_t offset = 0;
  std::string bytes;  ///< Empty: the input has ended.
  DROVER_FIELDS(offset, bytes)
};

/// Acknowledges the events before `from`. Answered by TaskEvents once there are more.
struct ReadTaskEvents {
  uint64_t from = 0;
  DROVER_FIELDS(from)
};

struct SignalTasks {
  int32_t signal = 0;
  DROVER_FIELDS(signal)
};

/// The client is still there.
struct Ping {};

struct TaskRequest {
  SessionKey session;
  std::variant<StartTasks, TaskInput, ReadTaskEvents, SignalTasks, WindowSize, Ping> operation;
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
  std::optional<int32_t> exit_code;  ///< Makes this the task's last event.
  DROVER_FIELDS(task, bytes, is_error, exit_code)
};

struct TaskEvents {
  std::vector<TaskEvent> events;
  DROVER_FIELDS(events)
};

// To a helper for files. A request never holds a full path: the helper takes that from the job, so
// a node can reach nothing on a submit host that the job's owner did not name. An empty request
// has the helper on a job's submit host deliver the output that nodes keep of it.

enum class JobFile : uint8_t { output, error, stage_in, stage_out, kept, kCount };

struct JobFileRef {
  JobFile item = JobFile::output;
  uint32_t index = 0;  ///< Among the job's transfers.
  uint32_t attempt = 0;
  DROVER_FIELDS(item, index, attempt)
};

struct Piece {
  enum class Kind : uint8_t { file, folder, link, kCount };
  Kind kind = Kind::file;
  uint64_t offset = 0;
  std::string bytes;               ///< Of a file, or a link's target.
  std::vector<std::string> names;  ///< In a folder.
  uint32_t mode = 0;
  bool is_last = true;
  uint64_t file_size = 0;
  DROVER_FIELDS(kind, offset, bytes, names, mode, is_last, file_size)
};

using UploadKey = Id128<struct UploadKeyTag>;

/// Answered by a Piece.
struct ReadPiece {
  uint64_t offset = 0;
  bool is_spooled_only = false;  ///< For a stream, whose proper file is then not read instead.
  DROVER_FIELDS(offset, is_spooled_only)
};

struct WritePiece {
  UploadKey upload;
  Piece piece;
  /// For a stream. With it, the last piece is answered by a Fingerprint where there is one.
  std::optional<AttemptEnd> end;
  DROVER_FIELDS(upload, piece, end)
};

struct DiscardFiles {};

struct FileRequest {
  JobFileRef tree;
  std::string relative;  ///< Empty: the tree's root.
  std::variant<ReadPiece, WritePiece, DiscardFiles> operation;
  DROVER_FIELDS(tree, relative, operation)
};

using HelperReply = std::variant<Error, Done, Started, TaskEvents, Piece, Fingerprint>;

/// What the helper said, or why the server could not bring it the question.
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

}  // namespace drover::cli
