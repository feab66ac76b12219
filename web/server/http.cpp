#include "web/server/http.hpp"

#include <fcntl.h>
#include <microhttpd.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>
#include <mutex>

#include "client/json/json_output.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/network.hpp"
#include "transport/daemon/descriptors.hpp"

namespace drover::frontend::web {
namespace {

constexpr size_t kMostConnections = 512;
/// Each connection has a client of the door, and ZeroMQ aborts if it cannot get the descriptors for
/// one.
constexpr size_t kDescriptorsPerConnection = 16;
constexpr Bytes kLargestHead = kibibytes(32);
/// A body up to this size is read before its sender's token is checked.
constexpr Bytes kSmallBody = kibibytes(64);
constexpr unsigned kLongestSilenceSeconds = 10;
/// The time that a client has to read a response and send its next request, even if it keeps
/// sending bytes slowly.
constexpr Duration kLongestRequestTime = std::chrono::seconds(20);

MHD_Result collect(void* target, MHD_ValueKind kind, const char* name, const char* value) {
  auto& request = *static_cast<HttpRequest*>(target);
  const std::string text = value == nullptr ? "" : value;
  if (kind == MHD_HEADER_KIND) {
    request.headers.emplace(lowercase(name), text);
  } else {
    request.query.emplace(name, text);
  }
  return MHD_YES;
}

MHD_Result send(MHD_Connection* connection, HttpResponse answer) {
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
      MHD_create_response_from_buffer(answer.body.size(), answer.body.data(),
                                      MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  answer.headers.insert({
      {"Content-Type", answer.type},
      {"Cache-Control", "no-store"},
      {"X-Content-Type-Options", "nosniff"},
      {"Referrer-Policy", "no-referrer"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "
       "'self'; "
       "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
       "'script'"},
  });
  for (const auto& [name, value] : answer.headers) {
    MHD_add_response_header(response.get(), name.c_str(), value.c_str());
  }
  return MHD_queue_response(connection, answer.status, response.get());
}

}  // namespace

HttpResponse refusal(unsigned status, const std::string& message) {
  return {json::texts({{"error", message}}), status};
}

class HttpServer::Impl {
 public:
  explicit Impl(HttpHandlers handlers) : handlers_(std::move(handlers)) {}

  Result<> start(const WebSettings& settings) {
    std::vector<MHD_OptionItem> options;
    if (const auto& tls = settings.tls) {
      DROVER_TRY(certificate_, os::read_file(tls->certificate, mebibytes(1)));
      DROVER_TRY(key_, os::read_file(tls->key, mebibytes(1)));
      options = {{MHD_OPTION_HTTPS_MEM_CERT, 0, certificate_.data()},
                 {MHD_OPTION_HTTPS_MEM_KEY, 0, key_.data()},
                 {MHD_OPTION_HTTPS_PRIORITIES, 0, priorities_.data()}};
    }
    DROVER_TRY(const os::Fd listener, os::listen_tcp(settings.address, settings.port));
    const size_t connections =
        std::min(kMostConnections, descriptors_for_connections() / kDescriptorsPerConnection);
    options.insert(
        options.end(),
        {{MHD_OPTION_LISTEN_SOCKET, ::fcntl(listener.get(), F_DUPFD_CLOEXEC, 0), nullptr},
         {MHD_OPTION_CONNECTION_LIMIT, static_cast<intptr_t>(connections), nullptr},
         {MHD_OPTION_CONNECTION_MEMORY_LIMIT, kLargestHead.count, nullptr},
         {MHD_OPTION_CONNECTION_TIMEOUT, kLongestSilenceSeconds, nullptr},
         {MHD_OPTION_END, 0, nullptr}});
    const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                           MHD_USE_ITC | (settings.tls ? MHD_USE_TLS : MHD_NO_FLAG);
    daemon_.reset(MHD_start_daemon(flags, 0, nullptr, nullptr, on_request, this,
                                   MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
                                   MHD_OPTION_ARRAY, options.data(), MHD_OPTION_END));
    if (!daemon_) {
      return fail(
          Fault::invalid, "cannot serve HTTP{}",
          settings.tls
              ? "S; web_certificate and web_key must be a pair of PEM files, with no passphrase"
              : "");
    }
    return {};
  }

  void drop_slow_clients() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [connection, open] : connections_) {
      if (open.deadline < os::steady_now()) {
        ::shutdown(open.socket.get(), SHUT_RDWR);
      }
    }
  }

 private:
  struct OpenConnection {
    os::Fd socket;  ///< A duplicate, so that its number cannot pass to another connection.
    os::SteadyTime deadline;
    HttpRequest request;  ///< Only the connection's thread touches this.
  };

  static void on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode code) {
    auto& server = *static_cast<Impl*>(self);
    const std::scoped_lock lock(server.mutex_);
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
      server.connections_.erase(connection);
      return;
    }
    const int socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    server.connections_[connection] = {os::Fd(::fcntl(socket, F_DUPFD_CLOEXEC, 0)),
                                       os::steady_now() + kLongestRequestTime};
  }

  /// libmicrohttpd calls this for a request's headers, for each part of its body, and once more at
  /// the end.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* part,
                               size_t* part_size, void** context) try {
    auto& server = *static_cast<Impl*>(self);
    if (*context == nullptr) {
      OpenConnection& open = server.state_of(connection);
      HttpRequest& request =
          open.request = {.method = method, .path = path, .connection = &open.socket};
      *context = &request;
      MHD_get_connection_values(connection, MHD_HEADER_KIND, collect, &request);
      MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, collect, &request);
      std::optional<HttpResponse> refused = server.check_before_body(request);
      return refused ? send(connection, std::move(*refused)) : MHD_YES;
    }
    auto& request = *static_cast<HttpRequest*>(*context);
    if (*part_size > 0) {
      request.body.append(part, std::exchange(*part_size, 0));
      return request.body.size() <= kLargestBody.count ? MHD_YES : MHD_NO;
    }
    server.set_deadline(connection, os::SteadyTime::max());
    HttpResponse response = server.handlers_.serve(std::exchange(request, {}));
    server.set_deadline(connection, os::steady_now() + kLongestRequestTime);
    return send(connection, std::move(response));
  } catch (const std::exception& error) {
    spdlog::error("a request failed: {}", printable(error.what()));
    return send(connection,
                refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, "the request failed; web.log says why"));
  }

  [[nodiscard]] std::optional<HttpResponse> check_before_body(const HttpRequest& request) const {
    if (request.header("transfer-encoding")) {
      return refusal(MHD_HTTP_LENGTH_REQUIRED,
                     "send the body with a Content-Length, not in chunks");
    }
    const Bytes size{parse_integer<uint64_t>(request.header("content-length").value_or("0"))
                         .value_or(UINT64_MAX)};
    if (size > kLargestBody) {
      return refusal(MHD_HTTP_CONTENT_TOO_LARGE,
                     fmt::format("a body may take at most {}; send the jobs in parts",
                                 format_size(kLargestBody)));
    }
    return size > kSmallBody ? handlers_.check_before_body(request) : std::nullopt;
  }

  OpenConnection& state_of(MHD_Connection* connection) {
    const std::scoped_lock lock(mutex_);
    return connections_.at(connection);
  }

  void set_deadline(MHD_Connection* connection, os::SteadyTime deadline) {
    const std::scoped_lock lock(mutex_);
    connections_.at(connection).deadline = deadline;
  }

  HttpHandlers handlers_;
  std::string certificate_;
  std::string key_;
  std::string priorities_ = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";
  std::mutex mutex_;
  std::map<MHD_Connection*, OpenConnection> connections_;
  /// Declared last, so that it is stopped first: its threads use all the members above.
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_{nullptr, MHD_stop_daemon};
};

HttpServer::HttpServer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
HttpServer::HttpServer(HttpServer&& other) noexcept = default;
HttpServer::~HttpServer() = default;

Result<HttpServer> HttpServer::start(const WebSettings& settings, HttpHandlers handlers) {
  auto impl = std::make_unique<Impl>(std::move(handlers));
  DROVER_CHECK(impl->start(settings));
  return HttpServer(std::move(impl));
}

void HttpServer::drop_slow_clients() { impl_->drop_slow_clients(); }

}  // namespace drover::frontend::web
