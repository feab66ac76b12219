#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "client/streams/job_connection.hpp"
#include "client/streams/protocol.hpp"

namespace drover::frontend {

/// Says whether a transfer is to be cut short. It is asked several times a second.
using StopCheck = std::function<bool()>;

/// Puts questions to the helper that serves a user's files on another host.
class FileChannel {
 public:
  /// A host that is away is tried again until `patience` has passed in all. Time during which the
  /// server is away does not count.
  FileChannel(Client& client, Helper helper, Duration patience);

  /// A question that is stopped fails with Fault::unreachable, as it does if the host is away.
  Result<HelperReply> ask(std::string body, const StopCheck& should_stop = {});
  /// Whether the helper is later than release 0.1.0. It is asked only once.
  Result<bool> takes_batches(const JobFileRef& tree, const StopCheck& should_stop = {});

 private:
  friend class RequestWindow;

  /// Waits for the answer to a question that has been sent, and repeats it while the host is away.
  Result<HelperReply> await(CallTag tag, const Request& question, const StopCheck& should_stop);

  Client* client_;
  Helper helper_;
  Duration patience_;
  ConnectedTime unanswered_;
  std::optional<bool> takes_batches_;
};

/// Keeps several requests under way, so that a transfer does not wait for each round trip. Their
/// answers are handled in the order of sending.
///
/// The window shrinks when answers take longer than they did, because that means that requests are
/// queueing. So many transfers at once do not fill the server, or hold up a slow link.
class RequestWindow {
 public:
  using Handler = std::function<void(Result<HelperReply>)>;

  explicit RequestWindow(FileChannel& channel, StopCheck should_stop = {})
      : channel_(&channel), should_stop_(std::move(should_stop)) {}

  [[nodiscard]] bool is_empty() const { return under_way_.empty(); }
  [[nodiscard]] bool is_full() const { return under_way_.size() >= size_; }

  Result<> send(const FileRequest& request, Handler handle);
  /// Waits for the oldest request's answer, and handles it. It fails only if the transfer cannot go
  /// on.
  Result<> receive();

 private:
  struct Sent {
    CallTag tag;
    Request question;
    os::SteadyTime time;
    bool follows_others = false;
    Handler handle;
  };

  void resize(Duration round_trip);

  FileChannel* channel_;
  StopCheck should_stop_;
  std::deque<Sent> under_way_;
  size_t size_ = 2;
  Duration quickest_ = Duration::max();
};

/// The most requests that one transfer has under way, and that a helper takes at once.
inline constexpr size_t kLargestWindow = 16;

}  // namespace drover::frontend
