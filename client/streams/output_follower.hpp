#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "client/streams/job_output.hpp"
#include "client/streams/remote_files.hpp"

namespace drover::frontend {

/// Copies what a job has added to one of its streams since the last call, from wherever that is
/// now: a node's spool, the output file, or a file that was set aside.
class OutputFollower {
 public:
  using Sink = std::function<Result<>(std::string_view bytes)>;

  /// `attempt` is the earliest whose output is wanted.
  OutputFollower(Client& client, OutputFile file, uint32_t attempt, Sink sink);

  Result<> copy(const JobView& job);
  /// Copies a stretch of the job's file that also has other jobs' lines. It starts at `begin`, and
  /// ends where the job's own part does.
  Result<> copy_from(const JobView& job, uint64_t begin);
  /// Whether the job's node has the stream in its spool.
  bool is_in_spool(const JobView& job);

 private:
  [[nodiscard]] Stream stream() const { return file_.is_error ? Stream::error : Stream::output; }
  [[nodiscard]] JobFile item() const { return file_.is_error ? JobFile::error : JobFile::output; }
  [[nodiscard]] bool is_held_back(const JobView& job) const;
  [[nodiscard]] bool may_be_on_node(const JobView& job) const;
  [[nodiscard]] std::string path_in(const JobView& job) const;
  [[nodiscard]] RemoteFiles files_on(const std::string& host, const JobView& job) const;

  Result<> finish_earlier_attempts(const JobView& job);
  Result<> finish_attempt(const JobView& job);
  Result<bool> copy_spool(const JobView& job);
  Result<> copy_part(const JobView& job, const Fingerprint& part);
  Result<uint64_t> copy_written(const JobView& job, const Fingerprint& part, uint64_t from);
  Result<> copy_file(const JobView& job);
  Result<bool> copy_renamed(const AttemptId& attempt);
  Result<bool> finish_renamed_file(const JobView& job);
  Result<Piece> read_file(const JobView& job);

  Client* client_;
  OutputFile file_;
  uint32_t attempt_;
  Sink sink_;
  /// How far the stream has been copied. If it is spooled, this counts from the start of the
  /// attempt's own output, and otherwise from the start of the file.
  uint64_t offset_ = 0;
  bool is_spooled_ = false;
  bool is_from_node_ = false;  ///< Whether the job's node answered the latest read.
};

}  // namespace drover::frontend
