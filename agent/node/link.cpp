#include "agent/node/link.hpp"

#include <spdlog/spdlog.h>

namespace drover {

AgentLink::AgentLink(zmq::context_t& zmq_context, KnownServers servers,
                     const ConnectionKeys& connection_keys, AgentHello identity, Executor& executor)
    : uplink_(zmq_context, std::move(servers), connection_keys,
              {identity.cluster.value_or(ClusterId{}), identity.epoch}),
      agent_(std::move(identity), executor, [this](FromAgent message) {
        if (auto* hello = std::get_if<AgentHello>(&message)) {
          hello->clock = os::now();
        }
        uplink_.send(encode(message));
      }) {}

Result<> AgentLink::receive() {
  while (const auto change = uplink_.next_change()) {
    if (change == Uplink::Change::refused) {
      return tl::unexpected(key_refused());
    }
    if (change == Uplink::Change::garbled) {
      spdlog::warn(kGarbledConnection);
    }
    while (uplink_.receive()) {
      // These are dropped. They are left over from the last connection, because the server sends
      // nothing on a new one before the hello.
    }
    change == Uplink::Change::connected ? agent_.on_connected(os::since_boot())
                                        : agent_.on_disconnected();
  }
  while (const auto bytes = uplink_.receive()) {
    DROVER_TRY(ToAgent message, decode<ToAgent>(bytes->to_string_view()));
    DROVER_CHECK(agent_.on_message(std::move(message)));
  }
  return {};
}

void AgentLink::flush() {
  const os::SteadyTime deadline = os::steady_now() + std::chrono::seconds(2);
  agent_.advance(os::since_boot());
  while (receive() && agent_.awaits_renewal() && os::steady_now() < deadline) {
    wait({}, deadline);
  }
}

}  // namespace drover
