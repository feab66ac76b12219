#include "client/streams/file_channel.hpp"

#include <algorithm>
#include <utility>

namespace drover::frontend {
namespace {

/// Even a host that is connected may take a long time to sync a large file.
constexpr Duration kLeastWaitForAnswer = std::chrono::minutes(2);
constexpr Duration kLongestQueueing = std::chrono::milliseconds(100);

}  // namespace

FileChannel::FileChannel(Client& client, Helper helper, Duration patience)
    : client_(&client), helper_(std::move(helper)), patience_(patience), unanswered_(client) {}

Result<HelperReply> FileChannel::ask(std::string body, const StopCheck& should_stop) {
  const Request question = Ask{helper_, std::move(body)};
  DROVER_TRY(const CallTag tag, client_->send(question));
  return await(tag, question, should_stop);
}

Result<HelperReply> FileChannel::await(CallTag tag, const Request& question,
                                       const StopCheck& should_stop) {
  while (true) {
    std::optional<Response> response;
    while (!response && unanswered_.elapsed() < std::max(patience_, kLeastWaitForAnswer)) {
      if (should_stop && should_stop()) {
        return fail(Fault::unreachable, "the job was stopped before its files had been copied");
      }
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
    DROVER_TRY(tag, client_->send(question));
  }
}

Result<bool> FileChannel::takes_batches(const JobFileRef& tree, const StopCheck& should_stop) {
  if (!takes_batches_) {
    const auto answer = ask(encode(FileRequest{tree, "", ReadEntries{}}), should_stop);
    if (!answer && answer.error().fault != Fault::malformed) {
      return tl::unexpected(answer.error());
    }
    takes_batches_ = answer.has_value();
  }
  return *takes_batches_;
}

Result<> RequestWindow::send(const FileRequest& request, Handler handle) {
  Request question = Ask{channel_->helper_, encode(request)};
  DROVER_TRY(const CallTag tag, channel_->client_->send(question));
  under_way_.push_back(
      {tag, std::move(question), os::steady_now(), !is_empty(), std::move(handle)});
  return {};
}

Result<> RequestWindow::receive() {
  Sent sent = std::move(under_way_.front());
  under_way_.pop_front();
  Result<HelperReply> answer = channel_->await(sent.tag, sent.question, should_stop_);
  resize(os::steady_now() - sent.time);
  // After a break, a request may have reached the helper before one that it builds on. All of those
  // have been answered now, so it gets a second try.
  if (!answer && answer.error().fault != Fault::unreachable && sent.follows_others) {
    auto again = channel_->ask(std::move(std::get<Ask>(sent.question).body), should_stop_);
    if (again || answer.error().fault == Fault::wrong_state ||
        again.error().fault == Fault::unreachable) {
      answer = std::move(again);
    }
  }
  if (!answer && answer.error().fault == Fault::unreachable) {
    return tl::unexpected(answer.error());
  }
  sent.handle(std::move(answer));
  return {};
}

void RequestWindow::resize(Duration round_trip) {
  quickest_ = std::min(quickest_, round_trip);
  size_ = std::clamp<size_t>(round_trip > quickest_ + kLongestQueueing ? size_ - 1 : size_ + 1, 1,
                             kLargestWindow);
}

}  // namespace drover::frontend
