#include "client/connection/client.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/requests/request_table.hpp"
#include "transport/client_connection.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;
using os::SteadyTime;

constexpr Duration kNoticeAfter = 2s;
/// The user is told later about a server that is connected but silent, since it may simply be busy
/// with a large request.
constexpr Duration kNoticeWhenSilent = 30s;
/// How long to wait for a door that this client has never reached. It may be restarting after a
/// crash, but more likely the machine was rebooted and nothing will start it.
constexpr Duration kPatienceWithoutDoor = 15s;
constexpr Duration kPauseWhenBusy = 20ms;
constexpr const char* kRemedy = os::kIsWindows ? "check the network, or ask an administrator"
                                               : "'drover up' starts it, or says why it cannot";

}  // namespace

class Client::Impl {
 public:
  Impl(ClusterFolder folder, Options options)
      : folder_(std::move(folder)), options_(std::move(options)) {}

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::string& server_name() const { return server_name_; }

  /// All of a client's keys have one first half, by which the audit log knows them for one command.
  [[nodiscard]] RequestKey next_key() const { return {command_, random_bits()}; }

  Result<CallTag> send(const Request& request, const RequestKey& key) {
    if (!connection_) {
      DROVER_TRY(connection_, ClientConnection::open(folder_, options_.waits_for_door));
      disconnected_since_ = os::steady_now();
    }
    const CallTag tag{++last_tag_};
    std::string frame =
        connection_->wrap({kProtocolVersion, tag, key, pack(request), options_.token});
    if (frame.size() > limits::kRequest.count) {
      return fail(Fault::over_limit, "the request takes {} and the limit is {}; send it in parts",
                  format_size({frame.size()}), format_size(limits::kRequest));
    }
    const bool may_take_long = rules_of(request).effect == RequestEffect::waits;
    if (!may_take_long && prompt_calls_.insert(tag).second && prompt_calls_.size() == 1) {
      last_heard_ = os::steady_now();
    }
    transmit(unanswered_[tag] = std::move(frame));
    return tag;
  }

  Result<std::optional<Response>> poll(CallTag tag, SteadyTime deadline) {
    while (true) {
      DROVER_CHECK(handle_updates());
      if (answered_.contains(tag)) {
        return take(tag);
      }
      DROVER_TRY(const SteadyTime next_check, check_patience());
      if (os::steady_now() >= deadline) {
        return std::nullopt;
      }
      std::vector items = connection_->poll_items();
      wait_for(items, std::min({deadline, next_check, connection_->deadline()}));
    }
  }

  Result<> wait(std::span<pollfd> others, SteadyTime deadline) {
    DROVER_TRY(const SteadyTime next_check, check_patience());
    std::vector items = connection_ ? connection_->poll_items() : std::vector<zmq::pollitem_t>{};
    const size_t own = items.size();
    for (const pollfd& other : others) {
      const auto events = static_cast<int16_t>(other.events == POLLOUT ? ZMQ_POLLOUT : ZMQ_POLLIN);
      items.push_back({nullptr, other.fd, events, 0});
    }
    wait_for(items,
             std::min({deadline, next_check, connection_ ? connection_->deadline() : deadline}));
    for (size_t i = 0; i < others.size(); ++i) {
      others[i].revents = is_ready(items[own + i]) ? others[i].events : int16_t{0};
    }
    return handle_updates();
  }

  std::optional<Response> take(CallTag tag) {
    auto answer = answered_.extract(tag);
    return answer ? std::optional(std::move(answer.mapped())) : std::nullopt;
  }

  [[nodiscard]] bool is_connected() const { return !disconnected_since_; }

 private:
  void transmit(std::string_view frame) {
    if (!disconnected_since_) {
      has_sent_ = true;
      connection_->send(frame);
    }
  }

  Result<> handle_updates() {
    while (connection_) {
      DROVER_TRY(const auto update, connection_->next());
      if (!update) {
        break;
      }
      last_heard_ = os::steady_now();
      DROVER_CHECK(std::visit([this](const auto& held) { return on(held); }, *update));
    }
    return {};
  }

  Result<> on(ClientConnection::Connected /*met*/) {
    has_reached_door_ = true;
    return {};
  }

  Result<> on(ClientConnection::Disconnected /*broken*/) {
    disconnected_since_ = disconnected_since_.value_or(os::steady_now());
    return {};
  }

  Result<> on(const Greeting& greeting) {
    DROVER_CHECK(check_version(greeting.version));
    server_name_ = greeting.server;
    disconnected_since_.reset();
    has_given_notice_ = false;
    for (const auto& [tag, frame] : unanswered_) {
      transmit(frame);
    }
    return {};
  }

  Result<> on(const Reply& reply) {
    DROVER_TRY(Response response, reply.response.unpack());
    const auto* error = std::get_if<Error>(&response);
    const auto call = unanswered_.find(reply.tag);
    if (call == unanswered_.end()) {
      return error == nullptr ? Result<>{} : tl::unexpected(*error);
    }
    if (error != nullptr && error->fault == Fault::busy) {
      std::this_thread::sleep_for(kPauseWhenBusy);
      transmit(call->second);
    } else {
      unanswered_.erase(call);
      prompt_calls_.erase(reply.tag);
      answered_.emplace(reply.tag, std::move(response));
    }
    return {};
  }

  /// Tells the user of a long wait, and fails once the wait passes its limit. Returns when it
  /// should be called again.
  Result<SteadyTime> check_patience() {
    if (!disconnected_since_ && prompt_calls_.empty()) {
      return SteadyTime::max();
    }
    const SteadyTime since = disconnected_since_.value_or(last_heard_);
    const Duration notice_after = disconnected_since_ ? kNoticeAfter : kNoticeWhenSilent;
    const Duration waited = os::steady_now() - since;
    Duration patience = options_.patience.value_or(limits::kDuration);
    patience = has_reached_door_ || options_.waits_for_door
                   ? patience
                   : std::min(patience, kPatienceWithoutDoor);
    if (waited >= patience) {
      return fail(Fault::unreachable, "the server in {} has not answered for {}; {}{}",
                  printable(folder_.path().native()), format_duration(patience),
                  disconnected_since_ ? kRemedy : "it is stopped or overloaded",
                  has_sent_ ? ". A change may still take effect, so look at 'drover jobs --all' "
                              "before repeating it"
                            : "");
    }
    if (waited < notice_after) {
      return since + std::min(notice_after, patience);
    }
    if (!std::exchange(has_given_notice_, true) && options_.on_delay) {
      options_.on_delay(
          disconnected_since_
              ? "waiting for the server to come back ('drover up' on its host starts it)"
              : "waiting for the server to answer");
    }
    return since + patience;
  }

  ClusterFolder folder_;
  Options options_;
  std::unique_ptr<ClientConnection> connection_;
  std::optional<SteadyTime> disconnected_since_;
  std::string server_name_;
  std::map<CallTag, std::string> unanswered_;
  /// The unanswered calls that a working server answers promptly. Only these make its silence a
  /// problem, since the others wait for an event.
  std::set<CallTag> prompt_calls_;
  SteadyTime last_heard_;
  std::map<CallTag, Response> answered_;
  uint64_t command_ = random_bits();
  uint32_t last_tag_ = 0;
  bool has_reached_door_ = false;
  bool has_sent_ = false;
  bool has_given_notice_ = false;
};

Client::Client(const ClusterFolder& folder, Options options)
    : impl_(std::make_unique<Impl>(folder, std::move(options))) {}
Client::Client(Client&& other) noexcept = default;
Client::~Client() = default;

Result<CallTag> Client::send(const Request& request, std::optional<RequestKey> key) {
  return impl_->send(request, key ? *key : impl_->next_key());
}

Result<std::optional<Response>> Client::poll(CallTag tag, SteadyTime deadline) {
  return impl_->poll(tag, deadline);
}

Result<> Client::wait(std::span<pollfd> others, SteadyTime deadline) {
  return impl_->wait(others, deadline);
}

std::optional<Response> Client::take(CallTag tag) { return impl_->take(tag); }

bool Client::is_connected() const { return impl_->is_connected(); }

const Client::Options& Client::options() const { return impl_->options(); }

const std::string& Client::server_name() const { return impl_->server_name(); }

}  // namespace drover
