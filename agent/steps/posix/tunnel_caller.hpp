#pragma once

#include <poll.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/steps/posix/tunnel.hpp"
#include "client/connection/client.hpp"
#include "transport/sockets.hpp"

namespace drover::steps {

/// The end of a tunnel that is not on the job's first node. It starts by calling through the
/// server, and calls directly for as long as that works, so a firewall between hosts only makes it
/// slower. Call advance() before each Client::wait().
class TunnelCaller {
 public:
  /// `node` is empty unless this is a node's step manager. If the coordinator has not answered
  /// after `wake_after`, its supervisor is asked to start it.
  TunnelCaller(Client& client, JobId job, std::string node, std::optional<Duration> wake_after);

  /// An error ends the tunnel. After Fault::conflict the first node has forgotten it, and would
  /// accept a new one.
  Result<> advance();
  void add_descriptors(std::vector<pollfd>& descriptors) const;
  [[nodiscard]] os::SteadyTime deadline() const;

  [[nodiscard]] Tunnel& tunnel() { return tunnel_; }
  [[nodiscard]] bool is_flushed() const {
    return !tunnel_.has_links() && !tunnel_.queue().has_unconfirmed();
  }

 private:
  Result<> find_first_node();
  Result<> take_answers();
  Result<> on_reply(std::string_view bytes, bool is_direct);
  void call_if_due();
  uint64_t call(bool waits);
  void connect_directly(const TunnelAnswer& answer);
  void probe();

  Client* client_;
  Helper helper_;
  std::string node_;
  frontend::SessionKey session_;
  Tunnel tunnel_{false};
  std::optional<CallTag> lookup_;
  std::optional<CallTag> waking_;
  os::SteadyTime wake_at_ = os::SteadyTime::max();
  std::vector<CallTag> relayed_;
  uint64_t last_serial_ = 0;
  // One call at a time brings segments to the first node, and another waits for those from it.
  std::optional<uint64_t> push_;
  std::optional<uint64_t> pull_;
  os::SteadyTime next_check_ = os::SteadyTime::max();
  std::optional<uint64_t> push_at_last_check_;
  std::optional<zmq::context_t> context_;
  zmq::socket_t direct_;
  bool is_direct_ = false;
};

}  // namespace drover::steps
