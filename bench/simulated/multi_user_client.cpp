#include "bench/simulated/multi_user_client.hpp"

#include "bench/harness/cleanup.hpp"
#include "transport/crypto.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPauseWhenBusy = 20ms;
constexpr Duration kLongestSilence = 10min;

}  // namespace

void MultiUserClient::send(uint32_t ticket, const std::string& user, const Request& request) {
  if (unanswered_.empty()) {
    last_heard_ = os::steady_now();
  }
  const std::string& bytes = unanswered_[ticket] = encode(FromDoor(
      RelayedCall{{},
                  user,
                  {kProtocolVersion, CallTag{ticket}, random_id<RequestKey>(), pack(request)},
                  {user}}));
  if (is_welcome_) {
    server_.send(bytes);
  }
}

Result<std::vector<MultiUserClient::Answer>> MultiUserClient::receive(os::SteadyTime deadline) {
  server_.wait({}, to_retry_.empty() ? deadline : std::min(deadline, next_retry_));
  DROVER_CHECK(check_not_interrupted());
  while (const auto change = server_.next_change()) {
    while (server_.receive()) {
      // Discard what is left over from the last connection.
    }
    is_welcome_ = false;
    to_retry_.clear();
    if (change == Uplink::Change::connected) {
      server_.send(encode(FromDoor(DoorHello{})));
    }
  }
  std::vector<Answer> answers;
  while (const auto bytes = server_.receive()) {
    DROVER_CHECK(on_message(bytes->to_string_view(), answers));
  }
  const os::SteadyTime now = os::steady_now();
  if (!to_retry_.empty() && now >= next_retry_) {
    next_retry_ = now + kPauseWhenBusy;
    for (size_t sent = 0; sent < Client::kWindow && !to_retry_.empty();
         ++sent, to_retry_.pop_front()) {
      server_.send(unanswered_.at(to_retry_.front()));
    }
  }
  if (!unanswered_.empty() && now - last_heard_ > kLongestSilence) {
    return fail(Fault::unreachable, "the server has not answered for {}",
                format_duration(kLongestSilence));
  }
  return answers;
}

Result<> MultiUserClient::on_message(std::string_view bytes, std::vector<Answer>& answers) {
  last_heard_ = os::steady_now();
  DROVER_TRY(const ToDoor message, decode<ToDoor>(bytes));
  if (const auto* error = std::get_if<Error>(&message)) {
    return tl::unexpected(*error);
  }
  if (std::holds_alternative<Welcome>(message) && !std::exchange(is_welcome_, true)) {
    for (const auto& [ticket, call] : unanswered_) {
      server_.send(call);
    }
  } else if (const auto* relayed = std::get_if<RelayedReply>(&message)) {
    const uint32_t ticket = value_of(relayed->reply.tag);
    DROVER_TRY(Response response, relayed->reply.response.unpack());
    if (const auto* error = std::get_if<Error>(&response);
        error != nullptr && error->fault == Fault::busy) {
      to_retry_.push_back(ticket);
      ++times_told_to_wait_;
    } else if (unanswered_.erase(ticket) > 0) {
      answers.push_back({ticket, std::move(response)});
    }
  }
  return {};
}

Result<Response> MultiUserClient::call(const std::string& user, const Request& request) {
  send(0, user, request);
  while (true) {
    DROVER_TRY(std::vector<Answer> answers, receive(os::steady_now() + 1s));
    if (!answers.empty()) {
      return std::move(answers.front().response);
    }
  }
}

}  // namespace drover::bench
