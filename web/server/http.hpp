#pragma once

#include <functional>
#include <map>
#include <memory>

#include "config/web_settings.hpp"

namespace drover::frontend::web {

inline constexpr Bytes kLargestBody = mebibytes(8);

struct HttpRequest {
  std::string method;
  std::string path;
  std::multimap<std::string, std::string> query;
  std::map<std::string, std::string> headers;  ///< Their names are in lower case.
  std::string body;
  const os::Fd* connection = nullptr;  ///< Open for as long as the request is being served.

  [[nodiscard]] std::optional<std::string> header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::nullopt : std::optional(found->second);
  }
};

struct HttpResponse {
  std::string body;
  unsigned status = 200;
  std::string type = "application/json";
  std::map<std::string, std::string> headers;
};

/// An error response. Its body is JSON, with the message under "error".
HttpResponse refusal(unsigned status, const std::string& message);

/// The handlers are called on each connection's own thread, so several may run at once.
struct HttpHandlers {
  /// Is called for a request with a large body before the body is read, and may refuse it. So a
  /// caller without a token cannot make the daemon buffer much.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> check_before_body;
  std::function<HttpResponse(const HttpRequest&)> serve;
};

/// An HTTP server with a thread for each connection. It bounds the number of connections, the size
/// of each request, and the time that a client may take.
class HttpServer {
 public:
  static Result<HttpServer> start(const WebSettings& settings, HttpHandlers handlers);
  HttpServer(HttpServer&& other) noexcept;
  ~HttpServer();

  /// Closes the connections that have passed their deadline. Call it every few seconds.
  void drop_slow_clients();

 private:
  class Impl;
  explicit HttpServer(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace drover::frontend::web
