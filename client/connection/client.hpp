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

/// Calls the server through the door, waiting through restarts. A call that is sent again keeps its
/// key, so it takes effect once.
class Client {
 public:
  struct Options {
    /// How long to wait for a server that is away or silent. Absent: for ever.
    std::optional<Duration> patience;
    /// Hears of a wait that is long enough to notice.
    std::function<void(const std::string&)> on_delay;
    /// For a part of a running job, which must wait even for a door that has been stopped.
    bool waits_for_door = false;
    /// A web token's secret, for calls in its user's name.
    std::optional<std::string> token;
  };

  Client(const ClusterFolder& folder, Options options);
  Client(Client&& other) noexcept;
  ~Client();

  /// Several calls may be under way at once; keep it to kWindow.
  /// A change with the `key` of an earlier one gets that one's answer.
  Result<CallTag> send(const Request& request, std::optional<RequestKey> key = {});
  static constexpr size_t kWindow = 256;

  /// Nothing if the deadline came first; the call is then still under way.
  Result<std::optional<Response>> poll(CallTag tag, os::SteadyTime deadline);

  /// For a caller with a loop of its own: waits until any call is answered, one of `others` is
  /// ready, or the deadline comes.
  Result<> wait(std::span<pollfd> others, os::SteadyTime deadline);
  /// The answer, if wait() has brought it.
  std::optional<Response> take(CallTag tag);
  /// Whether the server is there, as far as wait() has seen.
  [[nodiscard]] bool is_connected() const;

  template <class Expected>
  Result<Expected> receive(CallTag tag) {
    DROVER_TRY(auto response, poll(tag, os::SteadyTime::max()));
    return expect<Expected>(std::move(response.value()));
  }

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
  /// Known once any call has been answered.
  [[nodiscard]] const std::string& server_name() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace drover
