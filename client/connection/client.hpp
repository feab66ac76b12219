#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "config/cluster_folder.hpp"
#include "core/protocol/client_protocol.hpp"
#include "os/host.hpp"

namespace drover {

/// Sends requests to the server and receives its responses, through the host's door. If the server
/// or the door restarts, it connects again and sends each unanswered request again. A request keeps
/// its key when it is repeated, so the server carries it out only once.
class Client {
 public:
  struct Options {
    /// How long to wait for a server that is unreachable or silent. If absent, it waits for ever.
    std::optional<Duration> patience;
    /// Called with a message for the user when a wait has become long enough to notice.
    std::function<void(const std::string&)> on_delay;
    /// Whether to wait even for a door that was stopped on purpose. A process inside a running job
    /// must, since the job outlives the daemons.
    bool waits_for_door = false;
    /// The secret of a web token. If it is set, requests are made in the name of the token's user.
    std::optional<std::string> token;
  };

  Client(const ClusterFolder& folder, Options options);
  Client(Client&& other) noexcept;
  ~Client();

  /// Sends a request without waiting, and returns the tag by which to get its response. A caller
  /// should have at most kWindow requests under way. A change that is sent with the `key` of an
  /// earlier one is not carried out again, and gets the earlier response.
  Result<CallTag> send(const Request& request, std::optional<RequestKey> key = {});
  static constexpr size_t kWindow = 256;

  /// Waits for a response. Returns nothing if the deadline comes first, in which case the request
  /// is still under way.
  Result<std::optional<Response>> poll(CallTag tag, os::SteadyTime deadline);

  /// Waits until any response arrives, one of `others` is ready, or the deadline comes. It is for
  /// callers that have an event loop of their own.
  Result<> wait(std::span<pollfd> others, os::SteadyTime deadline);
  /// Returns the response, if wait() has received it.
  std::optional<Response> take(CallTag tag);
  /// Whether the server was reachable at the last call of wait().
  [[nodiscard]] bool is_connected() const;

  /// Waits for a response. An Error from the server becomes the result's error.
  template <class Expected>
  Result<Expected> receive(CallTag tag) {
    DROVER_TRY(auto response, poll(tag, os::SteadyTime::max()));
    return expect<Expected>(std::move(response.value()));
  }

  /// Sends a request and waits for its response.
  template <class Expected>
  Result<Expected> call(const Request& request, std::optional<RequestKey> key = {}) {
    return send(request, key).and_then([this](CallTag tag) { return receive<Expected>(tag); });
  }

  template <class Expected>
  static Result<Expected> expect(Response response) {
    if (auto* expected = std::get_if<Expected>(&response)) {
      return std::move(*expected);
    }
    if (auto* error = std::get_if<Error>(&response)) {
      return tl::unexpected(std::move(*error));
    }
    return fail(Fault::malformed, "the server's answer is of the wrong kind");
  }

  [[nodiscard]] const Options& options() const;
  /// The server's name, which is known once any request has been answered.
  [[nodiscard]] const std::string& server_name() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace drover
