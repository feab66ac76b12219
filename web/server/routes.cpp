#include "web/server/routes.hpp"

#include <nlohmann/json.hpp>

#include "core/base/text.hpp"

namespace drover::frontend::web {
namespace {

std::optional<Match> match_path(const Route& route, std::string_view path) {
  const std::vector<std::string_view> wanted = split(route.path, '/');
  const std::vector<std::string_view> given = split(path, '/');
  if (wanted.size() != given.size()) {
    return std::nullopt;
  }
  Match match{&route};
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].starts_with('{') && !given[i].empty()) {
      match.parameters.emplace(wanted[i].substr(1, wanted[i].size() - 2), given[i]);
    } else if (wanted[i] != given[i]) {
      return std::nullopt;
    }
  }
  return match;
}

tl::expected<Match, HttpResponse> add_query(Match match, const HttpRequest& request) {
  const std::set<std::string>& known = match.route->query_names;
  for (const auto& [name, value] : request.query) {
    if (name.empty() && value.empty()) {
      continue;
    }
    if (!known.contains(name)) {
      return tl::unexpected(refusal(
          400, fmt::format("{} is not a parameter here; there {}", quote(name),
                           known.empty() ? "are none"
                                         : "are " + join({known.begin(), known.end()}, ", "))));
    }
    if (!match.parameters.emplace(name, value).second) {
      return tl::unexpected(
          refusal(400, fmt::format("{} is given twice; give it once", quote(name))));
    }
  }
  return match;
}

}  // namespace

std::vector<Route> read_routes(std::string_view openapi) {
  using Json = nlohmann::json;
  const Json document = Json::parse(openapi);
  std::vector<Route> routes;
  for (const auto& [path, methods] : document.at("paths").items()) {
    for (const auto& [method, operation] : methods.items()) {
      Route route{.method = uppercase(method),
                  .path = path,
                  .operation = operation.at("operationId"),
                  .is_public = operation.value("security", document.at("security")).empty()};
      for (Json parameter : operation.value("parameters", Json::array())) {
        if (parameter.contains("$ref")) {
          parameter =
              document.at(Json::json_pointer(parameter.at("$ref").get<std::string>().substr(1)));
        }
        if (parameter.value("in", "") == "query") {
          route.query_names.insert(parameter.at("name").get<std::string>());
        }
      }
      routes.push_back(std::move(route));
    }
  }
  return routes;
}

tl::expected<Match, HttpResponse> find_route(const std::vector<Route>& routes,
                                             const HttpRequest& request) {
  std::vector<std::string> other_methods;
  for (const Route& route : routes) {
    if (std::optional<Match> match = match_path(route, request.path)) {
      if (route.method == (request.method == "HEAD" ? "GET" : request.method)) {
        return add_query(std::move(*match), request);
      }
      other_methods.push_back(route.method);
    }
  }
  if (other_methods.empty()) {
    return tl::unexpected(refusal(404, "there is no such path; /openapi.json lists them"));
  }
  HttpResponse answer = refusal(405, "this path takes only " + join(other_methods, " and "));
  answer.headers["Allow"] = join(other_methods, ", ");
  return tl::unexpected(std::move(answer));
}

}  // namespace drover::frontend::web
