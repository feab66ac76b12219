#include "client/streams/remote_files.hpp"

#include <utility>

#include "client/streams/tree_transfer.hpp"

namespace drover::frontend {

RemoteFiles::RemoteFiles(Client& client, const AttemptId& attempt, std::string host,
                         Duration patience)
    : channel_(client, {Service::files, attempt.job, std::move(host)}, patience),
      attempt_(attempt.number) {}

template <class Expected>
Result<Expected> RemoteFiles::call(const FileRequest& request) {
  return channel_.ask(encode(request)).and_then(expect_reply<Expected>);
}

Result<Piece> RemoteFiles::read(JobFile item, uint32_t index, const std::string& relative,
                                uint64_t offset) {
  return call<Piece>({{item, index, attempt_}, relative, ReadPiece{offset}});
}

Result<> RemoteFiles::download(JobFile item, uint32_t index, const os::Path& to,
                               Durability durability) {
  return download_tree(channel_, {item, index, attempt_}, to, durability);
}

Result<> RemoteFiles::upload(const PieceSource& from, JobFile item, uint32_t index,
                             const StopCheck& should_stop) {
  return upload_tree(from, channel_, {item, index, attempt_}, should_stop);
}

Result<Piece> RemoteFiles::read_spooled(JobFile item, uint64_t offset) {
  return call<Piece>({{item, 0, attempt_}, "", ReadPiece{offset, true}});
}

Result<Piece> RemoteFiles::read_written(JobFile item, const Fingerprint& part, uint64_t offset) {
  return call<Piece>({{item, 0, attempt_}, "", ReadPiece{.offset = offset, .part = part}});
}

Result<std::optional<Fingerprint>> RemoteFiles::deliver(const PieceSource& from, JobFile item,
                                                        AttemptEnd end) {
  std::optional<Fingerprint> installed;
  DROVER_CHECK(copy_tree(from, [&](const std::string& relative, WritePiece write) -> Result<> {
    write.end = end;
    DROVER_TRY(HelperReply reply,
               channel_.ask(encode(FileRequest{{item, 0, attempt_}, relative, std::move(write)})));
    if (const auto* print = std::get_if<Fingerprint>(&reply)) {
      installed = *print;
    } else {
      DROVER_CHECK(expect_reply<Done>(std::move(reply)));
    }
    return {};
  }));
  return installed;
}

Result<> RemoteFiles::deliver_kept() {
  DROVER_CHECK(channel_.ask(""));
  return {};
}

Result<> RemoteFiles::discard_kept() {
  DROVER_CHECK(call<Done>({{JobFile::kept, 0, attempt_}, "", DiscardFiles{}}));
  return {};
}

}  // namespace drover::frontend
