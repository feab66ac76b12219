#include "web/server/web_service.hpp"

#include <unistd.h>

#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/network.hpp"
#include "transport/crypto.hpp"
#include "web/server/advice.hpp"

namespace drover::frontend::web {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kSessionPrefix = "session_";
constexpr Duration kPatience = 1min;
/// The limit for a query that a working server answers at once.
constexpr Duration kShortPatience = 3s;

unsigned status_of(Fault fault) {
  using enum Fault;
  switch (fault) {
    case invalid:
    case malformed:
    case unsupported:
    case unknown_queue:
    case unknown_resource:
    case bad_resource:
    case bad_dependency:
    case over_limit:
    case busy:
    case system:
    case no_route:
      return 400;
    case unauthenticated:
      return 401;
    case forbidden:
    case queue_denied:
      return 403;
    case unknown_job:
    case unknown_name:
      return 404;
    case conflict:
    case wrong_state:
    case not_rerunnable:
    case queue_closed:
      return 409;
    case queue_full:
    case user_queue_full:
      return 429;
    case disk_full:
    case unreachable:
      return 503;
    case kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

HttpResponse refusal_of(const Error& error) {
  HttpResponse response = refusal(status_of(error.fault), in_api_terms(error.message));
  if (error.fault == Fault::unauthenticated) {
    response.headers["WWW-Authenticate"] = "Bearer";
  }
  return response;
}

/// Sends a query and waits only briefly. The error may reach a caller without a valid token, so it
/// says nothing about the server's host.
template <class Answer>
Result<Answer> ask_briefly(Client& client, const Request& request) {
  auto response = client.send(request).and_then(
      [&](CallTag tag) { return client.poll(tag, os::steady_now() + kShortPatience); });
  if (!response || !*response) {
    return fail(Fault::unreachable, "the server is away; try again soon");
  }
  return Client::expect<Answer>(std::move(**response));
}

}  // namespace

WebService::WebService(ClusterFolder cluster, const WebSettings& settings)
    : cluster_(std::move(cluster)),
      url_(settings.url),
      pepper_(url_.starts_with("https://") && !settings.tls ? make_secret() : ""),
      operations_(job_operations()) {
  operations_.merge(cluster_operations());
  operations_.merge(selection_operations());
}

Result<WebService> WebService::load(ClusterFolder cluster, const os::Path& files,
                                    const WebSettings& settings) {
  WebService service(std::move(cluster), settings);
  for (const auto& [name, type] : {std::pair("index.html", "text/html; charset=utf-8"),
                                   {"dashboard.js", "text/javascript; charset=utf-8"},
                                   {"dashboard.css", "text/css; charset=utf-8"},
                                   {"icon.svg", "image/svg+xml"},
                                   {"openapi.json", "application/json"}}) {
    HttpResponse& file = service.files_[fmt::format("/{}", name)] = {.type = type};
    DROVER_TRY(file.body, os::read_file(files / name, mebibytes(4)));
  }
  service.files_["/"] = service.files_.at("/index.html");
  service.routes_ = read_routes(service.files_.at("/openapi.json").body);
  return service;
}

/// Refuses requests that come from another site's page. Since no cookie is used, such a page has no
/// credential to forge a request with, so this is only a second line of defence.
Result<> WebService::check_origin(const HttpRequest& request) const {
  const std::optional<std::string> origin = request.header("origin");
  const bool is_own = !origin || origin->ends_with("://" + request.header("host").value_or("")) ||
                      (url_ + "/").starts_with(*origin + "/");
  if (!is_own ||
      is_one_of(request.header("sec-fetch-site").value_or("none"), "cross-site same-site")) {
    return fail(Fault::forbidden, "pages of other sites may not call this API");
  }
  return {};
}

/// Without TLS, another user could listen on the port while it is free, and collect the tokens that
/// are sent there. To make those useless, the kernel must confirm who sends a token: its own user,
/// the account that it was made for, or one that can read the cluster's keys anyway.
Result<> WebService::check_sender(const HttpRequest& request, const WebToken& token) const {
  if (url_.starts_with("https://")) {
    return {};
  }
  const Result<uint32_t> uid = os::owner_of_peer(*request.connection);
  if (!uid) {
    return fail(Fault::forbidden, "{}; a token from anywhere but this host needs TLS",
                uid.error().message);
  }
  if (*uid == 0 || *uid == ::geteuid()) {
    return {};
  }
  const std::string sender = os::user_name(*uid);
  if (sender != token.user && sender != token.sender) {
    return fail(Fault::forbidden,
                "without TLS a token works only for its own user, and you are {0}; use your own, "
                "or have its user make one with 'drover web token NAME --for {0}'",
                printable(sender));
  }
  return {};
}

Result<CallerView> WebService::identify(const HttpRequest& request, Client& client) const {
  DROVER_TRY(CallerView caller, ask_briefly<CallerView>(client, DescribeCaller{}));
  if (!caller.token) {
    return fail(Fault::unauthenticated, "the token has just been revoked");
  }
  DROVER_CHECK(check_sender(request, *caller.token));
  return caller;
}

Result<Client> WebService::client_for(const HttpRequest& request) const {
  DROVER_CHECK(check_origin(request));
  const std::string header = request.header("authorization").value_or("");
  const std::vector<std::string_view> words = words_of(header);
  if (words.size() != 2 || lowercase(words[0]) != "bearer") {
    return fail(Fault::unauthenticated,
                "send 'Authorization: Bearer TOKEN', with a token from 'drover web token'");
  }
  const std::string secret =
      (words[1].starts_with(kSessionPrefix) ? pepper_ : "") + std::string(words[1]);
  return Client(cluster_, {.patience = kPatience, .token = secret});
}

Result<HttpResponse> WebService::log_in(const HttpRequest& request, Client& client) const {
  const std::string secret = std::string(kSessionPrefix) + make_secret();
  const WebToken wanted{.digest = digest_of(pepper_ + secret), .kind = WebToken::Kind::session};
  DROVER_TRY(const WebTokens issued, ask_briefly<WebTokens>(client, IssueToken{wanted}));
  DROVER_CHECK(check_sender(request, issued.tokens.at(0)));
  return HttpResponse{json::web_token(issued.tokens.at(0), secret), 201};
}

Result<HttpResponse> WebService::check_readiness() const {
  // The probe uses no token, so that it works even if none has been issued.
  Client client(cluster_, {.patience = kPatience});
  DROVER_CHECK(ask_briefly<CallerView>(client, DescribeCaller{}));
  return HttpResponse{json::texts({{"status", "ready"}})};
}

Result<HttpResponse> WebService::run_operation(const HttpRequest& request, Match match) const try {
  const std::string& operation = match.route->operation;
  if (match.route->is_public) {
    return operation == "checkReadiness" ? check_readiness()
                                         : HttpResponse{json::texts({{"status", "alive"}})};
  }
  DROVER_TRY(Client client, client_for(request));
  if (operation == "logIn") {
    return log_in(request, client);
  }
  DROVER_TRY(CallerView caller, identify(request, client));
  return operations_.at(operation)(ApiCall(request, std::move(match), client, std::move(caller)));
} catch (const nlohmann::json::type_error& error) {
  return fail(Fault::invalid, "a value in the body is of the wrong kind:{}",
              cut(error.what(), ']').second.value_or(""));
}

std::optional<HttpResponse> WebService::check_before_body(const HttpRequest& request) const {
  const Result<CallerView> caller =
      client_for(request).and_then([&](Client client) { return identify(request, client); });
  return caller ? std::nullopt : std::optional(refusal_of(caller.error()));
}

HttpResponse WebService::serve(const HttpRequest& request) const {
  if (const auto file = files_.find(request.path);
      file != files_.end() && is_one_of(request.method, "GET HEAD")) {
    return file->second;
  }
  auto match = find_route(routes_, request);
  if (!match) {
    return std::move(match.error());
  }
  Result<HttpResponse> response = run_operation(request, std::move(*match));
  return response ? std::move(*response) : refusal_of(response.error());
}

}  // namespace drover::frontend::web
