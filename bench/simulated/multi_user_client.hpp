#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/connection/client.hpp"
#include "core/base/error.hpp"
#include "transport/leader_link.hpp"

namespace drover::bench {

/// Sends requests to a scratch cluster's server in the name of any user, as drover-door does on a
/// login host. Like a real client, it sends a request again after a restart or if the server is
/// busy.
class MultiUserClient {
 public:
  struct Answer {
    uint32_t ticket = 0;
    Response response;
  };

  MultiUserClient(KnownServers servers, const ConnectionKeys& connection_keys)
      : server_(context_, std::move(servers), connection_keys) {}

  /// The answer carries the same `ticket`, which must differ from those of all unanswered requests.
  void send(uint32_t ticket, const std::string& user, const Request& request);
  /// Waits for an answer, or until the deadline. Fails if the server has been silent for long.
  Result<std::vector<Answer>> receive(os::SteadyTime deadline);
  /// Sends one request and waits for its answer. No other request may be unanswered.
  Result<Response> call(const std::string& user, const Request& request);

  [[nodiscard]] size_t in_flight() const { return unanswered_.size(); }
  [[nodiscard]] uint64_t times_told_to_wait() const { return times_told_to_wait_; }

 private:
  Result<> on_message(std::string_view bytes, std::vector<Answer>& answers);

  zmq::context_t context_;
  LeaderLink server_;
  bool is_welcome_ = false;
  std::unordered_map<uint32_t, std::string> unanswered_;
  std::deque<uint32_t> to_retry_;
  os::SteadyTime next_retry_;
  os::SteadyTime last_heard_;
  uint64_t times_told_to_wait_ = 0;
};

}  // namespace drover::bench
