#pragma once

#include <set>

#include "web/server/http.hpp"

namespace drover::cli::web {

/// An operation of the OpenAPI file, which is the one list of them.
struct Route {
  std::string method;
  std::string path;  ///< With "{name}" for a part that varies.
  std::string operation;
  std::set<std::string> query_names;
  bool is_public = false;
};

struct Match {
  const Route* route = nullptr;
  std::map<std::string, std::string> parameters;  ///< From the path and the query.
};

std::vector<Route> read_routes(std::string_view openapi);

/// The error is the answer to send.
tl::expected<Match, HttpResponse> find_route(const std::vector<Route>& routes,
                                             const HttpRequest& request);

}  // namespace drover::cli::web
