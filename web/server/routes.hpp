#pragma once

#include <set>

#include "web/server/http.hpp"

namespace drover::frontend::web {

/// One operation of the API. The routes are read from openapi.json, so that the file and the daemon
/// cannot disagree about them.
struct Route {
  std::string method;
  std::string path;  ///< A part that varies is written as "{name}".
  std::string operation;
  std::set<std::string> query_names;
  bool is_public = false;
};

struct Match {
  const Route* route = nullptr;
  std::map<std::string, std::string> parameters;  ///< From the path and the query.
};

std::vector<Route> read_routes(std::string_view openapi);

/// Finds the request's route and parameters. On failure it returns the HTTP response to send.
tl::expected<Match, HttpResponse> find_route(const std::vector<Route>& routes,
                                             const HttpRequest& request);

}  // namespace drover::frontend::web
