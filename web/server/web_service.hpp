#pragma once

#include "web/server/api_call.hpp"

namespace drover::frontend::web {

/// Answers every HTTP request. It serves the dashboard's files to anyone, and carries out API calls
/// as the user whose token they bear. It lends callers no rights of its own, since the server
/// judges each call by that token.
class WebService {
 public:
  /// `files` is the folder of the built dashboard.
  static Result<WebService> load(ClusterFolder cluster, const os::Path& files, std::string url);

  [[nodiscard]] std::optional<HttpResponse> check_before_body(const HttpRequest& request) const;
  [[nodiscard]] HttpResponse serve(const HttpRequest& request) const;

 private:
  WebService(ClusterFolder cluster, std::string url);

  [[nodiscard]] Result<> check_origin(const HttpRequest& request) const;
  [[nodiscard]] Result<> check_sender(const HttpRequest& request, const WebToken& token) const;
  [[nodiscard]] Result<Client> client_for(const HttpRequest& request) const;
  [[nodiscard]] Result<HttpResponse> run_operation(const HttpRequest& request, Match match) const;
  [[nodiscard]] Result<HttpResponse> log_in(const HttpRequest& request, Client& client) const;
  [[nodiscard]] Result<CallerView> identify(const HttpRequest& request, Client& client) const;
  [[nodiscard]] Result<HttpResponse> check_readiness() const;

  ClusterFolder cluster_;
  std::string url_;
  /// A random secret of this process, which is put before each browser's session token. If another
  /// program takes the port after this one has gone, it can collect session tokens from open pages,
  /// but they are useless without this part.
  std::string pepper_;
  std::map<std::string, HttpResponse> files_;
  std::vector<Route> routes_;
  Operations operations_;
};

}  // namespace drover::frontend::web
