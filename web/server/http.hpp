#pragma once

#include <functional>
#include <map>
#include <memory>

#include "config/web_settings.hpp"

namespace drover::cli::web {

inline constexpr Bytes kLargestBody = mebibytes(8);

struct HttpRequest {
  std::string method;
  std::string path;
  std::multimap<std::string, std::string> query;
  std::map<std::string, std::string> headers;  ///< With names in lower case.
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

/// As JSON, with the message under "error".
HttpResponse refusal(unsigned status, const std::string& message);

/// Each is called on the connection's own thread.
struct HttpHandlers {
  /// Sees a request with a large body before that is read, and may refuse it.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> check_before_body;
  std::function<HttpResponse(const HttpRequest&)> serve;
};

/// Bounds the number of connections, the size of each request, and the time that a client may take.
class HttpServer {
 public:
  static Result<HttpServer> start(const WebSettings& settings, HttpHandlers handlers);
  HttpServer(HttpServer&& other) noexcept;
  ~HttpServer();

  /// Call every few seconds.
  void drop_slow_clients();

 private:
  class Impl;
  explicit HttpServer(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace drover::cli::web
