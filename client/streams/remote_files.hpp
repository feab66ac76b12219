#pragma once

#include <string>

#include "client/streams/file_channel.hpp"
#include "client/streams/file_tree.hpp"

namespace drover::frontend {

/// Reads and writes a job's files on another host, through the helper of the job's owner there.
class RemoteFiles {
 public:
  /// `patience` is that of a FileChannel.
  RemoteFiles(Client& client, const AttemptId& attempt, std::string host, Duration patience);

  Result<Piece> read(JobFile item, uint32_t index, const std::string& relative, uint64_t offset);
  Result<> download(JobFile item, uint32_t index, const os::Path& to,
                    Durability durability = Durability::synced);
  Result<> upload(const PieceSource& from, JobFile item, uint32_t index,
                  const StopCheck& should_stop);
  Result<> discard_kept();

  /// Reads a stream only if it is spooled on that host, waiting for delivery.
  Result<Piece> read_spooled(JobFile item, uint64_t offset);
  /// Reads the file in which an attempt that is over has left this part of a stream.
  Result<Piece> read_written(JobFile item, const Fingerprint& part, uint64_t offset);
  /// Sends a stream to its output file. Returns the fingerprint of that file, if the host gives
  /// one.
  Result<std::optional<Fingerprint>> deliver(const PieceSource& from, JobFile item, AttemptEnd end);
  /// Asks the submit host to fetch and deliver the job's output that nodes have kept.
  Result<> deliver_kept();

 private:
  template <class Expected>
  Result<Expected> call(const FileRequest& request);

  FileChannel channel_;
  uint32_t attempt_;
};

}  // namespace drover::frontend
