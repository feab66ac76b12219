#include "agent/steps/posix/tunnel_caller.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "core/model/status/lifecycle.hpp"
#include "transport/crypto.hpp"
#include "transport/curve_keys.hpp"

namespace drover::steps {
namespace {

/// At this interval the caller shows that it is still there, and checks on its direct connection.
constexpr Duration kCheckInterval = std::chrono::seconds(2);

}  // namespace

TunnelCaller::TunnelCaller(Client& client, JobId job, std::string node,
                           std::optional<Duration> wake_after)
    : client_(&client),
      helper_{Service::tasks, job},
      node_(std::move(node)),
      session_(random_id<frontend::SessionKey>()),
      wake_at_(wake_after ? os::steady_now() + *wake_after : os::SteadyTime::max()) {}

Result<> TunnelCaller::find_first_node() {
  if (!lookup_) {
    ListJobs query;
    query.ids = {helper_.job};
    DROVER_TRY(lookup_, client_->send(query));
  }
  auto response = client_->take(*lookup_);
  if (!response) {
    return {};
  }
  DROVER_TRY(const JobPage page, Client::expect<JobPage>(std::move(*response)));
  if (page.jobs.empty()) {
    return fail(Fault::unknown_job, "there is no job {}", to_string(helper_.job));
  }
  DROVER_TRY(JobView job, page.jobs.front().unpack());
  lifecycle::start_launched(job.status);  // The caller may be the job itself.
  if (!job.status.allocation || has_ended(job.status.state)) {
    return fail(Fault::wrong_state, "job {} is not running", to_string(helper_.job));
  }
  helper_ = {Service::tasks, job.id, job.status.allocation->shares.at(0).node};
  push_ = call(false);
  next_check_ = os::steady_now() + kCheckInterval;
  return {};
}

Result<> TunnelCaller::advance() {
  tunnel_.pump();
  if (helper_.host.empty()) {
    return find_first_node();
  }
  // Sending can use up the direct socket's one notice that a message has come.
  do {
    DROVER_CHECK(take_answers());
    call_if_due();
  } while (direct_ && (direct_.get(zmq::sockopt::events) & ZMQ_POLLIN) != 0);
  if (os::steady_now() >= wake_at_) {
    // No step has this number, so all that the order does is to start the coordinator.
    wake_at_ = os::SteadyTime::max();
    DROVER_TRY(waking_, client_->send(Control{.action = Action::signal,
                                              .job = helper_.job,
                                              .signal = Signal::cont,
                                              .recipients = SignalTarget::steps,
                                              .step = UINT32_MAX}));
  }
  return {};
}

Result<> TunnelCaller::take_answers() {
  if (waking_ && client_->take(*waking_)) {
    waking_.reset();  // If the job has gone, the call fails too.
  }
  for (const CallTag tag : std::vector(relayed_)) {
    if (auto response = client_->take(tag)) {
      std::erase(relayed_, tag);
      DROVER_TRY(const Relayed relayed, Client::expect<Relayed>(std::move(*response)));
      DROVER_CHECK(on_reply(relayed.body, false));
    }
  }
  for (zmq::message_t message; direct_ && direct_.recv(message, zmq::recv_flags::dontwait);) {
    DROVER_CHECK(on_reply(message.to_string_view(), true));
  }
  return {};
}

Result<> TunnelCaller::on_reply(std::string_view bytes, bool is_direct) {
  DROVER_TRY(TunnelReply reply, decode<TunnelReply>(bytes));
  if (auto* error = std::get_if<Error>(&reply)) {
    return tl::unexpected(std::move(*error));
  }
  auto& answer = std::get<TunnelAnswer>(reply);
  wake_at_ = os::SteadyTime::max();
  tunnel_.receive(std::move(answer.parcel));
  for (std::optional<uint64_t>* pending : {&push_, &pull_}) {
    *pending = *pending == answer.serial ? std::nullopt : *pending;
  }
  if (is_direct && !std::exchange(is_direct_, true)) {
    push_ = pull_ = std::nullopt;  // They are made again, directly.
  }
  if (!direct_ && !answer.endpoint.empty()) {
    connect_directly(answer);
  }
  return {};
}

void TunnelCaller::call_if_due() {
  const bool is_check_due = os::steady_now() >= next_check_;
  if (is_check_due) {
    next_check_ = os::steady_now() + kCheckInterval;
    // A direct call is lost if its connection breaks. The client library repeats the others.
    if (is_direct_ && push_ && push_ == push_at_last_check_) {
      is_direct_ = false;
      push_.reset();
      pull_.reset();
    }
    pull_ = is_direct_ ? std::nullopt : pull_;
    if (direct_ && !is_direct_) {
      probe();
    }
  }
  const bool shows_life = is_check_due && (is_direct_ || node_.empty());
  if (!push_ && (shows_life || tunnel_.queue().has_unconfirmed())) {
    push_ = call(false);
  }
  if (!pull_) {
    pull_ = call(true);
  }
  push_at_last_check_ = is_check_due ? push_ : push_at_last_check_;
}

uint64_t TunnelCaller::call(bool waits) {
  const ParcelQueue& queue = tunnel_.queue();
  std::string body = encode(
      TunnelCall{session_, node_, ++last_serial_, waits, waits ? queue.receipt() : queue.parcel()});
  if (is_direct_) {
    (void)direct_.send(zmq::buffer(body), zmq::send_flags::dontwait);
  } else {
    relayed_.push_back(client_->send(Ask{helper_, std::move(body)}).value());
  }
  return last_serial_;
}

void TunnelCaller::connect_directly(const TunnelAnswer& answer) {
  constexpr int kLongestPauseMs = 30'000;
  constexpr int kMostQueued = 16;
  direct_ = make_socket(context_.emplace(), zmq::socket_type::dealer);
  const KeyPair own = make_key_pair();
  direct_.set(zmq::sockopt::curve_serverkey, answer.key);
  direct_.set(zmq::sockopt::curve_publickey, own.public_key);
  direct_.set(zmq::sockopt::curve_secretkey, own.secret_key);
  direct_.set(zmq::sockopt::ipv6, answer.endpoint.find('[') != std::string::npos);
  direct_.set(zmq::sockopt::reconnect_ivl_max, kLongestPauseMs);
  direct_.set(zmq::sockopt::sndhwm, kMostQueued);
  notice_dead_peers(direct_);
  // If this fails, the calls go on through the server.
  ::zmq_connect(direct_.handle(), answer.endpoint.c_str());
  probe();
}

void TunnelCaller::probe() {
  (void)direct_.send(zmq::buffer(encode(TunnelCall{session_, node_})), zmq::send_flags::dontwait);
}

void TunnelCaller::add_descriptors(std::vector<pollfd>& descriptors) const {
  descriptors.push_back({tunnel_.descriptor(), POLLIN, 0});
  if (direct_) {
    descriptors.push_back({direct_.get(zmq::sockopt::fd), POLLIN, 0});
  }
}

os::SteadyTime TunnelCaller::deadline() const {
  return helper_.host.empty() ? os::SteadyTime::max() : std::min(wake_at_, next_check_);
}

}  // namespace drover::steps
