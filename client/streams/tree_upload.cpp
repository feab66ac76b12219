#include <map>
#include <set>
#include <utility>

#include "client/streams/tree_transfer.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

constexpr Duration kLongestCleaning = std::chrono::seconds(2);

/// Takes the pieces of a tree in order, and sends them without waiting for each answer.
class TreeUpload {
 public:
  TreeUpload(FileChannel& channel, const JobFileRef& tree, const StopCheck& should_stop)
      : channel_(&channel), window_(channel, should_stop), tree_(tree) {}

  Result<> run(const PieceSource& from) {
    Result<> read = copy_tree(from, [this](const std::string& relative, WritePiece write) {
      return add(relative, std::move(write));
    });
    const bool is_cut_off = !read && read.error().fault == Fault::unreachable;
    const Result<> sent = is_cut_off ? read : finish();
    discard_unfinished();
    return sent.and_then([&] { return first_failure_; }).and_then([&] { return read; });
  }

 private:
  Result<> add(const std::string& relative, WritePiece write) {
    const Piece& piece = write.piece;
    if (piece.kind != Piece::Kind::file || (piece.offset == 0 && piece.is_last)) {
      batch_bytes_ += relative.size() + size_of(piece);
      batch_.push_back({relative, std::move(write.piece)});
      const bool is_full = batch_.size() == kEntriesPerBatch || batch_bytes_ >= kPieceSize.count;
      return is_full ? send_batch() : Result<>{};
    }
    const UploadKey upload = write.upload;
    if (failed_.contains(upload)) {
      return first_failure_;
    }
    DROVER_CHECK(send_batch());  // It may hold this file's folder.
    unfinished_.emplace(upload, relative);
    const bool is_last = piece.is_last;
    return send({tree_, relative, std::move(write)},
                [this, upload, is_last](const Result<HelperReply>& reply) {
                  if (!note(reply)) {
                    failed_.insert(upload);
                  } else if (is_last) {
                    unfinished_.erase(upload);
                  }
                });
  }

  Result<> send_batch() {
    if (batch_.empty()) {
      return {};
    }
    batch_bytes_ = 0;
    return send({tree_, "", WriteEntries{random_id<UploadKey>(), std::exchange(batch_, {})}},
                [this](const Result<HelperReply>& reply) { note(reply); });
  }

  Result<> send(const FileRequest& request, RequestWindow::Handler handle) {
    while (window_.is_full()) {
      DROVER_CHECK(window_.receive());
    }
    return window_.send(request, std::move(handle));
  }

  Result<> finish() {
    DROVER_CHECK(send_batch());
    while (!window_.is_empty()) {
      DROVER_CHECK(window_.receive());
    }
    return {};
  }

  /// Returns whether the request has succeeded.
  bool note(const Result<HelperReply>& reply) {
    const Result<Done> done = reply.and_then(expect_reply<Done>);
    if (!done && first_failure_) {
      first_failure_ = tl::unexpected(done.error());
    }
    return done.has_value();
  }

  /// The host may be away, so this does not wait long.
  void discard_unfinished() {
    const os::SteadyTime deadline = os::steady_now() + kLongestCleaning;
    for (const auto& [upload, relative] : unfinished_) {
      (void)channel_->ask(encode(FileRequest{tree_, relative, DiscardDraft{upload}}),
                          [&] { return os::steady_now() >= deadline; });
    }
  }

  FileChannel* channel_;
  RequestWindow window_;
  JobFileRef tree_;
  std::vector<Entry> batch_;
  size_t batch_bytes_ = 0;
  /// The files of several pieces that have been begun, and whose last piece is not confirmed.
  std::map<UploadKey, std::string> unfinished_;
  std::set<UploadKey> failed_;
  Result<> first_failure_;
};

}  // namespace

Result<> upload_tree(const PieceSource& from, FileChannel& channel, const JobFileRef& tree,
                     const StopCheck& should_stop) {
  DROVER_TRY(const bool takes_batches, channel.takes_batches(tree, should_stop));
  if (takes_batches) {
    return TreeUpload(channel, tree, should_stop).run(from);
  }
  // A helper of release 0.1.0 would not notice a missing piece, so it gets one at a time.
  return copy_tree(from, [&](const std::string& relative, WritePiece write) -> Result<> {
    DROVER_CHECK(channel.ask(encode(FileRequest{tree, relative, std::move(write)}), should_stop)
                     .and_then(expect_reply<Done>));
    return {};
  });
}

}  // namespace drover::frontend
