#include "client/streams/remote_files.hpp"

#include <algorithm>

namespace drover::frontend {
namespace {

/// Even a host that is connected may take a long time to sync a large file.
constexpr Duration kLeastWaitForAnswer = std::chrono::minutes(2);

}  // namespace

RemoteFiles::RemoteFiles(Client& client, const AttemptId& attempt, std::string host,
                         Duration patience)
    : client_(&client),
      helper_{Service::files, attempt.job, std::move(host)},
      attempt_(attempt.number),
      patience_(patience),
      unanswered_(client) {}

template <class Expected>
Result<Expected> RemoteFiles::call(const FileRequest& request) {
  return ask(encode(request)).and_then(expect_reply<Expected>);
}

Result<HelperReply> RemoteFiles::ask(std::string body) {
  const Ask question{helper_, std::move(body)};
  while (true) {
    DROVER_TRY(const CallTag tag, client_->send(question));
    std::optional<Response> response;
    while (!response && unanswered_.elapsed() < std::max(patience_, kLeastWaitForAnswer)) {
      DROVER_TRY(response, client_->poll(tag, os::steady_now() + ConnectedTime::kPollInterval));
    }
    if (!response) {
      return fail(Fault::unreachable, "{} does not answer", helper_.host);
    }
    Result<HelperReply> answer = helper_reply_in(std::move(*response));
    if (answer || answer.error().fault != Fault::unreachable) {
      unanswered_.restart();
      return answer;
    }
    if (unanswered_.elapsed() >= patience_) {
      return answer;
    }
    // This is only a pause before the next try.
    DROVER_CHECK(client_->poll(tag, os::steady_now() + 2 * ConnectedTime::kPollInterval));
  }
}

Result<Piece> RemoteFiles::read(JobFile item, uint32_t index, const std::string& relative,
                                uint64_t offset) {
  return call<Piece>({{item, index, attempt_}, relative, ReadPiece{offset}});
}

Result<> RemoteFiles::download(JobFile item, uint32_t index, const os::Path& to) {
  return copy_tree([&](const std::string& relative,
                       uint64_t offset) { return read(item, index, relative, offset); },
                   [&](const std::string& relative, const WritePiece& write) {
                     const os::AsJob rights;
                     return write_piece(to, relative, write);
                   });
}

Result<> RemoteFiles::upload(const PieceSource& from, JobFile item, uint32_t index) {
  return copy_tree(from, [&](const std::string& relative, WritePiece write) -> Result<> {
    DROVER_CHECK(call<Done>({{item, index, attempt_}, relative, std::move(write)}));
    return {};
  });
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
               ask(encode(FileRequest{{item, 0, attempt_}, relative, std::move(write)})));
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
  DROVER_CHECK(ask(""));
  return {};
}

Result<> RemoteFiles::discard_kept() {
  DROVER_CHECK(call<Done>({{JobFile::kept, 0, attempt_}, "", DiscardFiles{}}));
  return {};
}

}  // namespace drover::frontend
