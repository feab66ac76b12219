#pragma once

#include "config/web_settings.hpp"
#include "web/server/api_call.hpp"

namespace drover::frontend::web {

/// Answers every HTTP request. It serves the dashboard's files to anyone, and carries out API calls
/// as the user whose token they bear. It lends callers no rights of its own, since the server
/// judges each call by that token.
class WebService {
 public:
  /// `files` is the folder of the built dashboard.
  static Result<WebService> load(ClusterFolder cluster, const os::Path& files,
                                 const WebSettings& settings);

  [[nodiscard]] std::optional<HttpResponse> check_before_body(const HttpRequest& request) const;
  [[nodiscard]] HttpResponse serve(const HttpRequest& request) const;

 private:
  WebService(ClusterFolder cluster, const WebSettings& settings);

  [[nodiscard]] Result<> check_origin(const HttpRequest& request) const;
  [[nodiscard]] Result<> check_sender(const HttpRequest& request, const WebToken& token) const;
  [[nodiscard]] Result<Client> client_for(const HttpRequest& request) const;
  [[nodiscard]] Result<HttpResponse> run_operation(const HttpRequest& request, Match match) const;
  [[nodiscard]] Result<HttpResponse> log_in(const HttpRequest& request, Client& client) const;
  [[nodiscard]] Result<CallerView> identify(const HttpRequest& request, Client& client) const;
  [[nodiscard]] Result<HttpResponse> check_readiness() const;

  ClusterFolder cluster_;
  std::string url_;
  /// A program that takes the port after this one has gone can collect session tokens from open
  /// pages. TLS prevents that, and check_sender() makes them useless. Behind a proxy without TLS
  /// neither applies, so this secret of the process is then put before each session token.
  std::string pepper_;
  std::map<std::string, HttpResponse> files_;
  std::vector<Route> routes_;
  Operations operations_;
};

}  // namespace drover::frontend::web
