#include "runtime/gate/gate.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr Bytes kUnsentPerConnection{2 * limits::kRequest.count};
constexpr Bytes kMessageOverhead{256};
constexpr Bytes kLargestSize = mebibytes(2048);
constexpr Duration kMemoryCheckInterval = 250ms;
constexpr Duration kKeyCheckInterval = 1s;
constexpr int kMessagesPerTurn = 256;

Bytes resident_memory() {
  const std::string pages = os::read_file("/proc/self/statm", kibibytes(1)).value();
  return {parse_integer<uint64_t>(words_of(pages).at(1)).value() *
          static_cast<uint64_t>(::getpagesize())};
}

zmq::message_t tracked(const zmq::message_t& message, const UnsentBytes& backlog) {
  return UnsentBytes::track(message.to_string(), {message.size() + kMessageOverhead.count},
                            {backlog});
}

}  // namespace

Gate::Listener::Listener(zmq::context_t& context, KeyAuthenticator& check, Port which)
    : port(which),
      socket(check.make_listener(which)),
      monitor(context, socket, ZMQ_EVENT_DISCONNECTED) {}

Gate::Gate(ClusterFolder folder, ServerAddress server, KeyPair server_key)
    : folder_(std::move(folder)),
      server_(std::move(server)),
      server_key_(std::move(server_key)),
      key_check_(context_, server_key_.secret_key,
                 [this](Port port, const std::string& key) { return admits(port, key); }),
      doors_(context_, key_check_, Port::door),
      agents_(context_, key_check_, Port::agent) {}

Result<Gate::Ending> Gate::run(int stop) {
  for (Listener* listener : {&doors_, &agents_}) {
    DROVER_CHECK(listen_on(listener->socket, server_.gate().endpoint(listener->port)));
  }
  for (os::SteadyTime next_key_check = os::steady_now(); resident_memory() < kLargestSize;) {
    std::vector items = {readable(stop), key_check_.poll_item()};
    for (Listener* listener : {&doors_, &agents_}) {
      items.insert(items.end(), {readable(listener->socket), listener->monitor.poll_item()});
      for (auto& [peer, connection] : listener->connections) {
        std::ranges::copy(connection.server->poll_items(), std::back_inserter(items));
      }
    }
    wait_for(items, guests_.empty() ? next_key_check : os::steady_now() + kMemoryCheckInterval);
    if (os::steady_now() >= next_key_check) {
      next_key_check = os::steady_now() + kKeyCheckInterval;
      if (load_server_key(folder_).value_or(server_key_).public_key != server_key_.public_key) {
        return Ending::key_changed;
      }
    }
    if (is_ready(items.front())) {
      return Ending::stopped;
    }
    key_check_.answer_pending();
    for (Listener* listener : {&doors_, &agents_}) {
      notice_disconnections(*listener);
      pass_inward(*listener);
      for (auto next = listener->connections.begin(); next != listener->connections.end();) {
        next = pass_outward(*listener, next->first, next->second)
                   ? std::next(next)
                   : listener->connections.erase(next);
      }
    }
  }
  return Ending::flooded;
}

bool Gate::admits(Port port, const std::string& key) {
  // The list is read again when its time changes. Two changes within one tick of the file system's
  // clock have the same time, so a time less than a second old is not remembered.
  std::error_code ignored;
  const auto written = std::filesystem::last_write_time(key_list_file(folder_), ignored);
  if (written != key_list_time_) {
    key_list_time_ = written + 1s < decltype(key_list_time_)::clock::now()
                         ? written
                         : decltype(key_list_time_){};
    guests_.clear();
    const KeyList keys = load_key_list(folder_).value_or(KeyList{});
    for (const HostKeys& host : keys.hosts) {
      if (is_guest(host.role)) {
        guests_.insert({{Port::door, host.door_key}, {Port::agent, host.agent_key}});
      }
    }
    for (const Invitation& invitation : keys.invitations) {
      if (is_guest(invitation.role)) {
        guests_.emplace(Port::door, invitation.key);
      }
    }
  }
  return guests_.contains({port, key});
}

void Gate::pass_inward(Listener& listener) {
  for (int i = 0; i < kMessagesPerTurn; ++i) {
    auto envelope = receive_from(listener.socket);
    if (!envelope) {
      return;
    }
    const std::string key = key_of(envelope->body);
    const int descriptor = envelope->body.get(ZMQ_SRCFD);
    auto found = listener.connections.find(envelope->peer);
    if (found == listener.connections.end()) {
      // A connection that has ended may have had the same descriptor.
      notice_disconnections(listener);
      if (std::cmp_less(std::ranges::count(listener.connections, key,
                                           [](const auto& one) { return one.second.key; }),
                        limits::kConnectionsPerGuest)) {
        const ConnectionKeys connection_keys{guest_proxy_keys(server_key_.secret_key, key),
                                             server_key_.public_key};
        found = listener.connections
                    .try_emplace(envelope->peer, key, descriptor,
                                 std::make_unique<Uplink>(context_, server_.endpoint(listener.port),
                                                          connection_keys))
                    .first;
      }
    }
    // A peer can choose its routing id but not its key, so the key must match too.
    if (found == listener.connections.end() || found->second.key != key ||
        found->second.unsent.size() > kUnsentPerConnection) {
      drop_connection(descriptor);
    } else {
      found->second.server->send(tracked(envelope->body, found->second.unsent));
    }
  }
}

bool Gate::pass_outward(Listener& listener, const std::string& peer, Connection& connection) {
  while (const auto message = connection.server->receive()) {
    if (!send_to(listener.socket, peer, tracked(*message, connection.unsent))) {
      return false;
    }
  }
  const std::optional<Uplink::Change> change = connection.server->next_change();
  if (change == Uplink::Change::refused) {
    const Error refusal = key_refused();
    send_to(listener.socket, peer,
            listener.port == Port::door ? encode(ToDoor(refusal)) : encode(ToAgent(refusal)));
    return false;
  }
  // The server needs a new hello from the guest, which the guest sends when it reconnects.
  if (change == Uplink::Change::disconnected || connection.unsent.size() > kUnsentPerConnection) {
    drop_connection(connection.descriptor);
    return false;
  }
  return true;
}

void Gate::notice_disconnections(Listener& listener) {
  while (const auto event = listener.monitor.next()) {
    std::erase_if(listener.connections,
                  [&](const auto& one) { return one.second.descriptor == event->descriptor; });
  }
}

}  // namespace drover
