#include "transport/listener.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <zmq_addon.hpp>

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/limits.hpp"

namespace drover {
namespace {

// The positions of the frames in a ZAP request.
constexpr size_t kRequestId = 1;
constexpr size_t kDomain = 2;
constexpr size_t kClientKey = 6;

/// The most descriptors that a daemon keeps from its connections.
constexpr size_t kLargestReserve = 256;

std::string as_z85(const zmq::message_t& key) {
  std::array<char, (kCurveKeyBytes * 5 / 4) + 1> text{};
  if (key.size() == kCurveKeyBytes) {
    ::zmq_z85_encode(text.data(), key.data<uint8_t>(), key.size());
  }
  return text.data();
}

}  // namespace

KeyAuthenticator::KeyAuthenticator(zmq::context_t& context, std::string secret_key, Admits admits)
    : context_(&context),
      secret_key_(std::move(secret_key)),
      admits_(std::move(admits)),
      requests_(make_socket(context, zmq::socket_type::rep)) {
  requests_.bind("inproc://zeromq.zap.01");
}

zmq::socket_t KeyAuthenticator::make_listener(Port port) {
  zmq::socket_t socket = make_socket(*context_, zmq::socket_type::router);
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::curve_secretkey, secret_key_);
  socket.set(zmq::sockopt::zap_domain, to_string(port));
  socket.set(zmq::sockopt::router_mandatory, true);
  socket.set(zmq::sockopt::sndhwm, 0);
  notice_dead_peers(socket);
  socket.set(zmq::sockopt::maxmsgsize,
             static_cast<int64_t>(limits::kRequest.count + kibibytes(64).count));
  return socket;
}

void KeyAuthenticator::answer_pending() {
  std::vector<zmq::message_t> request;
  while (zmq::recv_multipart(requests_, std::back_inserter(request), zmq::recv_flags::dontwait)) {
    const std::string key = request.size() > kClientKey ? as_z85(request[kClientKey]) : "";
    const bool is_door = request.at(kDomain).to_string_view() == to_string(Port::door);
    const bool is_admitted = !key.empty() && admits_(is_door ? Port::door : Port::agent, key);
    const std::array reply = {zmq::str_buffer("1.0"),
                              zmq::buffer(request.at(kRequestId).to_string_view()),
                              is_admitted ? zmq::str_buffer("200") : zmq::str_buffer("400"),
                              zmq::str_buffer(""),
                              zmq::buffer(std::string_view(key)),
                              zmq::str_buffer("")};
    (void)zmq::send_multipart(requests_, reply);
    request.clear();
  }
}

std::string key_of(zmq::message_t& message) {
  const char* key = ::zmq_msg_gets(message.handle(), "User-Id");
  return key == nullptr ? "" : key;
}

void drop_connection(int descriptor) { ::shutdown(descriptor, SHUT_RDWR); }

size_t most_open_files() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_max;
}

size_t descriptors_for_connections(size_t open_files) {
  return open_files - std::min(kLargestReserve, open_files / 16);
}

Result<> check_room_for_connections(size_t connections, size_t open_files) {
  // These are for the server's threads and sockets, and for a small store.
  constexpr size_t kOwnDescriptors = 100;
  if (connections + kOwnDescriptors <= descriptors_for_connections(open_files)) {
    return {};
  }
  return fail(Fault::over_limit,
              "the server may open only {} files, too few for the {} connections of its hosts; "
              "raise the hard limit (ulimit -Hn, or LimitNOFILE) to {} or more",
              open_files, connections, connections + kOwnDescriptors + kLargestReserve);
}

}  // namespace drover
