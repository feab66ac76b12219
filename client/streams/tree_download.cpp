#include <algorithm>
#include <deque>
#include <iterator>
#include <memory>
#include <utility>

#include "client/streams/tree_transfer.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend {
namespace {

/// The helper keeps no state for a download, so this class does the walking.
class TreeDownload {
 public:
  TreeDownload(FileChannel& channel, const JobFileRef& tree, os::Path to, Durability durability)
      : channel_(&channel),
        window_(channel),
        tree_(tree),
        to_(std::move(to)),
        durability_(durability) {}

  Result<> run() {
    read_singly("");
    while (!window_.is_empty() || !unread_.empty() || !to_continue_.empty()) {
      if (window_.is_full() || (unread_.empty() && to_continue_.empty())) {
        DROVER_CHECK(window_.receive());
      } else {
        DROVER_CHECK(to_continue_.empty() ? ask_for_entries() : ask_for_piece());
      }
    }
    return first_failure_;
  }

 private:
  /// A file or a listing that is read piece by piece.
  struct Reading {
    std::string relative;
    UploadKey upload = random_id<UploadKey>();
    uint64_t received = 0;
    uint64_t next_to_ask = 0;
    /// Pieces are asked for ahead up to here, on the guess that each is as long as the last.
    uint64_t end = 0;
    uint64_t piece_size = 1;
    size_t under_way = 0;
    bool is_over = false;
  };
  using SharedReading = std::shared_ptr<Reading>;

  void read_singly(std::string relative) {
    to_continue_.push_back(std::make_shared<Reading>(Reading{std::move(relative)}));
  }

  Result<> ask_for_piece() {
    const SharedReading reading = to_continue_.front();
    const uint64_t offset = reading->next_to_ask;
    reading->next_to_ask += reading->piece_size;
    if (reading->is_over || reading->next_to_ask >= reading->end) {
      to_continue_.pop_front();
    }
    if (reading->is_over) {
      return {};
    }
    ++reading->under_way;
    return window_.send({tree_, reading->relative, ReadPiece{offset}},
                        [this, reading, offset](Result<HelperReply> reply) {
                          --reading->under_way;
                          if (!reading->is_over && offset == reading->received) {
                            take(*reading, std::move(reply).and_then(expect_reply<Piece>));
                          }
                          continue_later(reading);
                        });
  }

  void take(Reading& reading, Result<Piece> piece) {
    const os::AsJob rights;
    const Result<> written = std::move(piece).and_then([&](Piece&& read) {
      reading.received += read.bytes.size() + read.names.size();
      reading.is_over = read.is_last;
      if (reading.under_way == 0 && reading.next_to_ask >= reading.end) {
        reading.next_to_ask = reading.end = read.file_size;
        reading.piece_size = std::max<uint64_t>(read.bytes.size(), 1);
      }
      const WritePiece write{reading.upload, std::move(read)};
      return write_piece(to_, reading.relative, write, durability_).and_then([&] {
        return add_names(reading.relative, write.piece);
      });
    });
    if (!written) {
      reading.is_over = true;
      discard_draft(to_, reading.relative, reading.upload);
      note(written);
    }
  }

  /// Once all that was asked for has come, it asks for the rest. That covers a file whose size has
  /// changed, and a piece that was shorter than expected.
  void continue_later(const SharedReading& reading) {
    if (!reading->is_over && reading->under_way == 0 && reading->next_to_ask >= reading->end) {
      reading->next_to_ask = reading->received;
      to_continue_.push_back(reading);
    }
  }

  Result<> add_names(const std::string& folder, const Piece& piece) {
    for (const std::string& name : piece.names) {
      DROVER_TRY(std::string path, path_of_entry(folder, name));
      unread_.push_back(std::move(path));
    }
    return {};
  }

  Result<> ask_for_entries() {
    DROVER_TRY(const bool takes_batches, channel_->takes_batches(tree_));
    const size_t count = takes_batches ? std::min(batch_size_, unread_.size()) : 1;
    const auto end = unread_.begin() + static_cast<ptrdiff_t>(count);
    std::vector<std::string> paths(std::make_move_iterator(unread_.begin()),
                                   std::make_move_iterator(end));
    unread_.erase(unread_.begin(), end);
    if (!takes_batches) {
      read_singly(std::move(paths.front()));
      return {};
    }
    return window_.send({tree_, "", ReadEntries{paths}}, [this, paths](Result<HelperReply> reply) {
      note(std::move(reply).and_then(expect_reply<Pieces>).and_then([&](Pieces&& answer) {
        return take_entries(paths, std::move(answer));
      }));
    });
  }

  Result<> take_entries(const std::vector<std::string>& paths, Pieces answer) {
    const size_t count = answer.pieces.size();
    if (count == 0 || count > paths.size()) {
      return fail(Fault::malformed, "malformed message: it has the wrong number of files");
    }
    // Asking for only as many as will fit spreads larger files over the whole window.
    batch_size_ = count < paths.size() ? count : std::min(2 * batch_size_, kEntriesPerBatch);
    unread_.insert(unread_.begin(), paths.begin() + static_cast<ptrdiff_t>(count), paths.end());
    WriteEntries whole{random_id<UploadKey>()};
    for (size_t i = 0; i < count; ++i) {
      auto* piece = std::get_if<Piece>(&answer.pieces[i]);
      if (piece == nullptr) {
        note(tl::unexpected(std::get<Error>(answer.pieces[i])));
      } else if (piece->is_last) {
        note(add_names(paths[i], *piece));
        whole.entries.push_back({paths[i], std::move(*piece)});
      } else {
        const auto reading = std::make_shared<Reading>(Reading{paths[i]});
        take(*reading, std::move(*piece));
        continue_later(reading);
      }
    }
    const os::AsJob rights;
    return write_entries(to_, whole, durability_);
  }

  void note(Result<> result) {
    if (first_failure_) {
      first_failure_ = std::move(result);
    }
  }

  FileChannel* channel_;
  RequestWindow window_;
  JobFileRef tree_;
  os::Path to_;
  Durability durability_;
  std::deque<std::string> unread_;  ///< The paths of which nothing has been asked for.
  std::deque<SharedReading> to_continue_;
  size_t batch_size_ = kEntriesPerBatch;
  Result<> first_failure_;
};

}  // namespace

Result<> download_tree(FileChannel& channel, const JobFileRef& tree, const os::Path& to,
                       Durability durability) {
  return TreeDownload(channel, tree, to, durability).run();
}

}  // namespace drover::frontend
