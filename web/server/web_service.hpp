#pragma once

#include "web/server/api_call.hpp"

namespace drover::cli::web {

/// Answers every request: the dashboard's files to anyone, and the rest as a token's user. It has
/// no rights of its own to lend, since the server judges each call by that token.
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
  /// Part of each browser's secret. Whoever takes the port after this process has gone can collect
  /// the other part from open pages, and it is of no use.
  std::string pepper_;
  std::map<std::string, HttpResponse> files_;
  std::vector<Route> routes_;
  Operations operations_;
};

}  // namespace drover::cli::web
