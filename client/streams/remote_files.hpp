#pragma once

#include <string>

#include "client/streams/file_tree.hpp"
#include "client/streams/job_connection.hpp"

namespace drover::cli {

/// A job's files on another host, reached through its owner's helper there.
class RemoteFiles {
 public:
  /// A host that is away is tried again for `patience`, in all. Time without a server is not
  /// counted.
  RemoteFiles(Client& client, const AttemptId& attempt, std::string host, Duration patience);

  Result<Piece> read(JobFile item, uint32_t index, const std::string& relative, uint64_t offset);
  Result<> download(JobFile item, uint32_t index, const os::Path& to);
  Result<> upload(const PieceSource& from, JobFile item, uint32_t index);
  Result<> discard_kept();

  /// Reads a stream only if it waits on that host for its delivery.
  Result<Piece> read_spooled(JobFile item, uint64_t offset);
  /// Returns what its file then holds, if that host tells.
  Result<std::optional<Fingerprint>> deliver(const PieceSource& from, JobFile item, AttemptEnd end);
  /// Has the submit host fetch and deliver the output that nodes keep of the job.
  Result<> deliver_kept();

 private:
  template <class Expected>
  Result<Expected> call(const FileRequest& request);
  Result<HelperReply> ask(std::string body);

  Client* client_;
  Helper helper_;
  uint32_t attempt_;
  Duration patience_;
  ConnectedTime unanswered_;
};

}  // namespace drover::cli
